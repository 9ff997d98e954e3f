import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.jobs.dataset import load_dataset
from kgrec.models.agent import reactions
from kgrec.models.agent.simulator import NearestPairs
from kgrec.models.agent.states import States
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.visits import Visits, list_reward, picked, picks

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@seeded
@given(st.integers(0, 1000), st.floats(0, 1))
def test_the_nearest_pair_is_the_one_that_a_plain_search_finds(seed, alpha):
    rng = np.random.default_rng(seed)
    states, vectors, asked = (rng.standard_normal((count, 4)) for count in (12, 9, 35))
    items, lists = rng.integers(-1, 7, (12, 2)), rng.integers(9, size=(35, 2))
    found = NearestPairs(states, items, vectors, alpha)(asked, lists)

    def nearness(row, place, cell):
        logged = vectors[items.flat[cell]]
        return alpha * cosine(asked[row], states[cell // 2]) + (1 - alpha) * cosine(vectors[lists[row, place]], logged)

    assert (items.flat[found] >= 0).all()
    for row, place in np.ndindex(lists.shape):
        best = max(nearness(row, place, cell) for cell in np.flatnonzero(items >= 0))
        assert nearness(row, place, found[row, place]) == pytest.approx(best)


def test_each_place_picks_its_best_item_that_is_left():
    pools, scores = np.array([[7, 8, -1, 9]]), np.array([[[3, 2, 9, 1], [5, 0, 9, 4]]])
    assert picked(pools, picks(scores, pools, 5)).tolist() == [[7, 9, 8, -1, -1]]


@seeded
@given(st.lists(st.floats(-1, 1).map(lambda reward: round(reward, 2)), min_size=2, max_size=6))
def test_a_lists_reward_is_its_mean_and_a_share_of_its_ndcg(rewards):
    ndcg = ndcg_score([np.clip(rewards, 0, 1)], [-np.arange(len(rewards))])
    assert list_reward(np.array([rewards]), 0.15)[0] == pytest.approx(np.mean(rewards) + 0.15 * ndcg)


def test_a_taste_is_a_ridge_regression_with_every_dislike_worth_the_same():
    vectors = np.random.default_rng(0).standard_normal((8, 3))
    taste = Tastes(vectors, np.zeros(3), 2 * np.eye(3), -0.4).of(Rows.from_dicts([{5: 1, 2: -0.9, 0: 0.5}], 8))
    assert taste[0] == pytest.approx(Ridge(2, fit_intercept=False).fit(vectors[[5, 2, 0]], [1, -0.4, 0.5]).coef_, 1e-4)


def test_the_state_holds_the_last_ten_likings_and_stays_if_nothing_is_taken():
    tastes = Tastes(np.random.default_rng(0).standard_normal((20, 3)), np.zeros(3), np.eye(3), -1)
    visits = Visits(Rows.from_dicts([dict.fromkeys(range(12), 1)], 20), np.arange(12, 20)[None])
    before, scores = States.of(tastes, visits.reactions), -np.arange(8)[None, None]
    visits.show(scores, 2, lambda shown: np.full(shown.shape, math.nan))
    assert all(map(np.array_equal, before, States.of(tastes, visits.reactions)))
    shown, _ = visits.show(scores, 2, lambda shown: np.array([[-1, 0.5]]))
    assert shown.tolist() == [[14, 15]]
    assert States.of(tastes, visits.reactions).likings.tolist() == [[15, *range(11, 2, -1)]]


def test_events_become_rewards(ws):
    deeds = [("a", "", 5), ("b", "", 2), ("c", "click", None), ("d", "skip", None), ("e", "", 1), ("e", "", 3)]
    deeds += [("f", "", 5), ("f", "skip", None), ("g", "share", None), ("g", "click", None)]
    for at, (item, action, rating) in enumerate(deeds):
        ws.ingest_events([{"user": "u", "item": item, "action": action, "rating": rating, "timestamp": 1.7e9 + at}])
    data = load_dataset(ws._context, False).data
    logged, known = reactions.logged(data, np.random.default_rng(0)), reactions.known(Queries.of(data, np.array([0])))
    assert logged.columns.tolist() == list(range(7))
    assert logged.values.tolist() == pytest.approx([1, -0.5, 0.2, -1, 0, -1, 0.8])
    assert known.row(0) == pytest.approx(logged.row(0) | {1: -1})
