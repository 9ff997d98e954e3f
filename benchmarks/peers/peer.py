"""What the peers' runners share. Each is run as: python RUNNER.py FOLDER FIGURES.json [ARGUMENT]...

A peer gets its easiest case. Ids are whole numbers, and are translated off the clock. Its training time leaves out
imports and reading the file. A list that it cannot fill is filled with popular items, off the clock too.
"""

import resource
import sys
import time
from abc import ABC, abstractmethod
from itertools import chain, islice
from pathlib import Path

import pandas as pd
from measures import Figures, K, latency, megabytes, ndcg, users_of

Lists = dict[int, list[int]]


class Peer(ABC):
    note = ""
    skipped_seconds = 0.0  # what the epochs that were not run would have taken

    @abstractmethod
    def fit(self, log: pd.DataFrame) -> None:
        """Train on user, item and timestamp. Every event counts as a use, whatever its rating."""

    @abstractmethod
    def recommend(self, user: int) -> object:
        """One user's K best unseen items, by the library's own call and in its own form."""

    @abstractmethod
    def recommend_many(self, users: list[int]) -> Lists: ...


def run(peer: Peer) -> None:
    folder, output = map(Path, sys.argv[1:3])
    log = pd.read_csv(folder / "train.csv", dtype={"user": str, "item": str}, keep_default_na=False)
    log["user"], user_ids = pd.factorize(log["user"])
    log["item"], item_ids = pd.factorize(log["item"])
    log["timestamp"] = pd.to_datetime(log.get("timestamp", log.index), unit="s")
    log = log[["user", "item", "timestamp"]].drop_duplicates(["user", "item"], keep="last")
    asked = users_of(folder)
    numbers = user_ids.get_indexer(asked).tolist()
    known = [user for user in numbers if user >= 0]

    started = time.perf_counter()
    peer.fit(log)
    train_seconds = time.perf_counter() - started + peer.skipped_seconds
    peak = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    median, p99 = latency(peer.recommend, known)
    started = time.perf_counter()
    lists = peer.recommend_many(known)
    rate = len(known) / (time.perf_counter() - started)

    popular, seen = log["item"].value_counts().index.tolist(), log.groupby("user")["item"].agg(set)
    filled = {}
    for id, user in zip(asked, numbers, strict=True):
        own, had = lists.get(user, []), seen.get(user, ())
        spare = (item for item in popular if item not in had and item not in own)
        filled[id] = [item_ids[item] for item in islice(chain(own, spare), K)]
    Figures(ndcg(folder, filled), train_seconds, peak, median, p99, rate, peer.note).save(output)
