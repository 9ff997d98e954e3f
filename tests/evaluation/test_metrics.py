import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from kgrec.arrays.rows import Rows
from kgrec.data.metrics import METRICS, hits
from kgrec.evaluation import intervals

ITEMS = st.integers(0, 14)


def measured(ranked, relevant, k):
    rankings, wanted = (Rows.from_dicts([dict.fromkeys(row, 1.0) for row in rows], 15) for rows in (ranked, relevant))
    found = hits(rankings, wanted, k)
    return {name: metric(found, wanted.lengths) for name, metric in METRICS.items()}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.lists(ITEMS, unique=True, min_size=1), st.sets(ITEMS, min_size=1)), min_size=1, max_size=4),
    st.integers(1, 12),
)
def test_metrics_match_trec_eval(trec_eval, users, k):
    ranked, relevant = zip(*users, strict=True)
    scores = {str(u): {str(item): -float(rank) for rank, item in enumerate(row)} for u, row in enumerate(ranked)}
    expected = trec_eval(scores, {str(u): list(map(str, row)) for u, row in enumerate(relevant)}, k)
    assert measured(ranked, relevant, k) == {name: pytest.approx(values) for name, values in expected.items()}


def test_three_relevant_items_ranked_first_have_ndcg_1_at_2():
    assert measured([[0, 1, 2]], [{0, 1, 2}], 2)["ndcg"] == pytest.approx([1])


def test_an_empty_list_scores_0():
    assert [values.tolist() for values in measured([[]], [{3}], 5).values()] == [[0]] * len(METRICS)


@pytest.mark.parametrize("successes", [0, 1, 13, 40])
def test_a_rates_interval_is_wilsons(successes):
    estimate = intervals.mean((np.arange(40) < successes).astype(float))
    assert (estimate.low, estimate.high) == pytest.approx(stats.binomtest(successes, 40).proportion_ci(method="wilson"))


def test_a_differences_interval_is_students():
    ours, theirs = np.random.default_rng(0).random((2, 25))
    estimate = intervals.difference(ours, theirs)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_rel(ours, theirs).confidence_interval())


def test_one_user_shows_no_difference():
    estimate = intervals.difference(np.ones(1), np.zeros(1))
    assert estimate.low < 0 < estimate.high


def test_intervals_hold_the_true_mean_19_times_in_20():
    rng = np.random.default_rng(0)
    estimates = [intervals.mean(rng.random(200) * (rng.random(200) < 0.2)) for _ in range(1000)]
    assert 0.93 < np.mean([estimate.low <= 0.1 <= estimate.high for estimate in estimates]) < 0.97


def test_intervals_hold_the_expected_coverage():
    rng, chances = np.random.default_rng(0), 1 / np.arange(1, 501)
    chances /= chances.sum()
    expected = np.mean(1 - (1 - chances) ** 500)
    estimates = [intervals.coverage(list(map(set, rng.choice(500, (100, 5), p=chances))), 500) for _ in range(200)]
    assert np.mean([estimate.low <= expected <= estimate.high for estimate in estimates]) > 0.94
    assert max(estimate.high - estimate.low for estimate in estimates) < 0.12
