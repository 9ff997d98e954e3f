"""95% confidence intervals, for the chance in which users were tested."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import sqrt

import numpy as np
from numpy import ndarray
from scipy.special import stdtrit

from kgrec.evaluation.results import Estimate

Z = 1.959963984540054


def mean(values: ndarray) -> Estimate:
    """Of values from 0 to 1."""
    return _share(float(values.mean()), float(values.var()) / len(values), len(values))


def coverage(lists: Sequence[Collection[str]], items: int) -> Estimate:
    """The share of the items that some list holds. Its variance is the jackknife's, which errs on the wide side.

    A bootstrap would not do: a resample repeats users, and so always covers less.
    """
    counts = Counter(item for listed in lists for item in listed)
    lost = np.array([sum(counts[item] == 1 for item in listed) for listed in lists]) / max(items, 1)
    return _share(len(counts) / max(items, 1), (len(lists) - 1) * float(lost.var()), max(items, 1))


def difference(ours: ndarray, theirs: ndarray) -> Estimate:
    """Student's paired interval. It can show a gap where the two models' own intervals overlap."""
    gaps, count = ours - theirs, len(ours)
    gap = float(gaps.mean())
    margin = float(stdtrit(count - 1, 0.975) * gaps.std(ddof=1)) / sqrt(count) if count > 1 else 2
    return Estimate(gap, max(gap - margin, -1.0), min(gap + margin, 1.0))


def _share(share: float, variance: float, count: int) -> Estimate:
    """Wilson's interval, at the number of yes-or-no trials that has this variance. No hits still leave some doubt."""
    spread = share * (1 - share)
    widening = Z**2 / (spread / variance if spread > 0 and variance > 1e-20 else count)
    middle, margin = share + widening / 2, sqrt(widening * spread + widening**2 / 4)
    low, high = (middle - margin) / (1 + widening), (middle + margin) / (1 + widening)
    return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))
