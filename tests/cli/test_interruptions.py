"""Ctrl-C and a full disk lose nothing, and the old snapshot keeps serving."""

import gc
import resource
import subprocess
import sys

import polars as pl
import pytest

import kgrec

COMMANDS = ["ingest events log.csv", "train --model popular"]
# Ctrl-C as the command logs its change, which is inside its last transaction.
INTERRUPTED = """
import signal, kgrec.cli, kgrec.stores.embedded.records as records
signal.signal(signal.SIGINT, signal.default_int_handler)
records._log = lambda *arguments: signal.raise_signal(signal.SIGINT)
kgrec.cli.main()
"""


@pytest.fixture
def folder(tmp_path):
    pl.DataFrame({"user": range(20_000), "item": "c"}).write_csv(tmp_path / "log.csv")
    with kgrec.open(tmp_path / "workspace") as ws:
        ws.ingest_events([{"user": user, "item": item} for user, item in ["xa", "ya", "yb", "zb", "wb", "zc"]])
        ws.train("popular")
    gc.collect()  # which closes the last connection, as the end of a command does
    return tmp_path


def run(folder, command, start=("-m", "kgrec"), file_size=resource.RLIM_INFINITY):
    return subprocess.run(
        [sys.executable, "-B", *start, *command.split(), "-w", "workspace"],
        cwd=folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size)),
    )


def state(folder):
    with kgrec.open(folder / "workspace") as ws:
        return list(ws.recommend("x")), ws.events().rows(), list((ws.folder / "snapshots").iterdir())


@pytest.mark.parametrize("command", COMMANDS)
def test_ctrl_c(folder, command):
    before, done = state(folder), run(folder, command, start=("-c", INTERRUPTED))
    assert (done.returncode, "Traceback" in done.stderr) == (130, False)
    assert state(folder) == before


@pytest.mark.parametrize(("command", "file_size"), [(COMMANDS[0], 100_000), (COMMANDS[1], 1000)])
def test_a_full_disk(folder, command, file_size):
    done = run(folder, command, file_size=file_size)
    assert (done.returncode, "disk has room" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert run(folder, "recommend x --format csv", file_size=1000).stdout.splitlines()[1].startswith("x,b,1,")
    assert len(state(folder)[1]) == 6
