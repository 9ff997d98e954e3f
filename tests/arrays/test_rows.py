"""Sparse rows against dense NumPy, compiled and not."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from kgrec.arrays import files, kernels
from kgrec.arrays.parallel import small_product
from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings, digest

seeded = settings(derandomize=True, deadline=None, max_examples=60)
sizes = st.integers(1, 12)


def matrix(rng, height, width):
    return rng.integers(0, 4, (height, width)) * (rng.random((height, width)) < 0.6)  # small numbers, so many ties


def rows(dense):
    return Rows.from_scipy(csr_array(dense))


@pytest.mark.parametrize("compiled", [True, False])
@seeded
@given(st.integers(0, 10**6), sizes, sizes, sizes, sizes)
def test_products(compiled, seed, height, middle, width, n):
    rng = np.random.default_rng(seed)
    a, b, barred = matrix(rng, height, middle), matrix(rng, middle, width), matrix(rng, height, width)
    allowed, cells = rng.random(width) < 0.8, rows(barred)
    with nullcontext() if compiled else kernels.sparing_compilation(60):
        top = rows(a).times(rows(b), n, cells, allowed)
        whole, at, dots = rows(a).times(rows(b)), rows(a).times_at(rows(b), cells), rows(a).dots_at(rows(b.T), cells)
    for row, scores in enumerate((a @ b) * (barred == 0) * allowed):
        best = sorted(np.flatnonzero(scores), key=lambda column: (-scores[column], column))[:n]
        assert list(top.row(row).items()) == [(column, scores[column]) for column in best]
    assert (whole.to_scipy().toarray() == a @ b).all()
    assert at.tolist() == dots.tolist() == (a @ b)[cells.rows, cells.columns].tolist()


@seeded
@given(st.integers(0, 10**6), st.integers(1, 200))
def test_the_top_of_values_of_every_size_and_sign(seed, n):
    rng = np.random.default_rng(seed)
    values = (rng.choice([-1, 0, 1, 1], 300) * 10 ** rng.uniform(-30, 30, 300)).astype(np.float32)
    top = Rows.of([300], np.arange(300), values, 300).top(n)
    best = [column for column in np.argsort(-values)[:n] if values[column] > 0]
    assert (top.columns.tolist(), top.values.tolist()) == (best, values[best].tolist())


@pytest.mark.parametrize("compiled", [True, False])
@seeded
@given(st.integers(0, 10**6), sizes, sizes)
def test_what_rows_share_and_their_ends(compiled, seed, height, width):
    rng = np.random.default_rng(seed)
    a, b, pairs = matrix(rng, height, width), matrix(rng, height, width), rng.integers(height, size=(6, 2))
    left, right, weights = rows(a), rows(b), np.array([1, 0.5], np.float32)
    with nullcontext() if compiled else kernels.sparing_compilation(60):
        shared, ends, union = left.shared(right, pairs), left.ends(weights), Rows.union([left, right])
    for (i, j), cells in zip(pairs, shared, strict=True):
        best = sorted(np.flatnonzero(a[i] * b[j]), key=lambda column: (-a[i, column] * b[j, column], column))[:2]
        assert [left.columns[cell] for cell in cells[::2] if cell >= 0] == best
        assert [right.columns[cell] for cell in cells[1::2] if cell >= 0] == best
    for row in range(height):
        last = np.flatnonzero(a[row])[::-1][:2]
        assert ends.row(row) == dict(zip(last, a[row, last] * weights[: len(last)], strict=True))
        assert list(union.row(row)) == np.flatnonzero(a[row] + b[row]).tolist()


@pytest.mark.parametrize("compiled", [True, False])
@seeded
@given(st.integers(0, 10**6), sizes, sizes, sizes)
def test_one_ranking_for_all_and_one_row_for_all(compiled, seed, height, width, n):
    rng = np.random.default_rng(seed)
    scores, barred = matrix(rng, 1, width)[0].astype(np.float32), matrix(rng, height, 2 * width)
    order = np.argsort(-scores, kind="stable").astype(np.int32)
    with nullcontext() if compiled else kernels.sparing_compilation(60):
        first, repeated = Rows.first_of(order, scores, n, rows(barred)), Rows.repeated(height, order, width)
    for row in range(height):
        free = [(column, scores[column]) for column in order if scores[column] and not barred[row, column]]
        assert list(first.row(row).items()) == free[:n]
        assert list(repeated.row(row).items()) == [(column, 1) for column in order]


@seeded
@given(st.integers(0, 10**6), st.integers(1, 40))
def test_the_top_of_a_wide_product(seed, n):
    """Wide enough for the level that cells must pass to rise several times."""
    rng = np.random.default_rng(seed)
    a, b = matrix(rng, 3, 30), matrix(rng, 30, 2000) * (rng.random((30, 2000)) < 0.1) * rng.integers(1, 50, 2000)
    top = rows(a).times(rows(b), n)
    assert top.columns.tolist() == np.argsort(-(a @ b), kind="stable")[:, :n].ravel().tolist()


@seeded
@given(st.integers(0, 3000))
def test_a_product_in_small_blocks_is_the_product(height):
    rng = np.random.default_rng(height)
    left, right = rng.random((height, 64), np.float32), rng.random((64, 48), np.float32)
    np.testing.assert_allclose(small_product(left, right), left @ right, rtol=1e-5)


@seeded
@given(st.integers(0, 10**6), sizes, sizes)
def test_rearranging(seed, height, width):
    rng = np.random.default_rng(seed)
    a, b, dense = matrix(rng, height, width), matrix(rng, height, width), rng.random((width, 3), np.float32)
    picks = rng.integers(-1, height + 1, 5)

    def same(sparse, expected):
        return np.array_equal(sparse.to_scipy().toarray(), expected)

    assert same(rows(a).take(picks), np.vstack([a, np.zeros(width)])[picks])
    assert same(rows(a).alone(picks[0]), np.vstack([a, np.zeros(width)])[picks[:1]])
    assert same(rows(a).transposed(), a.T)
    assert same(Rows.summed([rows(a), rows(b)]), a + b)
    assert same(Rows.union([rows(a), rows(b)]), a + b > 0)
    assert same(rows(a).with_rows(np.array([height]), rows(b[:1]), height + 1), np.vstack([a, b[:1]]))
    assert rows(a).dense_times(dense) == pytest.approx(a @ dense, abs=1e-5)
    rescaled = rows(a)
    rescaled.rescale(rows(b))
    assert rescaled.to_scipy().toarray() == pytest.approx(a * (b.sum(1) / a.sum(1).clip(1))[:, None])


@seeded
@given(st.lists(st.text(), unique=True), st.lists(st.text()))
def test_id_maps(first, more):
    ids = IdMap.of(first).extended(more)
    assert list(ids) == first + sorted(set(more) - set(first))
    assert ids.lookup(ids).tolist() == list(range(len(ids)))


def test_an_id_that_is_struck_out_comes_back_with_a_new_number():
    ids = IdMap.of(["a", "b"]).extended(["c"])
    struck = ids.without(ids.with_digest(digest("a")) + ids.with_digest(digest("c")))
    assert struck.lookup("abc").tolist() == [-1, 1, -1]
    assert struck.extended("ac").lookup("abc").tolist() == [3, 1, 4]


def test_files_hold_a_shared_array_once_and_refuse_objects(tmp_path):
    strings = Strings.of(["é", ""]).updated({2: "x"})
    loaded = files.load(files.save({"a": strings, "b": [strings.text]}, tmp_path), tmp_path, lambda name: Strings)
    assert [loaded["a"][at] for at in range(3)] == ["é", "", "x"]
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(ValueError, match="pickle"):
        files.save(np.array([object()]), tmp_path)
