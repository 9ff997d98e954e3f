from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec.evaluation.holdout import hold_out

DAY = 86_400_000_000


def log(rows):
    return pl.DataFrame(rows, {"user": pl.String, "item": pl.String, "timestamp": pl.Int64}, orient="row")


def test_the_cut_is_one_moment_for_everyone():
    early = [("early", f"i{n}", (1 + n // 4) * DAY) for n in range(8)]
    late = [("late", "i0", 8 * DAY), ("late", "i1", 9 * DAY)]
    holdout = hold_out(log(early + late), "time", 0)
    assert (holdout.train.rows(), holdout.test.rows()) == (early, late)
    assert holdout.cut == datetime(1970, 1, 9, tzinfo=UTC)


@pytest.mark.parametrize(("early", "late"), [(1, 9), (9, 1), (5, 5)])
def test_events_of_one_moment_stay_together(early, late):
    events = log([("a", f"i{n}", int(n >= early)) for n in range(early + late)])
    holdout = hold_out(events, "time", 0)
    assert (len(holdout.train), len(holdout.test)) == (early, late)


@pytest.mark.parametrize("split", ["time", "leave-last"])
@pytest.mark.parametrize("times", [[None] * 10, [7] * 10, [1, 2, 3] + [None] * 7])
def test_a_log_without_times_says_so_and_is_split_at_random(split, times):
    holdout = hold_out(log([("a", f"i{n}", time) for n, time in enumerate(times)]), split, 0)
    assert (holdout.split, len(holdout.test)) == ("random", 2)
    assert "split at random" in holdout.notes[0]


def test_a_few_events_without_times_count_as_the_oldest():
    holdout = hold_out(log([("a", "undated", None)] + [("a", f"i{n}", n) for n in range(5)]), "time", 0)
    assert holdout.test["item"].to_list() == ["i4"]
    assert "no time" in holdout.notes[0]


def test_leave_last_takes_every_event_on_the_last_item_and_spares_a_single_item():
    events = log([("a", "y", 1), ("a", "x", 2), ("a", "y", 3), ("a", "z", None), ("b", "x", 9)])
    assert hold_out(events, "leave-last", 0).test.rows() == [("a", "y", 1), ("a", "y", 3)]


def test_the_seed_decides_a_random_split():
    events = log([("a", f"i{n}", n) for n in range(50)])
    first, again, other = (hold_out(events, "random", seed).test.rows() for seed in (0, 0, 1))
    assert first == again != other


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("vwxyz"), st.integers(0, 6)), min_size=1, unique=True),
    st.sampled_from(["time", "leave-last", "random"]),
)
def test_every_event_goes_to_one_side_whatever_the_order(rows, split):
    holdout = hold_out(log(rows), split, 0)
    train, test = holdout.train.rows(), holdout.test.rows()
    assert sorted(train + test) == sorted(rows)
    assert sorted(hold_out(log(rows[::-1]), split, 0).test.rows()) == sorted(test)
    if holdout.split == "time":
        assert max(row[2] for row in train) < min(row[2] for row in test)
    else:
        assert not {row[:2] for row in train} & {row[:2] for row in test}
