"""Attribute shares, without any that describes fewer than FEWEST people, or gives such a one by subtraction."""

import numpy as np
from numpy import ndarray

from kgrec.portraits import FEWEST
from kgrec.portraits.attributes import AttributeLabels
from kgrec.portraits.results import AttributeShare

MOST_SHOWN = 8  # values of one column


def may_show(counts: ndarray, size: int) -> ndarray:
    """To say that 9 of 10 are students is to say that one is not."""
    return (counts >= FEWEST) & ~_too_few(size - counts)


def shown_values(counts: ndarray, size: int) -> ndarray:
    """Of one column in one portrait. The smallest go too, until those left over are enough to hide among."""
    order = np.argsort(-counts, kind="stable")
    order = order[may_show(counts[order], size)][:MOST_SHOWN]
    while len(order) and _too_few(size - counts[order].sum()):
        order = order[:-1]
    return np.isin(np.arange(len(counts)), order)


def attribute_shares(labels: AttributeLabels, counts: ndarray, sizes: ndarray) -> list[dict[str, list[AttributeShare]]]:
    """From portraits x labels: how many members have it."""
    shares, overall = counts / sizes[:, None], counts.sum(axis=0) / sizes.sum()
    errors = np.sqrt(overall * (1 - overall) * (1 / sizes[:, None] - 1 / sizes.sum()))
    notable = shares > np.maximum(overall + 3 * errors, np.minimum(1.25 * overall, overall + 0.1))
    tables: list[dict[str, list[AttributeShare]]] = [{} for _ in sizes]
    for column in dict.fromkeys(labels.columns):
        values = np.flatnonzero([column == other for other in labels.columns])
        shown = np.array([shown_values(row, size) for row, size in zip(counts[:, values], sizes, strict=True)])
        totalled = np.logical_and.reduce(shown)  # a total, less the shares that are shown, would give the hidden ones
        for portrait, table in enumerate(tables):
            table[column] = [
                AttributeShare(
                    labels.values[value],
                    round(float(shares[portrait, value]), 4),
                    round(float(overall[value]), 4) if has_total else None,
                    bool(notable[portrait, value]),
                )
                for value, has_total in zip(values[shown[portrait]], totalled[shown[portrait]], strict=True)
            ]
    return tables


def _too_few(people: ndarray) -> ndarray:
    return (people > 0) & (people < FEWEST)
