"""A sparse matrix as ragged rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from kgrec.arrays import row_kernels
from kgrec.arrays.kernels import scratch
from kgrec.arrays.lazy import lazy

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SPARE_ROOM = 2**16  # cells that a product may reserve without counting how many it can fill

_NO_COLUMNS, _NO_MASK = np.empty(0, np.int32), np.empty(0, bool)


@dataclass
class Rows:
    """Compressed rows, whose cells keep their order: a history's by time, a ranking's by score.

    In a product, a row past the end counts as empty, so items that arrive after training need no padding.
    Products are for values that are not negative.
    """

    starts: ndarray  # int64, one more than there are rows
    columns: ndarray  # int32
    values: ndarray  # float32
    width: int

    @classmethod
    def of(cls, lengths: Any, columns: Any, values: Any, width: int) -> Rows:
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.add.accumulate(lengths, out=starts[1:], dtype=np.int64)
        return cls(starts, np.ascontiguousarray(columns, np.int32), np.ascontiguousarray(values, np.float32), width)

    @classmethod
    def empty(cls, height: int, width: int = 0) -> Rows:
        return cls(np.zeros(height + 1, np.int64), _NO_COLUMNS, np.empty(0, np.float32), width)

    @classmethod
    def one_each(cls, columns: ndarray, width: int) -> Rows:
        return cls(np.arange(len(columns) + 1), columns.astype(np.int32), np.ones(len(columns), np.float32), width)

    @staticmethod
    @lru_cache(maxsize=4)
    def identity(size: int) -> Rows:
        return Rows.one_each(np.arange(size), size)

    @classmethod
    def repeated(cls, count: int, columns: ndarray, width: int) -> Rows:
        """The same columns in each of `count` rows, with the value 1."""
        return _filled(row_kernels.repeated_row, count, count * len(columns), width, np.asarray(columns, np.int32))

    @classmethod
    def first_of(cls, order: ndarray, scores: ndarray, n: int, barred: Rows) -> Rows:
        """For each row of `barred`, the first n other columns in this order, while their scores are positive."""
        n, width = min(n, len(order)), len(scores)
        given = barred.starts, barred.columns, order, scores, n, scratch(width).zeros
        return _filled(row_kernels.first_unbarred, len(barred), len(barred) * n, width, *given)

    @classmethod
    def from_dicts(cls, rows: Sequence[Mapping[int, float]], width: int) -> Rows:
        columns = [column for row in rows for column in row]
        values = [value for row in rows for value in row.values()]
        return cls.of(np.fromiter(map(len, rows), np.int64, len(rows)), columns, values, width)

    @classmethod
    def from_cells(cls, rows: ndarray, columns: ndarray, values: ndarray, height: int, width: int) -> Rows:
        order = np.argsort(rows, kind="stable")
        return cls.of(np.bincount(rows, minlength=height), columns[order], values[order], width)

    @classmethod
    def from_scipy(cls, matrix: Any) -> Rows:
        matrix = matrix.tocsr()
        return cls.of(np.diff(matrix.indptr), matrix.indices, matrix.data, matrix.shape[1])

    @classmethod
    def top_of_dense(cls, matrix: ndarray, n: int) -> Rows:
        """Each row's n greatest positive cells, and any that tie with the last, by column."""
        width = matrix.shape[1]
        least = np.partition(matrix, width - n, axis=1)[:, width - n, None] if n < width else 0
        rows, columns = np.divmod(np.flatnonzero(matrix >= np.maximum(least, 1e-20)), max(width, 1))
        return cls.of(np.bincount(rows, minlength=len(matrix)), columns, matrix[rows, columns], width)

    @classmethod
    def stacked(cls, parts: Sequence[Rows]) -> Rows:
        """One under the other."""
        lengths, columns, values = zip(*((p.lengths, p.columns, p.values) for p in parts), strict=True)
        width = max(part.width for part in parts)
        return cls.of(np.concatenate(lengths), np.concatenate(columns), np.concatenate(values), width)

    @classmethod
    def summed(cls, parts: Sequence[Rows], n: int | None = None) -> Rows:
        """The positive cells of their sum, greatest first; at most n a row."""
        height = len(parts[0])
        picks = np.arange(height * len(parts)).reshape(len(parts), height).T.ravel()
        adder = cls.of(np.full(height, len(parts)), picks, np.ones(len(picks)), len(picks))
        return adder.times(cls.stacked(parts), n)

    @classmethod
    def union(cls, parts: Sequence[Rows]) -> Rows:
        """The cells that any of them has, by column, with the value 1."""
        width = max([part.width for part in parts])
        starts, columns = np.concatenate([p.starts for p in parts]), np.concatenate([p.columns for p in parts])
        met = scratch(width).zeros
        return _filled(row_kernels.union_of_rows, len(parts[0]), len(columns), width, starts, columns, met)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @lazy
    def lengths(self) -> ndarray:
        return self.starts[1:] - self.starts[:-1]

    @property
    def rows(self) -> ndarray:
        """Each cell's row."""
        return self.spread(np.arange(len(self)))

    @property
    def ranks(self) -> ndarray:
        """Each cell's place in its row, from 0."""
        return np.arange(len(self.columns)) - self.spread(self.starts[:-1])

    def spread(self, by_row: ndarray) -> ndarray:
        """Repeat each row's entry for each of its cells."""
        return by_row.repeat(self.lengths, axis=0)

    def span(self, row: int) -> slice:
        starts = self.starts
        return slice(starts.item(row), starts.item(row + 1)) if 0 <= row < len(starts) - 1 else slice(0, 0)

    def row(self, row: int) -> dict[int, float]:
        span = self.span(row)
        return dict(zip(self.columns[span].tolist(), self.values[span].tolist(), strict=False))

    def cell(self, row: int, column: int) -> int:
        """Its position, or -1."""
        span = self.span(row)
        columns = self.columns[span].tolist()
        return span.start + columns.index(column) if column in columns else -1

    def cells_of(self, rows: ndarray) -> tuple[ndarray, ndarray]:
        """The starts that these rows would have alone, and the positions of their cells. One out of range is empty."""
        return row_kernels.cells_of_rows(np.ascontiguousarray(rows, np.int64), self.starts)

    def take(self, rows: ndarray) -> Rows:
        return self.of_cells(*self.cells_of(rows))

    def alone(self, row: int) -> Rows:
        """One row, which shares this matrix's memory."""
        span = self.span(row)
        return Rows(np.array([0, span.stop - span.start]), self.columns[span], self.values[span], self.width)

    def where(self, keep: ndarray) -> Rows:
        """Only the cells for which `keep` is true."""
        cells = keep.nonzero()[0]
        return self.of_cells(cells.searchsorted(self.starts), cells)

    def ends(self, weights: ndarray) -> Rows:
        """The end of each row: its last cell times the first weight, the one before it times the second, and so on."""
        return _filled(row_kernels.ends_of_rows, len(self), len(self.columns), self.width, *self.parts, weights)

    def of_cells(self, starts: ndarray, cells: ndarray) -> Rows:
        return Rows(starts, self.columns[cells], self.values[cells], self.width)

    def with_values(self, values: ndarray) -> Rows:
        return Rows(self.starts, self.columns, np.ascontiguousarray(values, np.float32), self.width)

    def with_rows(self, rows: ndarray, replacements: Rows, height: int) -> Rows:
        """A copy of this height in which these rows are the replacements."""
        picks = np.arange(height)
        picks[len(self) :] = -1
        picks[rows] = len(self) + np.arange(len(rows))
        return Rows.stacked([self, replacements]).take(picks)

    def reduce(self, function: np.ufunc, values: ndarray | None = None) -> ndarray:
        """Reduce each row's values, or another array with an entry for each cell. An empty row gives 0."""
        values = self.values if values is None else values
        if np.count_nonzero(self.lengths) == len(self):
            return function.reduceat(values, self.starts[:-1])
        filled = self.lengths > 0
        result = np.zeros((len(self), *values.shape[1:]), values.dtype)
        result[filled] = function.reduceat(values, self.starts[:-1][filled])
        return result

    def unit(self) -> Rows:
        """Each row at length 1."""
        return self._divided(np.sqrt(self.reduce(np.add, self.values**2)))

    def scaled(self) -> Rows:
        """Each row with 1 as its greatest value."""
        return self._divided(self.reduce(np.maximum))

    def shares(self) -> Rows:
        """Each row with 1 as its sum."""
        return self._divided(self.reduce(np.add))

    def rescale(self, like: Rows) -> None:
        """Give each row the sum that it has there."""
        row_kernels.rescale_rows(self.starts, self.values, like.starts, like.values)

    def column_counts(self) -> ndarray:
        return np.bincount(self.columns, minlength=self.width)

    def transposed(self) -> Rows:
        turned = Rows.of(self.column_counts(), np.empty_like(self.columns), np.empty_like(self.values), len(self))
        row_kernels.transpose(
            self.columns, self.starts, self.values, turned.starts.copy(), turned.columns, turned.values
        )
        return turned

    def to_scipy(self) -> csr_array:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), shape=(len(self), self.width), copy=True)

    def times(
        self, other: Rows, n: int | None = None, barred: Rows | None = None, allowed: ndarray | None = None
    ) -> Rows:
        """The positive cells of `self @ other`, greatest first: at most n a row, none barred, all allowed."""
        n = other.width if n is None else min(n, other.width)
        room = (len(self.starts) - 1) * n
        if room > SPARE_ROOM:
            middles = self.columns[self.columns < len(other)]
            room = min(room, int((other.starts[middles + 1] - other.starts[middles]).sum()))
        barred = _NOTHING if barred is None else barred
        sums, used, floats, bits, bands, _ = scratch(other.width)
        return _filled(
            row_kernels.top_of_product, len(self.starts) - 1, room, other.width,
            self.starts, self.columns, self.values, other.starts, other.columns, other.values,
            barred.starts, barred.columns, _NO_MASK if allowed is None else allowed, n, sums, used, floats, bits, bands,
        )  # fmt: skip

    def top(self, n: int, barred: Rows | None = None, allowed: ndarray | None = None) -> Rows:
        return Rows.identity(len(self)).times(self, n, barred, allowed)

    def times_at(self, other: Rows, cells: Rows) -> ndarray:
        """The values of `self @ other` at these cells."""
        values = np.empty(len(cells.columns), np.float32)
        row_kernels.cells_of_product(
            self.starts, self.columns, self.values, other.starts, other.columns, other.values,
            cells.starts, cells.columns, scratch(other.width).soiled, values,
        )  # fmt: skip
        return values

    def dots_at(self, other: Rows, cells: Rows) -> ndarray:
        """The values of `self @ other.T` at these cells."""
        values = np.empty(len(cells.columns), np.float32)
        sums = scratch(max(self.width, other.width)).zeros
        row_kernels.cells_of_dots(*self.parts, *other.parts, cells.starts, cells.columns, sums, values)
        return values

    def shared(self, other: Rows, pairs: ndarray) -> list[list[int]]:
        """For pairs of rows, the two columns that add most to their dot product: [cell here, cell there] * 2, or -1."""
        found = np.empty((len(pairs), 4), np.int64)
        places = scratch(max(self.width, other.width)).zeros
        row_kernels.shared_cells(pairs, *self.parts, *other.parts, places, found)
        return found.tolist()

    def dense_times(self, matrix: ndarray) -> ndarray:
        """`self @ matrix`."""
        product = np.zeros((len(self), matrix.shape[1]), np.float32)
        row_kernels.dense_product(*self.parts, matrix, product)
        return product

    def dense_dots(self, left: ndarray, right: ndarray) -> ndarray:
        """The values of `left @ right.T` at this matrix's cells."""
        values = np.zeros(len(self.columns), np.float32)
        row_kernels.dense_dots(self.starts, self.columns, left, right, values)
        return values

    def at(self, cells: Rows) -> ndarray:
        return Rows.identity(len(self)).times_at(self, cells)

    @property
    def parts(self) -> tuple[ndarray, ndarray, ndarray]:
        return self.starts, self.columns, self.values

    def _divided(self, by_row: ndarray) -> Rows:
        return self.with_values(self.values / self.spread(np.where(by_row > 0, by_row, 1)))


_NOTHING = Rows(np.empty(0, np.int64), _NO_COLUMNS, np.empty(0, np.float32), 0)  # bars nothing, in any number of rows


def _filled(fill: Callable[..., int], height: int, room: int, width: int, *given: Any) -> Rows:
    """The matrix that a kernel writes into its last three arguments. It returns the number of cells."""
    starts, columns, values = np.zeros(height + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.float32)
    count = fill(*given, starts, columns, values)
    if count < room:
        columns, values = columns[:count], values[:count]
    return Rows(starts, columns, values, width)


def blocks(count: int, size: int) -> Iterable[ndarray]:
    """Row numbers in runs of `size`; one empty run if there are none."""
    return [np.arange(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
