"""Reasons on the demo's sample: each is true, and none tells what someone else did."""

import polars as pl
import pytest

import kgrec
from kgrec.cli.demo import SAMPLE
from kgrec.data.profiles import BROADER
from kgrec_ontology import iris
from kgrec_ontology.triples import PACKAGING_FILE

MODELS = ["fused", "intersection", "interest-graph", "annotation", "consensus"]


@pytest.fixture(scope="module")
def ws(tmp_path_factory):
    ws = kgrec.open(tmp_path_factory.mktemp("sample"))
    ws.ingest_graph(PACKAGING_FILE, SAMPLE / "vocabulary.ttl")
    ws.ingest_documents(SAMPLE / "documents")
    ws.ingest_users(SAMPLE / "users.csv")
    ws.ingest_groups(SAMPLE / "groups.csv")
    ws.ingest_events(
        SAMPLE / "events.csv", [{"user": "design-team", "item": min((SAMPLE / "documents").iterdir()).name}]
    )
    ws.train()
    return ws


@pytest.fixture(scope="module")
def facts(ws):
    """Every edge that the stores hold, with merged entities under either name."""
    statements = ws.stores.graph.statements()
    same = dict(statements.filter(predicate=iris.OWL + "sameAs").select("subject", "object").rows())
    edges = {
        (same.get(s, s), p, same.get(o, o)) for s, p, o in statements.select("subject", "predicate", "object").rows()
    }
    edges |= {(o, BROADER, s) for s, p, o in edges if p == iris.SKOS + "narrower"}
    edges |= {(s, BROADER, o) for s, p, o in edges if p == iris.RDFS + "subClassOf"}
    for item, entity, _, relation in ws.annotations().rows():
        edges.add((entity, relation[1:], item) if relation.startswith("^") else (item, relation, entity))
    likings = ws.events().with_columns(pl.col("action").fill_null("")).filter(pl.col("action") != "skip")
    return edges | set(likings.select("user", "action", "item").rows())


@pytest.mark.parametrize("model", MODELS)
def test_every_edge_exists_and_only_the_askers_deeds_are_told(ws, facts, model):
    askers, titles = (
        ws.events()["user"].unique(),
        dict(ws.stores.annotations.documents().select("item", "title").rows()),
    )
    groups = pl.read_csv(SAMPLE / "groups.csv")["group"].unique()
    steps = 0
    for result in ws.recommend_many([*askers, *groups], model=model):
        assert result.reasons and len(result.paths) == len(result.reasons + result.evidence)
        own = {titles[item] for user, _, item in facts if user == result.user}
        for words, path in zip(result.reasons + result.evidence, result.paths, strict=True):
            assert set(path) <= facts
            assert all(step.source == result.user for step in path if step.source in askers)
            assert {title for title in titles.values() if title in words} <= own
            steps += len(path)
    assert steps > 20


def test_a_reason_in_words(ws):
    texts = [reason for result in ws.recommend("ann", model="annotation") for reason in result.reasons]
    assert any(text.startswith("You ") and "corrugated board" in text for text in texts)


def test_a_usage_cause_keeps_the_graph_path_as_mere_evidence(trained):
    first = trained.recommend(history=["glass-1"], model="item-graph")[0]
    assert first.reasons[0].endswith("usage patterns tie the two together")
    assert "; both are about " in first.evidence[0]


def test_a_cause_in_other_peoples_likings_gets_evidence_from_ones_own(trained):
    first = trained.recommend(history=["glass-1"], model="user-neighbours")[0]
    assert first.reasons == ["It suits people with similar interests"]
    assert first.evidence[0].startswith("You had") and first.paths[1][0].target == "glass-1"
