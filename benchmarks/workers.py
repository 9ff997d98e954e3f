"""Celery workers on real servers, which this starts and stops. Run from the repository's root:

    python benchmarks/workers.py scaling FOLDER [--sample N]    two one-thread workers against one, on items.csv
    python benchmarks/workers.py lists FOLDER [--sample N] [--encoder none]    two workers' lists against embedded

`scaling` needs a text column and cached models. Each worker's loading of them is timed too, so a sample scales worse
than the whole. `lists` also reads train.csv, and kg.tsv if there is one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import polars as pl

import kgrec
from kgrec.workspace import Workspace
from services.cluster import Cluster

SERVERS = {"records": "mongodb", "graph": "neo4j", "annotations": "opensearch", "broker": "redis"}
PATIENCE = 3600


@contextmanager
def served(cluster: Cluster, scratch: Path, workers: int, settings: dict[str, str]) -> Iterator[Workspace]:
    """A new workspace, with idle workers that share no folder with it."""
    name = f"benchmark-{uuid4().hex[:8]}"
    urls = {setting: cluster[server].url(name) for setting, server in SERVERS.items()}
    variables = {f"KGREC_{setting.upper()}": url for setting, url in urls.items()}
    variables |= os.environ | {"OMP_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
    log = scratch / f"{name}.log"
    with log.open("a") as output, kgrec.open(scratch / name, **urls, **settings) as ws:
        commands = [[sys.executable, "-m", "kgrec", "-w", f"{ws.folder}-{n}", "worker"] for n in range(workers)]
        started = [subprocess.Popen(command, env=variables, stderr=output) for command in commands]
        try:
            ws.status()  # makes the indices
            while log.read_text().count(" ready.") < workers:
                if any(worker.poll() is not None for worker in started):
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield ws
        finally:
            for worker in started:
                worker.terminate()
            for worker in started:
                worker.wait()


def scaling(cluster: Cluster, scratch: Path, arguments: argparse.Namespace) -> None:
    items, table = read(arguments.folder / "items.csv"), scratch / "items.csv"
    # The servers' JVMs are slow at first, which would count against whichever run came first.
    with served(cluster, scratch, 0, {"encoder": "none", "names": "none"}) as ws:
        ws.ingest_items(items.head(200))
    items.head(arguments.sample or len(items)).write_csv(table)
    seconds = {}
    for workers in (1, 2):
        with served(cluster, scratch, workers, {}) as ws:
            started, last_began = time.perf_counter(), None
            job = ws.background.ingest("items", table)
            while tasks := ws.background.job(job).tasks:
                last_began = last_began or (time.perf_counter() if tasks[-1].holder else None)
                time.sleep(0.2)
            seconds[workers] = time.perf_counter() - started
            last = started + seconds[workers] - (last_began or started)
            print(f"{workers} worker(s): {seconds[workers]:.1f} s, the last task {last:.1f} s", ws.background.wait(job))
    print(f"two workers are {seconds[1] / seconds[2]:.2f} times as fast as one (target 1.7)")


def lists(cluster: Cluster, scratch: Path, arguments: argparse.Namespace) -> None:
    folder, settings = arguments.folder, {"encoder": arguments.encoder} if arguments.encoder else {}
    tables = {"items": read(folder / "items.csv"), "events": read(folder / "train.csv")}
    if (folder / "kg.tsv").exists():
        tables["graph"] = read(folder / "kg.tsv")
    if arguments.sample:
        kept = tables["items"]["item"].head(arguments.sample).to_list()
        for kind, table in tables.items():
            tables[kind] = table.filter(pl.col("head" if kind == "graph" else "item").is_in(kept))
    for kind, table in tables.items():
        table.write_csv(scratch / f"{kind}.csv")
    users, started = sorted(set(tables["events"]["user"])), time.perf_counter()
    with served(cluster, scratch, 2, settings) as ws:
        for job in [*(ws.background.ingest(kind, scratch / f"{kind}.csv") for kind in tables), ws.background.train()]:
            print(ws.background.wait(job, PATIENCE), flush=True)
        found = list(ws.recommend_many(users, reasons=False))
    print(f"on the servers: {time.perf_counter() - started:.0f} s", flush=True)
    with kgrec.open(scratch / "embedded", **settings) as ws:
        for kind in tables:
            getattr(ws, f"ingest_{kind}")(scratch / f"{kind}.csv")
        ws.train()
        expected = list(ws.recommend_many(users, reasons=False))
    differing = sum(ours != theirs for ours, theirs in zip(found, expected, strict=True))
    print(f"{differing} of {len(expected)} places in {len(users)} lists differ, in item or score (target 0)")


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False, separator="\t" if path.suffix == ".tsv" else ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["scaling", "lists"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, metavar="N", help="only the first N items")
    parser.add_argument("--encoder", help="for `lists`; 'none' leaves BERT out")
    parser.add_argument("--servers", type=Path, metavar="FOLDER", help="the data folder of running servers to use")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("KGREC_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o755)
        cluster = Cluster(arguments.servers or Path(scratch, "servers"))
        try:
            cluster.start(*SERVERS.values())
            (scaling if arguments.measure == "scaling" else lists)(cluster, Path(scratch), arguments)
        finally:
            if not arguments.servers:
                cluster.stop()


if __name__ == "__main__":
    main()
