"""The graph store's contract."""

import polars as pl
import pytest

from kgrec.stores.frames import STATEMENTS
from kgrec_ontology.iris import STRING, XSD


@pytest.fixture
def graph(stores):
    return stores.graph


def statement(subject, object, source="s", datatype="", graph="", sentence=None, confidence=None, by="urn:x:p"):
    return (subject, by, object, datatype, graph, source, sentence, confidence)


def frame(*rows):
    return pl.DataFrame(rows, STATEMENTS, orient="row")


def test_an_empty_store_answers(graph):
    assert graph.statements().schema == graph.about(["urn:x:a"]).schema == STATEMENTS
    assert graph.count() == 0


def test_statements_come_back_unchanged(graph, reopen):
    rows = {
        statement("urn:x:a", "1.50", datatype=XSD + "decimal"),
        statement("urn:x:a", "1.5", datatype=XSD + "decimal"),
        statement("urn:x:a", "boîte", datatype="@fr"),
        statement("urn:x:a", "urn:x:b", datatype=STRING),
        statement("urn:x:a", "`'\"\n" + "long " * 5000, datatype=STRING),
        statement("urn:x:a", "", datatype=STRING),
        statement("urn:x:a", "urn:x:b", by="urn:x:`}) DELETE"),
        statement("urn:x:a", "urn:x:b", graph="urn:x:g"),
        statement("_:b0", "urn:x:" + "b" * 9000, sentence="A makes B.", confidence=0.75),
    }
    graph.replace(["s"], frame(*rows))
    assert sorted(reopen().graph.statements().rows(), key=str) == sorted(rows, key=str)
    assert graph.count() == len(rows)


def test_a_fact_stays_until_its_last_source_withdraws_it(graph):
    fact = [statement("urn:x:a", "urn:x:b", source) for source in ("one", "two")]
    graph.replace(["one", "two"], frame(*fact))
    graph.replace(["one", "two"], frame(*fact))
    assert (graph.count(), len(graph.statements())) == (1, 2)
    graph.replace(["one"], frame(statement("urn:x:c", "urn:x:d", "one")))
    assert graph.about(["urn:x:a"]).rows() == graph.statements(["two"]).rows() == fact[1:]
    graph.replace(["two"], frame())
    assert graph.statements()["subject"].to_list() == ["urn:x:c"]


def test_about_finds_both_ends_once_and_no_literal(graph):
    edges = [statement("urn:x:a", "urn:x:b"), statement("urn:x:c", "urn:x:a")]
    graph.replace(["s"], frame(*edges, statement("urn:x:d", "urn:x:a", datatype=STRING)))
    assert sorted(graph.about(["urn:x:a", "urn:x:b"]).rows()) == edges


def test_erase(graph):
    kept = statement("urn:x:b", "urn:x:c")
    others = [
        statement("urn:x:a", "urn:x:b"),
        statement("urn:x:c", "urn:x:a"),
        statement("urn:x:e", "urn:x:f", "a"),
    ]
    graph.replace(["s", "a"], frame(kept, *others))
    graph.erase("urn:x:a", ["a"])
    assert graph.statements().rows() == [kept]
