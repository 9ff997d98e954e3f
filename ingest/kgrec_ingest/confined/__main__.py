"""The child: it answers requests until its parent closes the pipe. Passing a limit ends it."""

import signal
import sys
from contextlib import suppress
from importlib import import_module

from kgrec_ingest.confined import receive, send
from kgrec_ingest.errors import InputError


def _limit(seconds: float, memory: int) -> None:
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit is in force already
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.getrlimit(resource.RLIMIT_DATA)[1]))


run = import_module(f"{__package__}.{sys.argv[1]}").run
while request := receive(sys.stdin.buffer):
    _limit(*request[:2])
    try:
        answer = {"result": run(*request[2:])}
    except InputError as error:
        answer = {"cause": error.cause}
    send(sys.stdout.buffer, answer)
    del request, answer
