"""Histories as the batches that networks read."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows

STEPS_AN_EPOCH = 72
BATCH_SIZES = (64, 8192)  # the least and most events
LEAST_STEPS = 12  # in an epoch
VALIDATION_EVENTS = (200, 4000)  # fewer tell nothing; more are not worth their time
GAPS = 17  # classes of the time between two events: unknown, then under 3 s, 15 s and so on by fours


class Windows(NamedTuple):
    """Stretches of histories, of nearly one length. A shorter one repeats its last cell."""

    users: ndarray
    cells: ndarray  # windows x steps
    real: ndarray  # the same: false for a repeat


def batch_size(events: int) -> int:
    return int(np.clip(events // STEPS_AN_EPOCH, *BATCH_SIZES))


def in_order(rows: Rows, timed: bool, rng: np.random.Generator) -> ndarray:
    """The cells, row by row. With no times their order means nothing, so it is shuffled lest it be learned."""
    cells = np.arange(len(rows.columns))
    return cells if timed else np.lexsort((rng.random(len(cells)), rows.rows))


def an_epoch(rows: Rows, timed: bool, rng: np.random.Generator) -> tuple[Rows, ndarray]:
    """The sequences to go through, with cell numbers for columns; and the row that each comes from.

    A small log is gone through several times, every other time shuffled. So few steps would only be learned by heart,
    and what goes together says more about the rest of a list.
    """
    rounds = min(ceil(LEAST_STEPS * BATCH_SIZES[0] / max(len(rows.columns), 1)), LEAST_STEPS)
    owners = np.tile(np.arange(len(rows)), rounds)
    cells = np.concatenate([in_order(rows, timed and turn % 2 == 0, rng) for turn in range(rounds)])
    return Rows.of(rows.lengths[owners], cells, (), len(rows.columns)), owners


def windows(rows: Rows, length: int, timed: bool, rng: np.random.Generator) -> list[Windows]:
    """An epoch's batches. Every cell but a row's first comes once after another, with up to `length` before it.

    Windows are sorted by length before they are batched, so there is next to no padding.
    """
    rows, owners = an_epoch(rows, timed, rng)
    order, ranks = rows.columns, rows.ranks
    left = rows.spread(rows.lengths) - 1 - ranks  # cells after this one
    shifts = rows.spread(rng.integers(length, size=len(rows)) * (rows.lengths > length + 1))
    starts = np.flatnonzero(((ranks == 0) | ((ranks + shifts) % length == 0)) & (left > 0))
    sizes = np.minimum(left, length - (ranks + shifts) % length)[starts]
    picks = rng.permutation(len(starts))
    picks = picks[np.argsort(sizes[picks], kind="stable")]
    numbers = (sizes[picks].cumsum() - 1) // batch_size(sizes.sum())
    owners, batches = rows.spread(owners), []
    for batch in filter(len, np.split(picks, np.flatnonzero(np.diff(numbers)) + 1)):
        steps, ends = np.arange(sizes[batch].max() + 1), sizes[batch, None]
        batches.append(
            Windows(owners[starts[batch]], order[starts[batch, None] + np.minimum(steps, ends)], steps <= ends)
        )
    return [batches[at] for at in rng.permutation(len(batches))]


def latest(ends: ndarray, lengths: ndarray) -> Iterator[tuple[ndarray, ndarray]]:
    """The `lengths` cells before each of `ends`, grouped by length: which they are, and their cells x steps."""
    for length in np.unique(lengths[lengths > 0]).tolist():
        group = np.flatnonzero(lengths == length)
        yield group, ends[group, None] + np.arange(-length, 0)


def gaps(times: ndarray) -> ndarray:
    """Windows x steps x steps: the class of the time between each two events."""
    known = np.where(np.isfinite(times), times, np.nan)
    classes = 1 + np.log2(1 + np.abs(known[:, :, None] - known[:, None, :])) // 2
    return np.nan_to_num(classes).clip(0, GAPS - 1).astype(np.int64)


def held_out(rows: Rows, timed: bool, rng: np.random.Generator) -> ndarray | None:
    """Which cells to validate on: the last few of some rows. None if there would be too few."""
    least, most = VALIDATION_EVENTS[0], min(VALIDATION_EVENTS[1], len(rows.columns) // 10)
    each = np.minimum((rows.lengths + 2) // 5, np.clip(most // max(int(np.count_nonzero(rows.lengths)), 1), 1, 5))
    shuffled = rng.permutation(len(rows))
    each[shuffled[each[shuffled].cumsum() > most]] = 0
    hidden = np.zeros(len(rows.columns), bool)
    hidden[in_order(rows, timed, rng)] = rows.ranks >= rows.spread(rows.lengths - each)
    return hidden if hidden.sum() >= least else None
