"""The inner loops of scoring.

Each is plain Python that Numba compiles on first use. Loading Numba takes longer than one small query takes
uncompiled, so a process that answers once can do without. The results agree to float32's precision.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

LOADING_SECONDS = 0.5  # about what Numba takes to load compiled code
MAX_INTERPRETED_ROWS = 2000
BAND = 20  # floats that differ only in these last bits, by an eighth at most, share a band of a histogram
NOT_NEGATIVE = 2**31 - 1  # a column masked with this needs no check for counting from the end

_interpret_until = 0.0
_scratch = threading.local()


@contextmanager
def sparing_compilation(seconds: float = LOADING_SECONDS) -> Iterator[None]:
    """Run small calls uncompiled, until that has taken as long as loading the compiled code would have."""
    global _interpret_until
    _interpret_until = time.monotonic() + seconds
    try:
        yield
    finally:
        _interpret_until = 0.0


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = None

    @wraps(function)
    def call(*arrays: Any) -> Any:
        nonlocal compiled
        if _interpret_until and time.monotonic() < _interpret_until and len(arrays[0]) < MAX_INTERPRETED_ROWS:
            # A memoryview gives Python numbers, several times faster than an array does.
            return function(*(a.data if isinstance(a, ndarray) else a for a in arrays))
        if compiled is None:
            import numba

            # Letting a dense sum change its order is what allows vector instructions.
            reordering = {"reassoc", "contract"} if function.__name__.startswith("dense") else False
            compiled = numba.njit(function, cache=True, nogil=True, fastmath=reordering, error_model="numpy")
        return compiled(*arrays)

    return call


class Scratch(NamedTuple):
    zeros: ndarray  # an accumulator, which kernels leave all zero
    used: ndarray  # room to list its cells in use
    floats: ndarray  # and their values,
    bits: ndarray  # which these are the bits of
    bands: ndarray  # a histogram of those, left all zero
    soiled: ndarray  # an accumulator that holds anything


def scratch(width: int) -> Scratch:
    """This thread's. Reusing it keeps a query's cost independent of the size of the catalogue."""
    arrays = getattr(_scratch, "arrays", None)
    if arrays is None or len(arrays.zeros) <= width:
        size = 2 * width + 1
        used, floats, bands = np.empty(size, np.int32), np.empty(size, np.float32), np.zeros(2**31 >> BAND, np.int32)
        arrays = _scratch.arrays = Scratch(np.zeros(size), used, floats, floats.view(np.int32), bands, np.zeros(size))
    return arrays


# fmt: off
@kernel
def top_of_product(
    a_starts: ndarray, a_columns: ndarray, a_values: ndarray,
    b_starts: ndarray, b_columns: ndarray, b_values: ndarray,
    barred_starts: ndarray, barred: ndarray, allowed: ndarray, n: int,
    sums: ndarray, used: ndarray, floats: ndarray, bits: ndarray, bands: ndarray,
    starts: ndarray, columns: ndarray, values: ndarray,
) -> int:
    """Each row's n greatest positive cells of a @ b, greatest first, and the lower column first in a tie."""
    for row in range(len(a_starts) - 1):
        count = 0
        for i in range(a_starts[row], a_starts[row + 1]):
            middle, weight = a_columns[i], float(a_values[i])
            if middle < len(b_starts) - 1:
                for j in range(max(b_starts[middle], 0), b_starts[middle + 1]):
                    column = b_columns[j] & NOT_NEGATIVE
                    used[count] = column
                    count += sums[column] == 0
                    sums[column] += weight * b_values[j] + 1e-300  # never zero again, so listed once
        if len(barred_starts):
            for i in range(barred_starts[row], barred_starts[row + 1]):
                if barred[i] < len(sums):
                    sums[barred[i]] = 0

        # Positive floats sort as their bits do. A histogram of the leading bits finds a level that about n cells pass.
        for i in range(count):
            column = used[i]
            floats[i] = sums[column] if sums[column] > 0 and (len(allowed) == 0 or allowed[column]) else 0.0
            sums[column] = 0
        least, passing = 1, count
        if count > 2 * n:
            band, passing = 0, 0
            for i in range(count):
                bands[bits[i] >> BAND] += 1
                band = max(band, bits[i] >> BAND)
            highest = band
            while passing < n:
                passing, band = passing + bands[band], band - 1
            least = max((band + 1) << BAND, 1)
            for band in range(highest + 1):
                bands[band] = 0
        # A key sorts by value, the greatest first, and then by column.
        keys, size = np.empty(passing, np.int64), 0
        for i in range(count):
            if bits[i] >= least:
                keys[size] = (-int(bits[i]) << 32) + used[i]
                size += 1
        keys[:size].sort()
        starts[row + 1] = starts[row] + min(size, n)
        for i in range(min(size, n)):
            key = int(keys[i])
            bits[i] = -(key >> 32)
            columns[starts[row] + i], values[starts[row] + i] = key & NOT_NEGATIVE, floats[i]
    return starts[len(starts) - 1]


@kernel
def cells_of_product(
    a_starts: ndarray, a_columns: ndarray, a_values: ndarray,
    b_starts: ndarray, b_columns: ndarray, b_values: ndarray,
    starts: ndarray, columns: ndarray, sums: ndarray, values: ndarray,
) -> None:
    """The given cells of a @ b. Only their sums start from zero, so the others need no clearing."""
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            sums[min(columns[i], len(sums) - 1)] = 0  # the last place is past any column of b
        for i in range(a_starts[row], a_starts[row + 1]):
            middle, weight = a_columns[i], float(a_values[i])
            if middle < len(b_starts) - 1:
                for j in range(max(b_starts[middle], 0), b_starts[middle + 1]):
                    sums[b_columns[j] & NOT_NEGATIVE] += weight * b_values[j]
        for i in range(starts[row], starts[row + 1]):
            values[i] = sums[min(columns[i], len(sums) - 1)]


@kernel
def cells_of_dots(
    a_starts: ndarray, a_columns: ndarray, a_values: ndarray,
    b_starts: ndarray, b_columns: ndarray, b_values: ndarray,
    starts: ndarray, columns: ndarray, sums: ndarray, values: ndarray,
) -> None:
    """The given cells of a @ b.T."""
    for row in range(len(starts) - 1):
        for i in range(a_starts[row], a_starts[row + 1]):
            sums[a_columns[i]] += a_values[i]
        for i in range(starts[row], starts[row + 1]):
            total = 0.0
            if columns[i] < len(b_starts) - 1:
                for j in range(b_starts[columns[i]], b_starts[columns[i] + 1]):
                    total += sums[b_columns[j] & NOT_NEGATIVE] * b_values[j]
            values[i] = total
        for i in range(a_starts[row], a_starts[row + 1]):
            sums[a_columns[i]] = 0


@kernel
def shared_cells(
    pairs: ndarray,
    a_starts: ndarray, a_columns: ndarray, a_values: ndarray,
    b_starts: ndarray, b_columns: ndarray, b_values: ndarray,
    places: ndarray, found: ndarray,
) -> None:
    """For each pair of rows, the two columns with the greatest products: their cells in a and in b, or -1."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        found[pair, 0] = found[pair, 1] = found[pair, 2] = found[pair, 3] = -1
        if a >= len(a_starts) - 1 or b >= len(b_starts) - 1:
            continue
        for i in range(a_starts[a], a_starts[a + 1]):
            places[a_columns[i]] = i + 1
        first = second = (-1.0, 0)
        for j in range(b_starts[b], b_starts[b + 1]):
            i = int(places[b_columns[j]]) - 1
            if i >= 0:
                strength = (float(a_values[i]) * float(b_values[j]), -int(b_columns[j]))
                if strength > first:
                    first, second, found[pair, 2], found[pair, 3] = strength, first, found[pair, 0], found[pair, 1]
                    found[pair, 0], found[pair, 1] = i, j
                elif strength > second:
                    second, found[pair, 2], found[pair, 3] = strength, i, j
        for i in range(a_starts[a], a_starts[a + 1]):
            places[a_columns[i]] = 0
# fmt: on


@kernel
def ends_of_rows(starts: ndarray, columns: ndarray, values: ndarray, weights: ndarray) -> tuple[ndarray, ...]:
    taken = np.zeros(len(starts), np.int64)
    for row in range(len(starts) - 1):
        taken[row + 1] = taken[row] + min(starts[row + 1] - starts[row], len(weights))
    kept, weighted = np.empty(taken[-1], np.int32), np.empty(taken[-1], np.float32)
    for row in range(len(starts) - 1):
        for back in range(taken[row + 1] - taken[row]):
            source, target = starts[row + 1] - 1 - back, taken[row + 1] - 1 - back
            kept[target], weighted[target] = columns[source], values[source] * weights[back]
    return taken, kept, weighted


@kernel
def union_of_rows(starts: ndarray, columns: ndarray, height: int, met: ndarray) -> tuple[ndarray, ndarray]:
    """`starts` and `columns` are those of several matrices of this height, end to end."""
    taken, kept = np.zeros(height + 1, np.int64), np.empty(len(columns), np.int32)
    offsets = np.zeros(len(starts) // (height + 1) + 1, np.int64)
    for part in range(len(offsets) - 1):
        offsets[part + 1] = offsets[part] + starts[part * (height + 1) + height]
    for row in range(height):
        count = taken[row]
        for part in range(len(offsets) - 1):
            at = part * (height + 1) + row
            for i in range(offsets[part] + starts[at], offsets[part] + starts[at + 1]):
                kept[count] = columns[i]
                count += met[columns[i]] == 0
                met[columns[i]] = 1
        taken[row + 1] = count
        kept[taken[row] : count].sort()
        for i in range(taken[row], count):
            met[kept[i]] = 0
    return taken, kept[: taken[-1]]


@kernel
def cells_of_rows(rows: ndarray, starts: ndarray) -> tuple[ndarray, ndarray]:
    taken = np.zeros(len(rows) + 1, np.int64)
    for i, row in enumerate(rows):
        taken[i + 1] = taken[i] + (starts[row + 1] - starts[row] if 0 <= row < len(starts) - 1 else 0)
    cells = np.empty(taken[-1], np.int64)
    for i, row in enumerate(rows):
        for step in range(taken[i + 1] - taken[i]):
            cells[taken[i] + step] = starts[row] + step
    return taken, cells


@kernel
def transpose(columns: ndarray, starts: ndarray, values: ndarray, free: ndarray, rows: ndarray, moved: ndarray) -> None:
    """`free` holds each column's next free cell."""
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            cell = free[columns[i]]
            rows[cell], moved[cell] = row, values[i]
            free[columns[i]] = cell + 1


@kernel
def dense_product(starts: ndarray, columns: ndarray, values: ndarray, matrix: ndarray, product: ndarray) -> None:
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            column, value = columns[i], values[i]
            if column < len(matrix):
                for j in range(matrix.shape[1]):
                    product[row, j] += value * matrix[column, j]


@kernel
def dense_dots(starts: ndarray, columns: ndarray, left: ndarray, right: ndarray, values: ndarray) -> None:
    for row in range(len(starts) - 1):
        for i in range(starts[row], starts[row + 1]):
            column, total = columns[i], values[i]
            if column < len(right):
                for j in range(right.shape[1]):
                    total += left[row, j] * right[column, j]
                values[i] = total
