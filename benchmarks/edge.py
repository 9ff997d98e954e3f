"""The edge client against the server, after actions that the client took offline and the server has also recorded.

Training never sees each user's last three events. Those are the actions, and test.csv scores the two lists.

python benchmarks/edge.py DATA/movielens-small [--every 5]
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import kgrec
from kgrec.edge import Client
from kgrec.recommend.results import Recommendation
from kgrec.workspace import Workspace

ACTIONS = 3
K = 10
LEAST_HIT = 3  # stars

Events = dict[str, list[dict[str, str]]]


def by_user(file: Path) -> Events:
    events = defaultdict(list)
    with file.open(encoding="utf-8", newline="") as rows:
        for row in sorted(csv.DictReader(rows), key=lambda row: float(row.get("timestamp", 0))):
            events[row["user"]].append(row)
    return events


def ndcg(results: list[Recommendation], relevant: set[str]) -> float:
    gains = 1 / np.log2(np.arange(K) + 2)
    return sum(gains[result.rank - 1] for result in results if result.item in relevant) / gains[: len(relevant)].sum()


def compare(ws: Workspace, train: Events, test: Events, every: int) -> None:
    found: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        wall, cpu = time.perf_counter(), time.process_time()
        result = call(*arguments, **keywords)
        found[f"{name}, ms"].append(1000 * (time.perf_counter() - wall))
        found[f"{name}, ms of CPU"].append(1000 * (time.process_time() - cpu))
        return result

    gains = []
    for user in sorted(test)[::every]:
        relevant = {row["item"] for row in test[user] if float(row.get("rating", LEAST_HIT)) >= LEAST_HIT}
        if not relevant:
            continue
        with TemporaryDirectory() as folder:
            client, bundle = Client(folder, user), timed("making a bundle", ws.edge_bundle, user)
            found["bundle, kB"].append(len(bundle) / 1000)
            timed("installing it", client.install, bundle)
            acted = {row["item"] for row in train[user][-ACTIONS:]}
            unchanged = [result for result in client.recommend(K + ACTIONS) if result.item not in acted][:K]
            for rank, result in enumerate(unchanged, 1):
                result.rank = rank
            for row in train[user][-ACTIONS:]:
                details: dict[str, Any] = {name: float(row[name]) for name in ("rating", "timestamp") if name in row}
                timed("recording an action", client.record, row["item"], **details)
                on_device = timed("re-ranking, with reasons", client.recommend, K)
            ws.ingest_events([event._asdict() for event in client.queued()])
        gains.append([ndcg(results, relevant) for results in (ws.recommend(user, K), on_device, unchanged)])

    server, edge, stale = np.mean(gains, axis=0)
    samples = np.random.default_rng(0).choice(gains, (2000, len(gains))).mean(axis=1)
    low, high = np.percentile(samples[:, 1] / samples[:, 0], [2.5, 97.5])
    print(f"NDCG@{K} over {len(gains)} users: the server {server:.4f}, the client {edge:.4f}")
    print(f"the client has {edge / server:.1%} of the server's (95% interval {low:.1%} to {high:.1%})")
    print(f"the downloaded list, less the items acted on, has {stale / server:.1%}")
    for name, values in found.items():
        print("{}: median {:.2f}, p99 {:.2f}, most {:.2f}".format(name, *np.percentile(values, [50, 99, 100])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth user; enough for the times and sizes")
    arguments = parser.parse_args()
    train = by_user(arguments.data / "train.csv")
    with TemporaryDirectory() as folder, kgrec.open(folder) as ws:
        for name, ingest in ("items.csv", ws.ingest_items), ("kg.tsv", ws.ingest_graph):
            if (arguments.data / name).exists():
                ingest(arguments.data / name)
        ws.ingest_events([row for rows in train.values() for row in rows[:-ACTIONS]])
        ws.train()
        compare(ws, train, by_user(arguments.data / "test.csv"), arguments.every)


if __name__ == "__main__":
    main()
