"""The neural models on a data set: python benchmarks/neural.py FOLDER TASK [MODEL]...

The folder is as for recommenders.py. The tasks:
  train      train each model as a user would: NDCG@10, time, memory and one call's time
  ablations  a short fit of each model, and one with each of its parts switched off or as the paper has it
  all        `fused` as the default training makes it, and as `--all` does
With --categories, `train` also tests category mode, and with ratings in test.csv the rating head.
"""

import argparse
import csv
import math
import resource
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from peers.measures import FILES, LIKED_FROM, K, latency, megabytes, ndcg, users_of

import kgrec
from kgrec.arrays.rows import blocks
from kgrec.data.queries import Queries
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.jobs.train import TrainReport, complete, new_training, requested_models, untrained
from kgrec.models import DEFAULT, MODELS
from kgrec.settings import Settings
from kgrec.workspace import Workspace

ABLATIONS = {
    "tgdl": ["history", "graph", "user", "content", "paper"],
    "tgdl-transformer": ["history", "graph", "user", "content", "time"],
    "lsgnn": ["long_term", "short_term", "item_text", "attention", "paper"],
    "lstm": [],
    "lightgcn": ["paper"],
}
CATEGORIES_LISTED = 5

epoch_seconds: dict[str, list[float]] = {}  # processor time, validation included


@contextmanager
def clock(stage: str, total: int | None) -> Iterator[Callable[[int], None]]:
    moments = [time.process_time()]
    yield lambda done: moments.append(time.process_time())
    epoch_seconds[stage] = [later - earlier for earlier, later in pairwise(moments)]


def rows_of(file: Path) -> list[dict[str, str]]:
    with file.open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def fused_of_all(ws: Workspace) -> TrainReport:
    """As `--all` trains it, which is before any other model. Those that it does not use are then left out."""
    context, requested = Context(ws.stores, ws.settings), requested_models(list(MODELS))
    snapshot, events = untrained(context, requested)
    training = new_training(context, snapshot.data, requested, None)
    training.model(DEFAULT)
    return complete(context, snapshot, replace(training, requested=(DEFAULT,)), events, time.time())


def train(ws: Workspace, folder: Path, *models: str, all: bool = False) -> None:
    wall, processor = time.perf_counter(), time.process_time()
    report = fused_of_all(ws) if all else ws.train(*models)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    peak, users, lists = megabytes(resource.getrusage(resource.RUSAGE_SELF)), users_of(folder), defaultdict(list)
    only = folder / "candidates.txt" if (folder / "candidates.txt").exists() else None
    for result in ws.recommend_many(users, K, only=only, reasons=False):
        lists[result.user].append(result.item)
    median, p99 = latency(ws.recommend, users)
    epochs = epoch_seconds.get(f"Epochs of {report.default}")
    print(
        f"{report.default}{' of --all' * all}: NDCG@{K} {ndcg(folder, lists):.4f}; {wall:.0f} s, {processor:.0f} s of "
        f"processor time, {peak:.0f} MB at most so far; one call {median:.2f} ms, p99 {p99:.2f} ms\n  {report.details}"
        + (f"; an epoch takes {statistics.median(epochs):.1f} s of processor time" if epochs else ""),
        flush=True,
    )


def ablate(ws: Workspace, folder: Path, models: list[str], only: list[str] | None) -> None:
    data, users = load_dataset(Context(ws.stores, ws.settings), True).data, users_of(folder)
    for model in models:
        parts = [part for part in ABLATIONS[model] if only is None or part in only]
        for options in [{}, *({part: part == "paper"} for part in parts)]:
            training = new_training(Context(ws.stores, Settings(models={model: options})), data, [model], None)
            training.trial, lists = True, {}
            for rows in blocks(len(users), 1000):
                ids = [users[row] for row in rows]
                top = training.model(model).score(Queries.of(data, data.users.lookup(ids))).top(K)
                lists |= {id: [data.catalogue.items[item] for item in top.row(row)] for row, id in enumerate(ids)}
            print(f"{model} {options or ''}: NDCG@{K} {ndcg(folder, lists):.4f}", flush=True)


def score_categories(ws: Workspace, folder: Path, column: str) -> None:
    """A category's gain is the number of the user's held-out likings that have it."""
    of_item = {row["item"]: row[column].split("|") for row in rows_of(folder / "items.csv")}

    def counts(file: str) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for row in rows_of(folder / file):
            if float(row.get("rating", LIKED_FROM)) >= LIKED_FROM:
                found[row["user"]].update(filter(None, of_item[row["item"]]))
        return found

    def gain(ranked: list[str], truth: Counter[str]) -> float:
        return sum(truth[category] / math.log2(rank + 2) for rank, category in enumerate(ranked[:CATEGORIES_LISTED]))

    had, held_out = counts("train.csv"), {user: truth for user, truth in counts("test.csv").items() if truth}
    rankers: dict[str, Callable[[str], list[str]]] = {
        "the model": lambda user: [c.category for c in ws.recommend_categories(user, column, CATEGORIES_LISTED)],
        "each user's most frequent": lambda user: [category for category, _ in had[user].most_common()],
    }
    ours, theirs = (
        [gain(rank(user), truth) / gain([c for c, _ in truth.most_common()], truth) for user, truth in held_out.items()]
        for rank in rankers.values()
    )
    error = statistics.stdev(a - b for a, b in zip(ours, theirs, strict=True)) / len(ours) ** 0.5
    figures = ", ".join(
        f"{name} {statistics.mean(each):.4f}" for name, each in zip(rankers, (ours, theirs), strict=True)
    )
    print(f"  {column}, NDCG@{CATEGORIES_LISTED}: {figures}; the standard error of the gap is {error:.4f}", flush=True)


def score_ratings(ws: Workspace, folder: Path) -> None:
    if rows := [row for row in rows_of(folder / "test.csv") if "rating" in row]:
        mse = statistics.mean((ws.predict_rating(row["user"], row["item"]) - float(row["rating"])) ** 2 for row in rows)
        print(f"  RMSE {mse**0.5:.4f}, MSE {mse:.4f}; peers/run_biased_mf.py gives a peer's", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("task", choices=("train", "ablations", "all"))
    parser.add_argument("models", nargs="*", default=list(ABLATIONS))
    parser.add_argument("--categories", metavar="COLUMN")
    parser.add_argument("--parts", nargs="+", help="only these ablations")
    parser.add_argument("--workspace", type=Path, help="is kept, so that later runs need not ingest and embed again")
    options = parser.parse_args()
    folder = options.folder
    with TemporaryDirectory() as work, kgrec.open(options.workspace or Path(work, "workspace"), progress=clock) as ws:
        for kind, name in FILES.items() if not ws.folder.exists() else ():
            if (folder / name).exists():
                getattr(ws, f"ingest_{kind}")(folder / name)
        if options.task == "ablations":
            ablate(ws, folder, options.models, options.parts)
        for all in (False, True) if options.task == "all" else ():
            train(ws, folder, all=all)
        for model in options.models if options.task == "train" else ():
            train(ws, folder, model)
            if model == "tgdl" and options.categories:
                score_categories(ws, folder, options.categories)
            if model == "lsgnn":
                score_ratings(ws, folder)


if __name__ == "__main__":
    main()
