"""Whole workspaces on the servers."""

import re
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest
from neo4j import GraphDatabase
from pymongo import MongoClient

import kgrec
from kgrec.stores.protocols import Kind
from kgrec_ontology.iris import LABEL, TYPE
from tests.stores.test_graph import frame, statement
from tests.stores.workspaces import configured, files_with, fill, fill_with_demo, held, small_ingests

DOCS = Path(__file__).parents[2] / "docs" / "servers.md"


@pytest.fixture(scope="module")
def demo(new_urls, tmp_path_factory):
    with configured(tmp_path_factory.mktemp("demo"), **new_urls()) as ws:
        yield fill_with_demo(ws)


@pytest.fixture(scope="module")
def cypher(cluster):
    with GraphDatabase.driver(f"bolt://127.0.0.1:{cluster['neo4j'].port}") as driver:
        yield lambda query, **parameters: driver.execute_query(query, parameters).records


def name_of(ws):
    return ws.stores.records.address.workspace


def test_the_demo_gives_the_same_lists_as_embedded_on_a_machine_that_shares_no_disk(demo, tmp_path):
    embedded = fill_with_demo(configured(tmp_path / "embedded"))
    assert held(demo) == held(embedded)
    ids = [*embedded.stores.records.get(Kind.USER), *embedded.stores.records.get(Kind.GROUP)]
    expected = list(embedded.recommend_many(ids))
    assert len(expected) == 10 * len(ids)
    with configured(tmp_path / "elsewhere", records=demo.settings.records) as elsewhere:
        assert list(elsewhere.recommend_many(ids)) == expected


def test_the_default_analyser_stems_and_drops_accents(demo):
    assert demo.stores.annotations.search("brëwer", 50) == demo.stores.annotations.search("brewers", 50) != []


@pytest.mark.parametrize(
    "query", re.findall(r"```cypher\n(.*?)```", DOCS.read_text(), re.DOTALL), ids=lambda query: query[:30]
)
def test_each_query_in_the_docs_finds_something(demo, cypher, query):
    assert cypher(query.replace("'library'", f"'{name_of(demo)}'"))


def test_the_graph_reads_well(demo, cypher):
    mine = "MATCH (n:KgrecNode {workspace: $name})"
    nodes = cypher(f"{mine} RETURN labels(n), n.name", name=name_of(demo))
    assert {"Company", "Document", "User", "Group", "Interest"} <= {label for node in nodes for label in node[0]}
    assert all(name for _, name in nodes)
    types = {type for (type,) in cypher(f"{mine}-[r]->() RETURN DISTINCT type(r)", name=name_of(demo))}
    assert {"HAS_PRODUCT", "BROADER", "MEMBER", "INTEREST", "IS_A"} <= types


def test_relationships_and_labels_follow_the_statements(cypher, new_urls, tmp_path, monkeypatch):
    def shown():
        query = """MATCH (n:KgrecNode {workspace: $name})
                   RETURN n.name, labels(n), [(n)-[r]->(m) | [type(r), m.name, properties(r)]]"""
        found = cypher(query, name=name_of(ws))
        return {name: (set(labels) - {"KgrecNode"}, sorted(edges, key=str)) for name, labels, edges in found}

    def die(*arguments):
        raise KeyboardInterrupt

    with configured(tmp_path, **new_urls()) as ws:
        graph, made = ws.stores.graph, {"source": "text", "sentence": "A makes B.", "confidence": 0.5}
        fact = {"subject": "urn:x:a", "object": "urn:x:b", "by": "urn:x:hasProduct"}
        described = [
            statement("urn:x:a", "urn:x:big-firm", by=TYPE),
            statement("urn:x:a", "Acmé", datatype="@fr", by=LABEL),
            statement("urn:x:a", "Acme", datatype="@en-GB", by=LABEL),
        ]
        graph.replace(
            [], frame(*described, statement(**fact), statement(**fact, source="too"), statement(**fact, **made))
        )
        edges = [["HAS_PRODUCT", "b", made], ["HAS_PRODUCT", "b", {}], ["IS_A", "big-firm", {}]]
        assert shown() == {"Acme": ({"BigFirm"}, edges), "b": (set(), []), "big-firm": (set(), [])}
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("kgrec.stores.servers.transactions.TRANSACTION", 1)
            patch.setattr("kgrec.stores.servers.graph_writer.GraphWriter._link", die)
            graph.replace(["text"], frame(statement("urn:x:a", "urn:x:c"), statement("urn:x:d", "urn:x:c", by=TYPE)))
        assert "Acme" not in shown()  # it was killed halfway
        graph.replace(["s", "text"], frame())
        assert shown() == {"a": (set(), [["HAS_PRODUCT", "b", {}]]), "b": (set(), [])}


def test_a_graph_written_in_parts_is_stored_as_one_written_whole(demo, cypher, new_urls, tmp_path, monkeypatch):
    def stored(folder, *loads):
        query = """MATCH (n:KgrecNode {workspace: $name})
                   RETURN n {.*, key: 0, workspace: 0}, labels(n), [(n)-[r]->(m) | [type(r), m.iri, r.sentence]]"""
        with configured(tmp_path / folder, **new_urls()) as ws:
            for each in loads:
                ws.stores.graph.replace([], each)
            found = cypher(query, name=name_of(ws))
        return {node["iri"]: (node, set(labels), sorted(edges, key=str)) for node, labels, edges in found}

    statements = demo.stores.graph.statements()
    whole = stored("whole", statements)
    assert len(whole) > 100
    monkeypatch.setattr("kgrec.stores.servers.graph_writer.BATCH", 20)
    monkeypatch.setattr("kgrec.stores.servers.transactions.TRANSACTION", 20)  # so they are written side by side
    shuffled = statements.vstack(statements).sample(fraction=1, shuffle=True, seed=0)
    assert stored("parts", shuffled) == whole
    assert stored("replaced", shuffled.head(len(statements) // 2), shuffled) == whole


def test_four_ingests_at_once_end_as_a_clean_run(new_urls, tmp_path):
    urls = new_urls("elasticsearch")

    def ingest(first):
        with configured(tmp_path / str(first), **urls) as ws:
            ingests = small_ingests(ws)
            return sum(each().stored for each in ingests[first:] + ingests[:first])

    with ThreadPoolExecutor(4) as pool:
        stored = sum(pool.map(ingest, range(4)))
    clean = configured(tmp_path / "clean")
    assert stored == sum(each().stored for each in small_ingests(clean))
    with kgrec.open(tmp_path / "0") as ws:
        assert held(ws) == held(clean)


@pytest.mark.parametrize(("kind", "id", "words"), [("user", "zebedee", "xylophones"), ("item", "i10", "notes 10")])
def test_forgetting_leaves_no_trace(cluster, cypher, new_urls, tmp_path, kind, id, words):
    urls = new_urls()

    def dumps():
        """What each server holds, read without kgrec."""
        with MongoClient(urls["records"]) as client:
            db = client.get_default_database()
            mongo = [list(db[name].find({}, {"holder": 0})) for name in db.list_collection_names()]
        everything = "MATCH (n) WHERE n.key STARTS WITH $name RETURN properties(n), [(n)-[r]-() | properties(r)]"
        search = HTTPConnection("127.0.0.1", cluster["opensearch"].port)
        search.request("GET", f"/{db.name}.*/_search?size=1000")
        return str(mongo), str(cypher(everything, name=db.name)), search.getresponse().read().decode()

    with configured(tmp_path / "writer", **urls) as ws, configured(tmp_path / "reader", **urls) as reader:
        fill(ws)
        reader.recommend("ann")
        assert [id in dump for dump in dumps()] == [True, True, kind == "item"]
        assert files_with(reader.folder, id)
        assert ws.forget(kind, id)
        assert id not in str(held(ws)) + "".join(dumps()[1:])
        ws.train("intersection")
        reader.recommend("ann")
    assert not [dump for dump in dumps() if id in dump or words in dump]
    assert files_with(tmp_path, id) == files_with(tmp_path, words) == []


def test_a_later_format_is_refused(cypher, new_urls, tmp_path, monkeypatch):
    with configured(tmp_path, **new_urls()) as ws:
        assert ws.check() == {}
        monkeypatch.setattr("kgrec.stores.servers.server.FORMAT_VERSION", 0)
        assert ["format version 1" in problem for problem in ws.check().values()] == [True] * 3
