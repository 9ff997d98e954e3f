"""The usage sources against their dense textbook forms."""

import numpy as np
import pytest

from kgrec.data.queries import Queries
from kgrec.models import als, ease, item_graph, transitions


def random_log(ws, users, items):
    liked = np.random.default_rng(0).random((users, items)) < 0.4
    liked[:, :2] = liked[0] = True
    ws.ingest_events([{"user": f"u{u:02}", "item": f"i{i:02}"} for u, i in np.argwhere(liked)])
    return liked.astype(float)


def weights(model):
    return model.neighbours.to_scipy().toarray()


def test_item_graph_is_rp3beta(ws, training):
    x = random_log(ws, 15, 10)
    expected = (
        (x / x.sum(0) ** item_graph.ALPHA).T @ (x / x.sum(1, keepdims=True) ** item_graph.ALPHA) / x.sum(0) ** 0.3
    )
    np.fill_diagonal(expected, 0)
    assert weights(training().model("item-graph")) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("users", "items"), [(20, 8), (6, 14)], ids=["item side", "user side"])
def test_ease_is_a_ridge_regression_of_each_item_on_the_others(ws, training, users, items):
    x = random_log(ws, users, items)
    x /= np.outer(x.sum(1), x.sum(0)) ** 0.25
    penalty, expected = ease.PENALTY * (x**2).sum() / items, np.zeros((items, items))
    for item in range(items):
        others = np.arange(items) != item
        rest = x[:, others]
        expected[others, item] = np.linalg.solve(rest.T @ rest + penalty * np.eye(items - 1), rest.T @ x[:, item])
    assert weights(training().model("ease")) == pytest.approx(expected.clip(0), abs=1e-5)


def test_transitions_count_what_follows_with_decay(ws, training):
    rows = [("u", "a", 1), ("u", "b", 2), ("u", "c", 3), ("v", "a", 4), ("v", "c", 5)]
    ws.ingest_events([{"user": user, "item": item, "timestamp": 1_700_000_000 + time} for user, item, time in rows])
    counts = np.array([[0, 1, 1 + transitions.DECAY], [0, 0, 1], [0, 0, 0]])
    damping = np.outer(np.array([2, 1, 2]) ** -0.5, np.array([2, 1, 2]) ** -0.15)
    run = training()
    assert weights(run.model("next-item")) == pytest.approx(counts * damping)
    assert weights(run.model("previous-item")) == pytest.approx(counts.T * damping)


def test_trending_prefers_what_is_late_to_what_is_common(ws):
    rows = [(f"u{number}", "old" if number < 8 else "new") for number in range(10)]
    ws.ingest_events([{"user": u, "item": i, "timestamp": 1_700_000_000 + at} for at, (u, i) in enumerate(rows)])
    ws.record("asker", "other", timestamp=1_600_000_000)
    ws.train("trending")
    assert [ws.recommend("asker", 1, model=model)[0].item for model in ("trending", "popular")] == ["new", "old"]


def test_als_solves_each_users_normal_equations(ws, training):
    x = random_log(ws, 40, 30)
    run = training()
    model = run.model("als")
    solved, v = model.score(Queries.of(run.data, np.arange(40))).wanted, model.vectors
    for row, found in zip(x, solved, strict=True):
        expected = np.linalg.solve(np.eye(als.SIZE) + als.CONFIDENCE * (v.T * row) @ v, (1 + als.CONFIDENCE) * row @ v)
        assert v @ found == pytest.approx(v @ expected, abs=0.02)
    assert (solved @ v.T)[x > 0].mean() > (solved @ v.T)[x == 0].mean()


def test_what_each_liking_brings_to_two_step_adds_up_to_its_score(ws, training):
    random_log(ws, 15, 12)
    fitted = training()
    model, query = fitted.model("two-step"), Queries.of(fitted.data, np.array([3]))
    scores = model.score(query).top(5)
    brought = model.brought(query, scores.columns)
    assert len(scores.values) > 2
    assert brought.sum(axis=0) / brought.sum() == pytest.approx(scores.shares().values, rel=1e-4)
