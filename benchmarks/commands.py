"""Whole commands on a data folder: from files to `intersection` lists, loading events, and starting up.

Usage: python benchmarks/commands.py FOLDER, which holds items.csv, train.csv and users.txt, and may hold kg.tsv
"""

import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import kgrec


def timed(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "kgrec", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def main(data: Path, scratch: Path) -> None:
    here, inputs = ("-w", scratch / "lists"), {"items": "items.csv", "graph": "kg.tsv", "events": "train.csv"}
    steps = [("ingest", kind, data / name) for kind, name in inputs.items() if (data / name).exists()]
    steps += [
        ("train", "--model", "intersection"),
        ("recommend", "--users-file", data / "users.txt", "--format", "csv"),
    ]
    seconds = [round(timed(*here, *step), 1) for step in steps]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(f"files to lists: {sum(seconds):.1f} s {seconds}, at most {peak:.2f} GB")

    users = (data / "users.txt").read_text().split()[:7]
    print(f"--help: {statistics.median(timed('--help') for _ in users):.2f} s")
    print(f"recommend: {statistics.median(timed(*here, 'recommend', user) for user in users):.2f} s")

    log = pl.read_csv(data / "train.csv", infer_schema=False)
    for copies in (1, 10):
        rows = pl.concat(log.with_columns(pl.col("user") + f"-{copy}") for copy in range(copies))
        rows.write_csv(scratch / "log.csv")
        by_command = timed("-w", scratch / f"command-{copies}", "ingest", "events", scratch / "log.csv")
        started = time.perf_counter()
        kgrec.open(scratch / f"python-{copies}").ingest_events(scratch / "log.csv")
        in_python = time.perf_counter() - started
        print(f"{len(rows):,} events: {len(rows) / in_python:,.0f}/s in Python, {len(rows) / by_command:,.0f}/s by CLI")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
