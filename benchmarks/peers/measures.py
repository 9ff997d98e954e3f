"""What every runner measures, in the same way. It needs only the standard library, so any environment can run it."""

import csv
import json
import math
import random
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

FILES = {"items": "items.csv", "graph": "kg.tsv", "groups": "groups.csv", "events": "train.csv"}
K = 10
LIKED_FROM = 3  # stars
WARM_UP = 20  # calls
CALLS = 1000
PATIENCE = 20  # seconds after which a slow recommender gets no more calls

User = TypeVar("User")


@dataclass
class Figures:
    ndcg: float
    train_seconds: float
    peak_megabytes: float  # of training
    median_ms: float
    p99_ms: float
    users_a_second: float
    note: str = ""

    def save(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self)))


def users_of(folder: Path) -> list[str]:
    return (folder / "users.txt").read_text("utf-8").splitlines()


def megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def latency(recommend: Callable[[User], object], users: Sequence[User]) -> tuple[float, float]:
    """The median and 99th percentile of one call, in milliseconds, for random users and after a warm-up."""
    chosen = random.Random(0).choices(users, k=WARM_UP + CALLS)
    for user in chosen[:WARM_UP]:
        recommend(user)
    times, deadline = [], time.perf_counter() + PATIENCE
    for user in chosen[WARM_UP:]:
        started = time.perf_counter()
        recommend(user)
        times.append(1000 * (time.perf_counter() - started))
        if started > deadline:
            break
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


def ndcg(folder: Path, lists: Mapping[str, Sequence[str]]) -> float:
    """The mean NDCG@K over every user who liked something in test.csv. One with no list scores 0."""
    liked = defaultdict(set)
    with (folder / "test.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if float(row.get("rating", LIKED_FROM)) >= LIKED_FROM:
                liked[row["user"]].add(row["item"])
    discounts = [1 / math.log2(rank + 2) for rank in range(K)]
    return statistics.mean(
        sum(discount for discount, item in zip(discounts, lists.get(user, ()), strict=False) if item in items)
        / sum(discounts[: len(items)])
        for user, items in liked.items()
    )
