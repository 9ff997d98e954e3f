"""Work that native libraries do without bounds, run in a child process with limits on its time and memory.

A few kilobytes of PDF, XLSX or Parquet can unpack to any size, and a short query can run for ever. None of those
libraries can be interrupted, and they end the process when memory runs out. Each module here has one function, `run`.
"""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from typing import IO, Any

from msgspec import msgpack

from kgrec_ingest.documents.files import MEGABYTE
from kgrec_ingest.errors import InputError

SECONDS = 30  # of processor time, and one more for each megabyte of input
MEMORY = 1024 * MEGABYTE  # and GROWTH times the input
GROWTH = {"pdf": 20, "sparql": 20, "parquet": 100, "workbook": 100}
REUSED_BELOW = 16 * MEGABYTE  # starting a child takes longer than a small job; after a large one it hoards memory

_idle: dict[tuple[int, str], list[subprocess.Popen[bytes]]] = defaultdict(list)


def confined(module: str, content: bytes, *arguments: Any, file: str | None = None) -> Any:
    """The result of the module's `run(content, *arguments)`."""
    seconds, memory = SECONDS + len(content) // MEGABYTE, MEMORY + GROWTH[module] * len(content)
    idle = _idle[os.getpid(), module]
    child = _take(idle) or _start(module)
    assert child.stdin and child.stdout
    try:
        with suppress(BrokenPipeError):  # its exit status will say why
            send(child.stdin, [seconds, memory, content, *arguments])
        answer = receive(child.stdout)
    except BaseException:  # such as Ctrl-C
        _stop(child)
        raise
    if not answer:
        if _stop(child) == -getattr(signal, "SIGPROF", 0):
            cause = f"takes more than the limit of {seconds} seconds"
        else:
            cause = f"needs more memory than is free, or than the limit of {memory // MEGABYTE} MB"
        raise InputError(f"{cause}, or is damaged" if file else f"the query {cause}; narrow it", file)
    if len(content) < REUSED_BELOW:
        idle.append(child)
    else:
        _stop(child)
    if "cause" in answer:
        raise InputError(answer["cause"], file)
    return answer["result"]


def send(pipe: IO[bytes], value: Any) -> None:
    message = msgpack.encode(value)
    pipe.writelines([len(message).to_bytes(8), message])
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """None once the other end is gone."""
    size = int.from_bytes(pipe.read(8))
    message = pipe.read(size)
    return msgpack.decode(message) if len(message) == size > 0 else None


def _take(idle: list[subprocess.Popen[bytes]]) -> subprocess.Popen[bytes] | None:
    with suppress(IndexError):  # threads share the list
        while (child := idle.pop()).poll() is not None:
            _stop(child)
        return child
    return None


def _start(module: str) -> subprocess.Popen[bytes]:
    # Each thread's stack would count as memory. The import path is this process's, however that was set.
    variables = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | variables,
    )


def _stop(child: subprocess.Popen[bytes]) -> int:
    with suppress(BrokenPipeError), child:
        child.kill()
    return child.wait()
