"""`kgrec worker`: Celery in a subprocess, and the keeper beside it."""

import logging
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from kgrec.arrays.parallel import thread_count
from kgrec.background.keeper import Keeper
from kgrec.background.lease import BEATS
from kgrec.errors import WorkspaceError
from kgrec.jobs.context import Context
from kgrec.settings import Settings
from kgrec.stores import Stores

SCRATCH = "scratch"  # in the workspace's folder

logger = logging.getLogger("kgrec")


def work(folder: Path, settings: Settings, concurrency: int) -> int:
    """Run until a signal stops Celery, and return its exit status."""
    keeper = Keeper(Context(Stores(folder, settings), settings), folder / SCRATCH)
    threads = str(max(1, thread_count() // concurrency))
    variables = {
        "OMP_NUM_THREADS": threads,
        **os.environ,
        "KGREC_WORKSPACE": str(folder),
        "KGREC_BROKER": settings.broker,  # not on the command line, where others could read its password
        "LOKY_MAX_CPU_COUNT": "1",  # a task may start no processes
    }
    options = f"--concurrency {concurrency} --queues {keeper.broker.queue} --hostname kgrec-{os.getpid()}@%h"
    alone = "--without-gossip --without-mingle --without-heartbeat --loglevel INFO"
    command = [sys.executable, "-m", "celery", "--app", "kgrec_workers.app", "worker", *f"{options} {alone}".split()]
    with subprocess.Popen(command, env=variables, stdout=sys.stderr) as celery:
        signal.signal(signal.SIGINT, lambda *_: celery.terminate())
        signal.signal(signal.SIGTERM, lambda *_: celery.terminate())
        try:
            while celery.returncode is None:
                try:
                    keeper.round()
                except WorkspaceError as error:
                    logger.warning("%s", error)
                with suppress(subprocess.TimeoutExpired):
                    celery.wait(settings.lease_seconds / BEATS)
        finally:
            celery.terminate()
    return celery.returncode
