"""Portraits of 100,000 made-up users, and `portrait` against `popular` for new users who have only attributes.

Usage: python benchmarks/portraits.py scale
       python benchmarks/portraits.py new-users [FOLDER]

FOLDER holds MovieLens 100K as RecBole ships it (ml-100k.inter, .item and .user). Without it the data is made up.
Memory is an upper bound: a command's peak counts this script's size at its start.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import kgrec

PLANTED, FOLDS = 8, 5
Tables = tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]  # items, events, users


def made_up(users: int, items: int = 8000, likings: int = 15) -> Tables:
    """Each user takes 70% of their items from one planted group's topics. Half of them name that as their faculty."""
    rng = np.random.default_rng(0)
    group, numbers = rng.integers(PLANTED, size=users), np.arange(items)
    tags = ["|".join(f"topic{item % PLANTED}x{tag}" for tag in rng.choice(12, 2, replace=False)) for item in numbers]
    size = (users, likings)
    source = np.where(rng.random(size) < 0.7, group[:, None], rng.integers(PLANTED, size=size))
    chosen = (rng.random(size) ** 3 * (items // PLANTED)).astype(int) * PLANTED + source
    faculty = np.where(rng.random(users) < 0.5, group, rng.integers(PLANTED, size=users))
    return (
        pl.DataFrame({"item": numbers, "title": [f"Book {item}" for item in numbers], "tags": tags}),
        pl.DataFrame({"user": np.arange(users).repeat(likings), "item": chosen.ravel()}).unique(maintain_order=True),
        pl.DataFrame({"user": np.arange(users), "faculty": faculty, "age": rng.integers(18, 70, users), "g": group}),
    )


def movielens(folder: Path) -> Tables:
    def read(kind: str, *names: str) -> pl.DataFrame:
        return pl.read_csv(folder / f"ml-100k.{kind}", separator="\t", quote_char=None, infer_schema=False).select(
            pl.nth(at).alias(name) for at, name in enumerate(names)
        )

    items = read("item", "item", "title", "year", "genres").with_columns(pl.col("genres").str.replace_all(" ", "|"))
    events = read("inter", "user", "item", "rating").cast({"rating": float})
    return items.drop("year"), events, read("user", "user", "age", "gender", "occupation")


def scale() -> None:
    items, events, users = made_up(100_000)
    with TemporaryDirectory() as folder, kgrec.open(folder, encoder="none", names="none") as ws:

        def measured(label: str, *command: str) -> str:
            started = time.perf_counter()
            arguments = [sys.executable, "-m", "kgrec", "-w", folder, *command]
            with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
                assert process.stdout
                output, (_, status, usage) = process.stdout.read(), os.wait4(process.pid, 0)
            assert status == 0
            seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            print(f"{label}: {seconds:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)
            return output

        ws.ingest_items(items)
        ws.ingest_events(events)
        ws.ingest_users(users.drop("g"))
        print(f"{len(users)} users, {len(events)} events, {PLANTED} planted groups")
        report = ("--report", f"{folder}/report.html")
        found = json.loads(measured("portraits, before any training", "portraits", "--format", "json", *report))
        measured("train", "train", "--model", "portrait")
        members = pl.read_csv(
            measured("portraits, from the snapshot", "portraits", "--format", "csv", *report).encode()
        )
        measured("a portrait's list", "recommend", "portrait:1")
    right = members.join(users, on="user").group_by("portrait", "g").len().group_by("portrait").agg(pl.max("len"))
    print(f"{found['proposed']} proposed; {right['len'].sum() / len(users):.2%} of users are with their planted group")


def new_users(items: pl.DataFrame, events: pl.DataFrame, users: pl.DataFrame) -> None:
    """Each fifth of the users in turn is new: training sees neither their events nor their attributes."""
    liked = events.filter(pl.col("rating") >= 3) if "rating" in events.columns else events
    relevant = {user: set(own) for user, own in liked.cast(pl.String).group_by("user").agg("item").iter_rows()}
    gains: dict[str, list[float]] = {"portrait": [], "popular": []}
    discounts = 1 / np.log2(np.arange(2, 12))
    for fold in range(FOLDS):
        is_new = pl.col("user").cast(int) % FOLDS == fold
        with TemporaryDirectory() as folder, kgrec.open(folder, encoder="none", names="none") as ws:
            ws.ingest_items(items)
            ws.ingest_events(events.filter(~is_new))
            ws.ingest_users(users.filter(~is_new))
            ws.train("portrait")
            ws.ingest_users(users.filter(is_new))
            ids = [user for user in users.filter(is_new)["user"].cast(pl.String) if user in relevant]
            for model, found in gains.items():
                hits = [r.item in relevant[r.user] for r in ws.recommend_many(ids, model=model, reasons=False)]
                best = [discounts[: len(relevant[user])].sum() for user in ids]
                found.extend(np.reshape(hits, (-1, 10)) @ discounts / best)
    ahead = np.subtract(gains["portrait"], gains["popular"])
    print(f"NDCG@10 for {len(ahead)} new users:", ", ".join(f"{name} {np.mean(g):.4f}" for name, g in gains.items()))
    print(f"difference {ahead.mean():+.4f} ± {1.96 * ahead.std() / len(ahead) ** 0.5:.4f} (95%)")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["scale"]:
            scale()
        case ["new-users"]:
            items, events, users = made_up(2000, 800)
            new_users(items, events, users.drop("g"))
        case ["new-users", folder]:
            new_users(*movielens(Path(folder)))
        case _:
            sys.exit(__doc__)
