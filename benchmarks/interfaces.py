"""Each feature's wall time through Python, the command line, HTTP and a worker, at a small and a large size.

    python benchmarks/interfaces.py [--events SMALL LARGE] [--through python cli http worker] [--model NAME]

Run it from the repository's root. Each interface builds a workspace of its own from generated data, on the embedded
stores, with a tenth as many items as events. The worker's Redis is started here. A question is the median of several
calls, after one that warms up; a change is timed once. The encoder and the name finder are off unless --pretrained
is given. What needs a model that `kgrec train` leaves out, or `kgrec learn`, is timed by that model's own benchmark.
"""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import httpx
import polars as pl
from scale import KGREC, duration, first_users, generated, run, timed, use_settings

import kgrec
from kgrec.models import DEFAULT
from kgrec.workspace import Workspace
from kgrec_ontology.iris import value_iri
from services.cluster import Cluster

BATCH = 1000  # users
MOST_CALLS, PATIENCE = 30, 1.0  # a question is repeated this often, or for this many seconds
QUERY = "SELECT ?p (COUNT(*) AS ?n) { <urn:kgrec:node:i0> ?p ?o } GROUP BY ?p"


@dataclass
class Feature:
    name: str
    python: Callable[[Workspace], object]
    command: str = ""
    request: str = ""  # a method and a path
    body: dict[str, Any] = field(default_factory=dict)  # as httpx takes it
    job: Callable[[Workspace], int] | None = None
    once: bool = False


Call = Callable[[], object]
Interface = Callable[[Feature], Call | None]


def ingest(kind: str, path: Path) -> Feature:
    files = [("files", (file.name, file.read_bytes())) for file in (path.iterdir() if path.is_dir() else [path])]
    return Feature(
        f"ingest {kind}",
        lambda ws: getattr(ws, f"ingest_{kind}")(path),
        f"ingest {kind} {shlex.quote(str(path))}",
        f"POST /api/ingest/{kind}",
        {"files": files},
        lambda ws: ws.background.ingest(kind, path),
        once=True,
    )


# fmt: off
def features(data: Path, model: str) -> list[Feature]:
    """In the order in which they run: building a workspace, asking it, and changing it."""
    (ann, bo), batch = first_users(data, 2), data / "batch.txt"
    batch.write_text("\n".join(first_users(data, BATCH)))
    first = pl.read_csv(data / "items.csv", n_rows=1).row(0, named=True)
    item, word, author = first["item"], first["title"].split()[0], first["author"]
    entity, lists = value_iri("author", author), "GET /api/recommendations?"
    return [
        *(ingest(kind, data / f"{kind}.csv") for kind in ("items", "events", "users", "groups")),
        ingest("graph", data / "graph.tsv"),
        Feature("train", lambda ws: ws.train(model), f"train --model {model}", f"POST /api/train?model={model}",
                job=lambda ws: ws.background.train(model), once=True),
        Feature("evaluate", lambda ws: ws.evaluate(model), f"evaluate --model {model}",
                f"POST /api/evaluation?model={model}", once=True),
        Feature("portraits", lambda ws: ws.portraits(), "portraits", "POST /api/portraits", once=True),

        Feature("recommend", lambda ws: ws.recommend(ann), f"recommend {ann}", f"{lists}id={ann}"),
        Feature("for a group", lambda ws: ws.recommend("g0"), "recommend g0", f"{lists}id=g0"),
        Feature("for members", lambda ws: ws.recommend(members=[ann, bo]), f"recommend --members {ann},{bo}",
                f"{lists}members={ann}&members={bo}"),
        Feature("for a history", lambda ws: ws.recommend(history=[item]), f"recommend --history {item}",
                f"{lists}history={item}"),
        Feature("with a filter", lambda ws: ws.recommend(ann, where={"language": "fr"}),
                f"recommend {ann} --where language=fr", f"{lists}id={ann}&where=language%3Dfr"),
        Feature(f"for {BATCH:,} users", lambda ws: list(ws.recommend_many(batch, reasons=False)),
                f"recommend --users-file {shlex.quote(str(batch))} --format csv"),
        Feature("similar", lambda ws: ws.similar(item), f"similar {item}", f"GET /api/similar?item={item}"),
        Feature("search", lambda ws: ws.search(word), f"search {word}", f"GET /api/search?text={word}"),
        Feature("show an item", lambda ws: ws.show(item), f"show {item}", f"GET /api/show?id={item}"),
        Feature("show a user", lambda ws: ws.show(ann), f"show {ann}", f"GET /api/show?id={ann}"),
        Feature("show an entity", lambda ws: ws.show(author), f"show '{author}'", f"GET /api/show?id={author}"),
        Feature("a document's page", lambda ws: ws.document(item), "", f"GET /api/document?item={item}"),
        Feature("an entity's page", lambda ws: ws.neighbourhood(entity), "", f"GET /api/entity?iri={quote(entity)}"),
        Feature("find entities", lambda ws: ws.entities(word), "", f"GET /api/entities?text={word}"),
        Feature("find people", lambda ws: ws.people(bo), "", f"GET /api/people?text={bo}"),
        Feature("edge bundle", lambda ws: ws.edge_bundle(ann), "", f"GET /api/bundle?id={ann}"),
        Feature("status", lambda ws: ws.status(), "status", "GET /api/status"),
        Feature("sparql", lambda ws: ws.sparql(QUERY), f"sparql '{QUERY}'"),
        Feature("merges", lambda ws: ws.merges(), "merges"),
        Feature("facts", lambda ws: ws.facts(), "facts"),
        Feature("validate", lambda ws: ws.validate(), "validate", once=True),
        Feature("export annotations", lambda ws: ws.annotations(), "export annotations"),
        Feature("export events", lambda ws: ws.events(), "export events"),
        Feature("export graph", lambda ws: ws.export_graph(BytesIO()), "export graph"),

        Feature("record an event", lambda ws: ws.record(bo, item), "", "POST /api/events",
                {"json": [{"user": bo, "item": item}]}),
        ingest("documents", data / "documents"),
        Feature("recommend after that", lambda ws: ws.recommend(bo), f"recommend {bo}", f"{lists}id={bo}", once=True),
        Feature("block a link", lambda ws: ws.block(item, author), f"block {item} '{author}'", once=True),
        Feature("forget a user", lambda ws: ws.forget("user", ann), f"forget user {ann}",
                f"POST /api/forget/user?id={ann}", once=True),
        Feature("forget an item", lambda ws: ws.forget("item", item), f"forget item {item}",
                f"POST /api/forget/item?id={item}", once=True),
        Feature("copy", lambda ws: ws.copy(data / "copy-1"), f"copy {shlex.quote(str(data / 'copy-2'))}", once=True),
    ]
# fmt: on


@contextmanager
def running(folder: Path, arguments: str, ready: str, **variables: str) -> Iterator[str]:
    """A kgrec command that goes on until it is stopped. Gives what it wrote when it was ready."""
    log = folder.with_suffix(".log")
    with log.open("w") as output:
        child = subprocess.Popen([*KGREC, "-w", folder, *arguments.split()], stderr=output, env=os.environ | variables)
    try:
        while not (found := re.search(ready, log.read_text())):
            if child.poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.1)
        yield found[0]
    finally:
        child.terminate()
        child.wait()


@contextmanager
def python(folder: Path) -> Iterator[Interface]:
    with kgrec.open(folder) as ws:
        yield lambda feature: partial(feature.python, ws)


@contextmanager
def cli(folder: Path) -> Iterator[Interface]:
    yield lambda feature: partial(run, *KGREC, "-w", folder, *shlex.split(feature.command)) if feature.command else None


@contextmanager
def http(folder: Path) -> Iterator[Interface]:
    def send(feature: Feature) -> None:
        answer = client.request(*feature.request.split(" ", 1), **feature.body)
        if answer.is_error:
            raise RuntimeError(f"{feature.request}: {answer.status_code} {answer.text}")

    with (
        running(folder, "serve --port 0", r"http://\S+(?= )") as url,
        httpx.Client(base_url=url, timeout=None, trust_env=False) as client,
    ):
        client.get("/api/session")  # answered once the server has started up
        yield lambda feature: partial(send, feature) if feature.request else None


@contextmanager
def worker(folder: Path) -> Iterator[Interface]:
    cluster = Cluster(folder.with_name("servers"))
    broker = cluster["redis"].url("")
    try:
        cluster.start("redis")
        with running(folder, "worker", r" ready\.", KGREC_BROKER=broker), kgrec.open(folder, broker=broker) as ws:
            yield lambda feature: (lambda: ws.background.wait(job(ws))) if (job := feature.job) else None
    finally:
        cluster.stop("redis")


INTERFACES = {interface.__name__: interface for interface in (python, cli, http, worker)}


def seconds(call: Call, once: bool) -> float:
    times = [timed(call).wall]
    while not once and len(times) <= MOST_CALLS and sum(times[1:]) < PATIENCE:
        times.append(timed(call).wall)
    return statistics.median(times[1:] or times)


def measured(data: Path, name: str, model: str) -> dict[str, float]:
    (data / name).mkdir()
    with INTERFACES[name](data / name) as interface:
        return {one.name: seconds(call, one.once) for one in features(data, model) if (call := interface(one))}


def main(scratch: Path, sizes: list[int], through: list[str], model: str) -> None:
    cells: dict[str, dict[str, list[float]]] = {}
    for events in sizes:
        data = generated(scratch / str(events), events, events // 10)
        for name in through:
            print(f"{events:,} events, {name}", file=sys.stderr)
            # A new process, so that both sizes pay for the same imports.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                for feature, spent in process.submit(measured, data, name, model).result().items():
                    cells.setdefault(feature, {}).setdefault(name, []).append(spent)
    print(f"| at {sizes[0]:,} and {sizes[1]:,} events |", *(f"{name} |" for name in through))
    print("|---" * (1 + len(through)) + "|")
    for feature, row in cells.items():
        print(f"| {feature} |", *(", ".join(map(duration, row.get(name, ()))) + " |" for name in through))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, nargs=2, default=[10_000, 100_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--through", nargs="+", choices=list(INTERFACES), default=list(INTERFACES))
    parser.add_argument("--model", default=DEFAULT, help="to train and ask; `intersection` makes a quick run")
    parser.add_argument("--pretrained", action="store_true")
    arguments = parser.parse_args()
    use_settings(arguments.pretrained)
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)  # Redis runs as another user
        main(Path(folder), arguments.events, arguments.through, arguments.model)
