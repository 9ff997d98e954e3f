"""The graph store's contract."""

import random

import polars as pl
import pytest

from kgrec.stores.frames import STATEMENTS
from kgrec_ontology.iris import STRING, TYPE, XSD


@pytest.fixture
def graph(stores):
    return stores.store("graph")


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


def test_clear(graph):
    graph.replace(["s"], frame(statement("urn:x:a", "urn:x:b")))
    assert not graph.is_empty()
    graph.clear()
    assert graph.is_empty()
    assert graph.statements(["s"]).is_empty()


def test_random_changes_agree_with_a_set(graph, monkeypatch):
    monkeypatch.setattr("kgrec.stores.embedded.graph.BLOCK", 6)
    chance, expected = random.Random(0), set()
    nodes, sources = [f"urn:x:{name}" for name in "abcdef"], ["s", "#", "", "é\n" * 300]

    def made_up(source):
        subject, object = chance.choices(nodes, k=2)
        datatype, by = chance.choice(["", "", STRING]), chance.choice([TYPE, "urn:x:p", "urn:y:p"])
        return statement(subject, object, source, datatype, confidence=chance.choice([None, 0.5]), by=by)

    for step in range(40):
        chosen, node = chance.sample(sources, chance.randint(0, 2)), chance.choice(nodes)
        expected = {row for row in expected if row[5] not in chosen}
        if step % 4 == 3:
            graph.erase(node, chosen)
            expected = {row for row in expected if row[0] != node and row[2:4] != (node, "")}
        else:
            rows = [made_up(source) for source in chosen for _ in range(chance.randint(0, 12))]
            graph.replace(chosen, frame(*rows))
            expected |= set(rows)
        assert sorted(graph.statements().rows(), key=str) == sorted(expected, key=str)
        assert set(graph.statements(["s"]).rows()) == {row for row in expected if row[5] == "s"}
        assert set(graph.about(nodes[:1]).rows()) == {
            r for r in expected if r[0] == nodes[0] or r[2:4] == (nodes[0], "")
        }
    assert graph.count() == len({row[:5] for row in expected})
    graph.replace(sources, frame())
    assert graph.is_empty()
