import numpy as np
import pytest

from kgrec.data.histories import MAX_HISTORY, Feedback, Histories, Log
from kgrec.settings import Settings


def history(*events, scale=(1, 5)):
    """One user's, from (item, action, rating, seconds)."""
    feedback = Feedback.of(Settings(actions={"Borrow": 0.7}).action_weights, scale)
    items, actions, ratings, times = zip(*events, strict=True)
    stamps = [time and time * 10**6 for time in times]
    log = Log.of(np.zeros(len(items), int), np.array(items), feedback.numbers(actions), ratings, stamps)
    return Histories.of(log, feedback, 1, max(items) + 1)


@pytest.mark.parametrize(
    ("events", "strength"),
    [
        *(([(action, None)], weight) for action, weight in [("download", 1), ("share", 0.8), ("comment", 0.6)]),
        *(([(action, None)], weight) for action, weight in [("collect", 0.4), ("click", 0.2), ("browse", 0.1)]),
        ([("", None)], 1),
        ([("borrow", None)], 0.7),
        ([("share", None), ("browse", None)], 0.8),
        ([("", 4)], 0.75),
        ([("", 3)], 0.5),
        ([("", 5), ("", 4)], 0.75),
        ([("", 1), ("", 5)], 1),
        ([("skip", None), ("click", None)], 0.2),
        ([("skip", None)], None),
        ([("download", None), ("skip", None)], None),
        ([("", 2)], None),
        ([("", 1), ("download", None)], None),
        ([("", 5), ("", 1)], None),
    ],
)
def test_strength(events, strength):
    made = history(*[(0, action, rating, time) for time, (action, rating) in enumerate(events, 1)])
    assert made.liked.row(0) == ({} if strength is None else {0: pytest.approx(strength)})
    assert list(made.seen.row(0)) == [0]


def test_without_times_a_skip_wins():
    assert history((0, "skip", None, None), (0, "download", None, None)).liked.row(0) == {}


def test_the_scale_is_the_range_seen_unless_it_is_set():
    events = [(0, "", -10, 1), (1, "", 5, 2), (2, "", 10, 3)]
    assert history(*events, scale=None).liked.row(0) == {1: 0.75, 2: 1}
    assert history((0, "", 1, 1), (1, "", 1, 2), scale=None).liked.row(0) == {0: 1, 1: 1}


def test_close_times_are_kept_apart_and_sorted():
    made = history((0, "", None, 1700000060), (1, "", None, 1700000001))
    assert (made.liked.columns.tolist(), made.times.tolist()) == ([1, 0], [1700000001, 1700000060])


def test_a_huge_history_keeps_its_latest_likings_and_all_that_was_seen():
    made = history(*[(item, "", None, item + 1) for item in range(100_000)])
    assert made.liked.columns.tolist() == list(range(100_000 - MAX_HISTORY, 100_000))
    assert len(made.seen.columns) == 100_000
