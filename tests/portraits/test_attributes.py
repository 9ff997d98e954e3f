"""Attribute labels, and the shares that stay hidden."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec.portraits.attributes import AttributeLabels
from kgrec.portraits.shares import attribute_shares


def names(labels, lines):
    return [labels.values[label] for label in labels.rows([lines]).columns]


def shown(counts, sizes):
    values = list("abcdef")[: len(counts[0])]
    tables = attribute_shares(AttributeLabels(["role"] * len(values), values, {}), np.array(counts), np.array(sizes))
    return [{share.value: share for share in table["role"]} for table in tables]


def test_numbers_and_dates_fall_into_round_ranges_but_codes_and_grades_do_not():
    users = [
        [f"age={20 + n % 50}", f"born={1950 + n % 50}-03-01", f"zip={10000 + n % 10}", f"grade={n % 4}"]
        for n in range(100)
    ]
    labels = AttributeLabels.fit(users)
    assert labels.values[:5] == ["under 30", "30 to under 40", "40 to under 50", "50 to under 60", "60 or more"]
    lines = ["age=40", "born=1901-12-31", "zip=10003", "grade=2"]
    assert names(labels, lines) == ["40 to under 50", "under 1960", "10003", "2"]
    assert names(labels, ["age=unknown", "age=nan", "shoe=9"]) == []


def test_lists_are_split_case_is_ignored_and_rare_values_are_no_labels():
    users = [[f"email=u{n}@example.org", "speaks=Welsh|welsh | French", "sum=a=b"] for n in range(5)]
    labels = AttributeLabels.fit([*users, *[["speaks=Manx|manx"]] * 4])
    assert sorted(value.lower() for value in labels.values) == ["a=b", "french", "welsh"]
    assert names(labels, ["speaks=FRENCH|Manx"]) == ["French"]


def test_a_small_share_takes_another_with_it():
    assert list(shown([[20, 8, 3]], [31])[0]) == ["a"]
    assert list(shown([[28, 3]], [31])[0]) == []
    assert list(shown([[20, 8]], [31])[0]) == ["a"]  # three gave none
    assert shown([[20, 6, 5]], [31])[0]["c"].share == round(5 / 31, 4)


def test_no_total_is_given_from_which_a_hidden_share_follows():
    first, second = shown([[20, 10, 10], [30, 2, 8]], [40, 40])
    assert (first["a"].overall, first["b"].overall, first["c"].overall, list(second)) == (0.625, None, None, ["a"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 12)] * 5).filter(lambda row: sum(row) >= 5), min_size=1, max_size=4))
def test_no_sum_or_difference_of_shown_shares_counts_one_to_four_people(rows):
    sizes = list(map(sum, rows))
    tables = shown([row[:-1] for row in rows], sizes)  # the last count is of those with no value
    for table, size in zip(tables, sizes, strict=True):
        people = [round(share.share * size) for share in table.values()]
        assert all(count == 0 or count >= 5 for count in (*people, size - sum(people)))
        for value, share in table.items():
            assert share.overall is None or all(value in other for other in tables)
