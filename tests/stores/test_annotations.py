"""The annotation store's contract."""

import polars as pl
import pytest

from kgrec.stores.frames import ANNOTATIONS, DOCUMENTS


@pytest.fixture
def store(stores):
    return stores.annotations


def documents(*rows):
    return pl.DataFrame(rows, DOCUMENTS, orient="row")


def annotations(*pairs):
    return pl.DataFrame([(item, entity, "urn:x:r", 0.123456) for item, entity in pairs], ANNOTATIONS, orient="row")


def found(store, words):
    return [item for item, _ in store.search(words, 10)]


def test_an_empty_store_answers(store):
    assert (store.documents().schema, store.annotations().schema) == (DOCUMENTS, ANNOTATIONS)
    assert (store.count(), store.search("board", 5)) == (0, [])


def test_documents_come_back_whole_and_in_order(store, reopen):
    rows = sorted([("7", "é", "word " * 20_000), ("007", "", ""), ("a/b c+d", "t", "x"), ("z" * 3000, "t", "x")])
    store.put_documents(documents(*reversed(rows)))
    assert reopen().annotations.documents().rows() == rows
    assert store.documents(["7", "missing"]).rows() == [rows[1]]
    assert store.documents([]).is_empty()


def test_replace_touches_only_the_named_items(store):
    store.put_documents(documents(("a", "", ""), ("b", "", ""), ("c", "", "")))
    store.replace(["a", "b", "c"], annotations(("a", "x"), ("a", "y"), ("b", "x"), ("c", "x")))
    store.replace(["a", "c"], annotations(("a", "z")))
    store.put_documents(documents(("b", "new title", "")))
    assert store.annotations().equals(annotations(("a", "z"), ("b", "x")))
    assert store.annotations(["b"]).equals(annotations(("b", "x")))
    assert store.annotated_with(["z", "y"]).equals(annotations(("a", "z")))
    assert store.count() == 2


def test_more_rows_than_one_page(store):
    items = [f"{number:05}" for number in range(10_500)]
    store.put_documents(documents(*[(item, "", "") for item in items]))
    store.replace(items, annotations(*[(item, "x") for item in items]))
    assert store.documents(items)["item"].to_list() == store.annotated_with(["x"])["item"].to_list() == items


def test_search_ranks_and_follows_changes(store):
    fillers = [(f"f{number}", "Glass", "bottle") for number in range(5)]
    store.put_documents(documents(("a", "Corrugated boards", "strong"), ("b", "News", "a board meeting"), *fillers))
    assert found(store, "corrugated BOARD") == ["a", "b"]
    store.put_documents(documents(("a", "Cans", "metal")))
    assert (found(store, "corrugated"), found(store, "metal")) == ([], ["a"])


@pytest.mark.parametrize("words", ['"board', "board AND (", "title:board*", "NOT board", "board'; --"])
def test_search_words_are_never_syntax(store, words):
    store.put_documents(documents(("a", "Board", ""), ("b", "Glass", "")))
    assert found(store, words) == ["a"]


def test_erase(store):
    store.put_documents(documents(("a", "board", ""), ("b", "board", "")))
    store.replace(["a", "b"], annotations(("a", "x"), ("b", "x")))
    store.erase("a")
    assert found(store, "board") == store.documents()["item"].to_list() == ["b"]
    assert store.annotations().equals(annotations(("b", "x")))


def test_clear(store):
    store.put_documents(documents(("a", "board", "")))
    store.replace(["a"], annotations(("a", "x" * 40_000)))
    assert store.annotated_with(["x" * 40_000])["item"].to_list() == ["a"]
    assert not store.is_empty()
    store.clear()
    assert (store.is_empty(), store.count(), found(store, "board")) == (True, 0, [])
