"""Whole commands on generated data, at one size and at ten times that size: python benchmarks/scale.py

The small size has 1 million events, 100,000 users and 10,000 items. The whole run takes about 15 minutes on two cores.
The encoder and the name finder, whose time is linear in the text, are off unless --pretrained is given.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

KGREC = (sys.executable, "-m", "kgrec")
HERE = Path(__file__).parent
JOBS = "ingest, train and export"
GOALS = {JOBS: 13, "one recommend, by command": 2, "one recommend, in Python": 2}  # times as long, at most


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float
    memory: float = 0  # GB at the peak, for a whole command

    def __str__(self) -> str:
        return f"{duration(self.cpu)}, {duration(self.wall)}" + f", {self.memory:.2f} GB" * bool(self.memory)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"


def run(*command: object) -> Cost:
    """A child's peak memory starts at its parent's, so call this before loading much."""
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9)


def timed(call: Callable[..., object], *arguments: object) -> Cost:
    cpu, wall = time.process_time(), time.perf_counter()
    call(*arguments)
    return Cost(time.process_time() - cpu, time.perf_counter() - wall)


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def generated(folder: Path, events: int, items: int) -> Path:
    run(sys.executable, HERE / "generate.py", folder, "--events", events, "--items", items)
    return folder


def use_settings(pretrained: bool) -> None:
    for name in [name for name in os.environ if name.startswith("KGREC_")]:
        del os.environ[name]
    os.environ |= {} if pretrained else {"KGREC_ENCODER": "none", "KGREC_NAMES": "none"}


def first_users(data: Path, count: int) -> list[str]:
    with (data / "users.txt").open() as lines:
        return [line.strip() for line in islice(lines, count)]


def commands(data: Path) -> dict[str, Cost]:
    kgrec = (*KGREC, "-w", data / "workspace")
    costs = {f"ingest {kind}": run(*kgrec, "ingest", kind, data / f"{kind}.csv") for kind in ("items", "events")}
    costs["train"] = run(*kgrec, "train")
    costs["export"] = run(*kgrec, "recommend", "--users-file", data / "users.txt", "--format", "csv")
    cpus, walls, memories = zip(*costs.values(), strict=True)
    costs[JOBS] = Cost(sum(cpus), sum(walls), max(memories))
    costs["one recommend, by command"] = median([run(*kgrec, "recommend", user) for user in first_users(data, 5)])
    return costs


def while_reading(data: Path) -> dict[str, Cost]:
    """Single calls; then another process adds documents, and this one has to recommend from them."""
    import kgrec

    with kgrec.open(data / "workspace") as ws:
        calls = [timed(ws.recommend, user) for user in first_users(data, 1100)]
        costs = {"one recommend, in Python": median(calls[100:])}
        adding = run(*KGREC, "-w", ws.folder, "ingest", "documents", data / "documents")
        costs["add 100 documents"] = adding._replace(memory=0)  # which may be this process's
        costs["a running reader's next call"] = timed(ws.similar, "0.md")
    return costs


def main(folder: Path, events: int) -> None:
    sizes = {folder / "small": events, folder / "large": 10 * events}
    columns = []
    for data, count in sizes.items():
        generated(data, count, count // 100)
        columns.append(commands(data))
        print(f"{count:,} events: {json.dumps(columns[-1])}", file=sys.stderr)
    for data, column in zip(sizes, columns, strict=True):
        column |= while_reading(data)
    print(
        "| CPU, wall, peak memory |", *(f"{count:,} events |" for count in sizes.values()), "CPU, wall ratio | goal |"
    )
    print("|---|---|---|---|---|")
    for step, small in columns[0].items():
        large = columns[1][step]
        ratios = f"{large.cpu / small.cpu:.1f}, {large.wall / small.wall:.1f}"
        print(f"| {step} | {small} | {large} | {ratios} | {GOALS.get(step, '')} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000, help="at the small size")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="make the data and workspaces in this new folder")
    parser.add_argument("--pretrained", action="store_true")
    arguments = parser.parse_args()
    use_settings(arguments.pretrained)
    with TemporaryDirectory() as scratch:
        main(arguments.keep or Path(scratch), arguments.events)
