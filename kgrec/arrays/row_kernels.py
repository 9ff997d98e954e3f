"""The inner loops of `Rows`."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import BAND, kernel

NOT_NEGATIVE = 2**31 - 1  # a column masked with this needs no check for counting from the end
LEAST = np.finfo(np.float32).tiny  # that counts as positive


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
    last = len(floats) - 1  # turns bits into a float
    for row in range(len(a_starts) - 1):
        for i in range(a_starts[row], a_starts[row + 1]):
            middle, weight = a_columns[i], a_values[i]
            if middle < len(b_starts) - 1:
                for j in range(max(b_starts[middle], 0), b_starts[middle + 1]):
                    sums[b_columns[j] & NOT_NEGATIVE] += weight * b_values[j]
        if len(barred_starts):
            for i in range(barred_starts[row], barred_starts[row + 1]):
                sums[min(barred[i], len(sums) - 1)] = 0

        # Going the same way again collects the sums, and clears them. Few are kept: they have to pass a level, which
        # rises as a histogram shows that n are above it. Its bands are leading bits, by which positive floats sort.
        level, least, kept, counted, highest = LEAST, 0, 0, 0, 0
        for i in range(a_starts[row], a_starts[row + 1]):
            middle = a_columns[i]
            if middle < len(b_starts) - 1:
                for j in range(max(b_starts[middle], 0), b_starts[middle + 1]):
                    column = b_columns[j] & NOT_NEGATIVE
                    value, sums[column] = sums[column], 0
                    if value >= level and (len(allowed) == 0 or allowed[column]):
                        used[kept], floats[kept] = column, value
                        kept += 1
            if kept > n and (kept > counted + n or i + 1 == a_starts[row + 1]):
                for at in range(counted, kept):
                    bands[bits[at] >> BAND] += 1
                    highest = max(highest, bits[at] >> BAND)
                band, passing, counted = highest, bands[highest], kept
                while passing < n:
                    band -= 1
                    passing += bands[band]
                least = bits[last] = band << BAND
                level = max(floats[last], LEAST)
        for band in range(highest + 1):
            bands[band] = 0

        # A key sorts by value, the greatest first, and then by column.
        keys, size = np.empty(kept, np.int64), 0
        for i in range(kept):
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
            middle, weight = a_columns[i], a_values[i]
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
            total = np.float32(0)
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
            places[a_columns[i]] = i - a_starts[a] + 1
        first = second = (-1.0, 0)
        for j in range(b_starts[b], b_starts[b + 1]):
            if places[b_columns[j]]:
                i = a_starts[a] + int(places[b_columns[j]]) - 1
                strength = (float(a_values[i]) * float(b_values[j]), -int(b_columns[j]))
                if strength > first:
                    first, second, found[pair, 2], found[pair, 3] = strength, first, found[pair, 0], found[pair, 1]
                    found[pair, 0], found[pair, 1] = i, j
                elif strength > second:
                    second, found[pair, 2], found[pair, 3] = strength, i, j
        for i in range(a_starts[a], a_starts[a + 1]):
            places[a_columns[i]] = 0


@kernel
def first_unbarred(
    barred_starts: ndarray, barred: ndarray, order: ndarray, scores: ndarray, n: int, met: ndarray,
    starts: ndarray, columns: ndarray, values: ndarray,
) -> int:
    """For each row, the first n columns in this order that have a positive score and are not barred."""
    count = 0
    for row in range(len(starts) - 1):
        for i in range(barred_starts[row], barred_starts[row + 1]):
            met[min(barred[i], len(met) - 1)] = 1
        for column in order:
            if count == starts[row] + n or scores[column] <= 0:
                break
            columns[count], values[count] = column, scores[column]
            count += met[column] == 0
        for i in range(barred_starts[row], barred_starts[row + 1]):
            met[min(barred[i], len(met) - 1)] = 0
        starts[row + 1] = count
    return count


@kernel
def ends_of_rows(
    starts: ndarray, columns: ndarray, values: ndarray, weights: ndarray,
    taken: ndarray, kept: ndarray, weighted: ndarray,
) -> int:
    for row in range(len(starts) - 1):
        taken[row + 1] = taken[row] + min(starts[row + 1] - starts[row], len(weights))
        for back in range(taken[row + 1] - taken[row]):
            source, target = starts[row + 1] - 1 - back, taken[row + 1] - 1 - back
            kept[target], weighted[target] = columns[source], values[source] * weights[back]
    return taken[len(taken) - 1]


@kernel
def union_of_rows(
    starts: ndarray, columns: ndarray, met: ndarray, taken: ndarray, kept: ndarray, ones: ndarray
) -> int:
    """`starts` and `columns` are those of several matrices of one height, end to end."""
    height, found = len(taken) - 1, np.empty(len(columns), np.int32)
    for row in range(height):
        count = offset = 0
        for part in range(0, len(starts), height + 1):
            for i in range(offset + starts[part + row], offset + starts[part + row + 1]):
                found[count] = columns[i]
                count += met[columns[i]] == 0
                met[columns[i]] = 1
            offset += starts[part + height]
        found[:count].sort()
        taken[row + 1] = taken[row] + count
        for i in range(count):
            kept[taken[row] + i], ones[taken[row] + i], met[found[i]] = found[i], 1, 0
    return taken[height]
# fmt: on


@kernel
def repeated_row(row: ndarray, starts: ndarray, columns: ndarray, ones: ndarray) -> int:
    for at in range(len(starts) - 1):
        starts[at + 1] = starts[at] + len(row)
        for i in range(len(row)):
            columns[starts[at] + i], ones[starts[at] + i] = row[i], 1
    return len(columns)


@kernel
def rescale_rows(starts: ndarray, values: ndarray, like_starts: ndarray, like_values: ndarray) -> None:
    for row in range(len(starts) - 1):
        total, wanted = 1e-20, 0.0
        for i in range(starts[row], starts[row + 1]):
            total += values[i]
        for i in range(like_starts[row], like_starts[row + 1]):
            wanted += like_values[i]
        for i in range(starts[row], starts[row + 1]):
            values[i] *= wanted / total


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
