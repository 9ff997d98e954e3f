import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from kgrec.arrays.rows import Rows
from kgrec.data import likeness
from kgrec.data.likeness import Features


def sparse(matrix):
    return Rows.from_scipy(csr_array(matrix))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**16), st.integers(0, 4), st.integers(0, 3))
def test_a_few_changed_and_new_rows_give_the_postings_and_neighbours_of_the_whole(seed, new_rows, new_features):
    rng = np.random.default_rng(seed)
    before, after = (rng.random((12, 9)) * (rng.random((12, 9)) < 0.3) for _ in range(2))
    height, width = 8 + new_rows, 6 + new_features
    changed = rng.permutation(np.append(np.flatnonzero(rng.random(8) < 0.3), np.arange(8, height)))
    before[:, 6:] = 0
    whole = np.where(np.isin(np.arange(12), changed)[:, None], after, before)[:height, :width]

    old = Features.of(sparse(before[:8, :6]))
    new = old.with_rows(changed, sparse(whole[changed]), height)
    nearest = new.nearest(old.nearest(Rows.empty(0), np.arange(8), 12), changed, 12)

    np.testing.assert_allclose(new.postings.to_scipy().toarray(), whole.T, rtol=1e-5)
    np.testing.assert_allclose(nearest.to_scipy().toarray(), whole @ whole.T * (1 - np.eye(height)), rtol=1e-5)


def test_a_new_row_takes_the_weakest_place_in_a_full_list(monkeypatch):
    monkeypatch.setattr(likeness, "POSTINGS", 2)
    old = Features.of(sparse([[3.0, 0], [1, 5], [2, 0]]))
    new = old.with_rows(np.array([3]), sparse([[2.5, 0]]), 4)
    assert [new.postings.row(feature) for feature in (0, 1)] == [{0: 3, 3: 2.5}, {1: 5}]
