"""Search gives the same answers before training, after it, and for what came since."""

import pytest

import kgrec

TOPICS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:x:fibre> a skos:Concept ; skos:prefLabel "fibre packaging" .
<urn:x:board> a skos:Concept ; skos:prefLabel "corrugated board" ; skos:altLabel "cardboard" ;
    skos:broader <urn:x:fibre> .
"""
ITEMS = [
    {"item": "box", "title": "Boxes", "text": "The corrugated board is strong.", "audience": ""},
    {"item": "jar", "title": "Jars", "text": "The glass jar is strong.", "audience": ""},
    {"item": "memo", "title": "Memo", "text": "The cardboard prices are secret.", "audience": "buyers"},
]


@pytest.fixture(params=["untrained", "trained", "live"])
def library(ws, tmp_path, request):
    (tmp_path / "topics.ttl").write_text(TOPICS)
    ws.ingest_graph(tmp_path / "topics.ttl")
    ws.ingest_groups([{"group": "buyers", "user": "ann"}])
    for step, items in (("live", [{"item": "first", "title": "Tins"}]), ("trained", ITEMS)):
        ws.ingest_items(items)
        if request.param == step:
            ws.train("popular")
    return ws


def found(ws, text, **options):
    return [hit.item for hit in ws.search(text, **options)]


def test_words_aliases_and_broader_topics(library):
    assert found(library, "the jars") == ["jar"]
    assert found(library, "Cardboard?") == found(library, "fibre packaging") == ["box"]
    assert found(library, "strong corrugated board") == ["box", "jar"]
    assert found(library, '"strong" OR (cardboard', k=1) == ["box"]
    assert library.search("corrugated board")[0].score == pytest.approx(2 / 3)
    assert found(library, "zebra") == found(library, "*") == []


def test_audiences_and_forgetting(library):
    assert found(library, "secret") == found(library, "secret", user="bo") == []
    assert found(library, "cardboard", user="ann") == found(library, "cardboard", user="buyers") == ["memo", "box"]
    library.forget("item", "box")
    assert found(library, "corrugated board") == []


def test_hidden_items_crowd_out_nothing(ws):
    ws.ingest_items([{"item": n, "title": "glass", "audience": "buyers"} for n in range(150)])
    ws.ingest_items([{"item": "public", "title": "a long title with glass in it"}])
    assert found(ws, "glass") == ["public"]


def test_an_empty_workspace_and_an_empty_query(ws):
    assert ws.search("glass") == []
    with pytest.raises(kgrec.InputError, match="characters"):
        ws.search(" ")


@pytest.mark.hub
def test_meaning(tmp_path, monkeypatch):
    monkeypatch.delenv("KGREC_ENCODER")
    ws = kgrec.open(tmp_path)
    texts = {"cold": "Vaccines must stay refrigerated.", "tax": "Levies rose sharply.", "ball": "The striker scored."}
    ws.ingest_items([{"item": item, "text": text} for item, text in texts.items()])
    for model in ("popular", "bert"):
        assert found(ws, "immunisation cold storage") == ["cold"]
        ws.train(model)
    assert found(ws, "football goal") == ["ball"]
