"""Basic labels: users' attributes, with numbers and dates put into ranges."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.portraits import FEWEST
from kgrec.text.words import folded

MOST_VALUES = 50  # of one column, the commonest
RANGES = 5
FEW_NUMBERS = 8  # a column with no more than this, such as the year of study, needs no ranges

_NUMBER = re.compile(r"(-?(?:0|[1-9]\d{0,14})(?:\.\d+)?)(?:-\d\d-\d\d.*)?")  # of a date, the year
_CODE_COLUMN = re.compile(r"zip|postal|postcode|phone|(?:^|[\W_])(?:id|code)$", re.IGNORECASE)


@dataclass
class AttributeLabels:
    """Only labels that at least FEWEST people have, which leaves out names, addresses and the like."""

    columns: list[str]
    values: list[str]
    edges: dict[str, list[float]]  # for each column of numbers, where its ranges start, from the second on

    @classmethod
    def fit(cls, users: Sequence[list[str]]) -> AttributeLabels:
        cells: dict[str, Counter[str]] = defaultdict(Counter)
        for line, count in Counter(line for lines in users for line in lines).items():
            for column, value in _pairs(line):
                cells[column][value] += count
        labels = cls([], [], {column: edges for column in cells if (edges := _edges(column, cells[column]))})
        for column, counts in sorted(cells.items()):
            holders: Counter[str] = Counter()
            spelling: dict[str, str] = {}
            for value, count in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0])):
                value = labels._in_range(column, value)
                holders[spelling.setdefault(folded(value), value)] += count
            common = [value for value, count in holders.most_common(MOST_VALUES) if count >= FEWEST]
            if column in labels.edges:
                common = [name for name in _range_names(labels.edges[column]) if name in common]
            labels.columns += [column] * len(common)
            labels.values += common
        return labels

    def rows(self, users: Sequence[list[str]]) -> Rows:
        """Users x labels, all 1."""
        found = {line: self._labels(line) for line in {line for lines in users for line in lines}}
        rows = [{label: 1.0 for line in lines for label in found[line]} for lines in users]
        return Rows.from_dicts(rows, len(self.values))

    @lazy
    def _numbers(self) -> dict[tuple[str, str], int]:
        return {pair: number for number, pair in enumerate(zip(self.columns, map(folded, self.values), strict=True))}

    def _labels(self, line: str) -> list[int]:
        pairs = ((column, folded(self._in_range(column, value))) for column, value in _pairs(line))
        return [self._numbers[pair] for pair in pairs if pair in self._numbers]

    def _in_range(self, column: str, value: str) -> str:
        if column not in self.edges or not (number := _NUMBER.fullmatch(value)):
            return value
        return _range_names(self.edges[column])[bisect_right(self.edges[column], float(number[1]))]


def _pairs(line: str) -> Iterator[tuple[str, str]]:
    column, _, cell = line.partition("=")
    values = {folded(value): value.strip() for value in cell.split("|")}
    return ((column, value) for value in values.values() if value)


def _edges(column: str, counts: Counter[str]) -> list[float]:
    """Round numbers that cut a column into ranges of about equal size. None unless it holds quantities."""
    numbers = {value: float(match[1]) for value in counts if (match := _NUMBER.fullmatch(value))}
    holders = [counts[value] for value in numbers]
    if len(numbers) <= FEW_NUMBERS or sum(holders) < 0.9 * counts.total() or _CODE_COLUMN.search(column):
        return []
    values, ranges = np.repeat(list(numbers.values()), holders), min(RANGES, sum(holders) // (2 * FEWEST))
    low, high = np.quantile(values, [0.1, 0.9])
    step = 5 * 10 ** np.floor(np.log10((high - low or np.ptp(values) or 1) / 25))
    step = np.ceil(step) if (values % 1 == 0).all() else step
    edges = np.unique((np.quantile(values, np.arange(1, ranges) / ranges) / step).round() * step)
    return edges[edges > values.min()].tolist()


def _range_names(edges: list[float]) -> list[str]:
    names = [f"{edge:.12g}" for edge in edges]
    return [f"under {names[0]}", *(f"{a} to under {b}" for a, b in pairwise(names)), f"{names[-1]} or more"]
