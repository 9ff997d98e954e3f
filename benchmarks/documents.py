"""Time to ingest documents with every default stage on, and again: python benchmarks/documents.py FOLDER

The folder holds items.csv, with a text column. Each ingest is the command as a user runs it, start-up included.
The pretrained models must be cached already, or their download is timed too.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import kgrec


def timed(label: str, target: int, workspace: Path, table: Path) -> None:
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "kgrec", "-w", str(workspace), "ingest", "items", str(table)]
    report = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{label:6} {seconds:6.1f} s (target {target} s)  CPU {cpu:6.1f} s  {report}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, metavar="WORKSPACE", help="make the workspace in this new folder")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("KGREC_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        workspace = arguments.keep or Path(scratch)
        timed("first", 180, workspace, arguments.folder / "items.csv")
        timed("again", 5, workspace, arguments.folder / "items.csv")
        with kgrec.open(workspace) as ws:
            status = ws.status()
    print(f"peak memory {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")
    print(*(f"{name}: {status[name]}" for name in ("items", "triples", "annotations", "annotated by")), sep="\n")


if __name__ == "__main__":
    main()
