"""Dividing the log into the events that models learn from and those that they are tested on."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

import numpy as np
import polars as pl

from kgrec.errors import InputError

Split = Literal["time", "leave-last", "random"]

TEST_SHARE = 0.2
PAIR = ["user", "item"]


@dataclass
class Holdout:
    split: Split  # the one that was used
    description: str
    train: pl.DataFrame
    test: pl.DataFrame
    cut: datetime | None = None  # the first moment of the test part
    notes: list[str] = field(default_factory=list)


def check_split(split: str) -> None:
    if split not in get_args(Split):
        raise InputError(f"there is no split '{split}'; use: {', '.join(get_args(Split))}")


def hold_out(events: pl.DataFrame, split: Split, seed: int) -> Holdout:
    if split == "random":
        return _at_random(events, seed)
    times = events["timestamp"].drop_nulls()
    untimed = len(events) - len(times)
    if untimed >= len(times) or times.n_unique() == 1:
        holdout = _at_random(events, seed)
        lack = "Too few events have distinct times" if len(times) else "The log has no times"
        holdout.notes.append(f"{lack}, so it was split at random. That gives higher figures than real use would.")
        return holdout
    holdout = _at_one_moment(events, times.sort()) if split == "time" else _leaving_last(events, seed)
    if untimed:
        holdout.notes.append(f"Events with no time count as the oldest: there are {untimed:,}.")
    return holdout


def _at_one_moment(events: pl.DataFrame, times: pl.Series) -> Holdout:
    """Events that share a time stay together, and the earliest are always trained on."""
    cut = max(times[int(len(times) * (1 - TEST_SHARE))], times.filter(times > times[0])[0])
    moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=cut)
    later = (pl.col("timestamp") >= cut).fill_null(False)
    description = f"all from {moment:%Y-%m-%d %H:%M:%S} UTC on"
    return Holdout("time", description, events.filter(~later), events.filter(later), moment)


def _leaving_last(events: pl.DataFrame, seed: int) -> Holdout:
    pairs = _shuffled_pairs(events, seed).sort("timestamp", maintain_order=True)
    last = pairs.filter(pl.len().over("user") > 1).unique("user", keep="last")
    return Holdout("leave-last", "each user's last item", *_apart(events, last))


def _at_random(events: pl.DataFrame, seed: int) -> Holdout:
    pairs = _shuffled_pairs(events, seed)
    chosen = pairs.head(round(len(pairs) * TEST_SHARE))
    return Holdout("random", f"a random {TEST_SHARE:.0%} of the (user, item) pairs", *_apart(events, chosen))


def _shuffled_pairs(events: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Each (user, item) with its latest time, in an order that owes nothing to the ids."""
    pairs = events.group_by(PAIR).agg(pl.col("timestamp").max()).sort(PAIR)
    return pairs[np.random.default_rng(seed).permutation(len(pairs))]


def _apart(events: pl.DataFrame, pairs: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A pair's events leave together: a click left behind would give the download away."""
    return (
        events.join(pairs, PAIR, "anti", maintain_order="left"),
        events.join(pairs, PAIR, "semi", maintain_order="left"),
    )
