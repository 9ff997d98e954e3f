"""Learned text models: made, stored, used by later annotation, and dropped."""

import json
import random

import pytest

import kgrec
from kgrec.jobs import learned
from kgrec.stores.protocols import Kind

PREFIXES = """@prefix : <urn:x:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Product rdfs:label "product" . :Firm rdfs:label "firm" .
:makes rdfs:label "makes" ; rdfs:domain :Firm ; rdfs:range :Product .
"""


def coined(count, seed):
    rng = random.Random(seed)
    return ["".join(rng.choice("bdgklmvz") + rng.choice("aeiou") for _ in range(4)).title() for _ in range(count)]


FIRMS, PRODUCTS = coined(24, 1), coined(24, 2)


@pytest.fixture
def taught(ws, tmp_path):
    pairs = list(zip(FIRMS, PRODUCTS, strict=True))
    facts = [f':{f} a :Firm ; :makes :{p} ; rdfs:label "{f}" . :{p} a :Product ; rdfs:label "{p}" .' for f, p in pairs]
    (tmp_path / "graph.ttl").write_text(PREFIXES + "\n".join(facts))
    ws.ingest_graph(tmp_path / "graph.ttl")
    texts = [f"The firm {f} is behind the brand {p} today. Sales rose." for f, p in pairs]
    texts += [f"The firm {f} sued over {p} last week." for f, p in zip(FIRMS, PRODUCTS[1:], strict=False)]
    ws.ingest_items([{"item": number, "text": text} for number, text in enumerate(texts)])
    return ws


def links(ws, item):
    return {(row["label"], row["relation"]) for row in ws.show(item)["item"]["annotations"]}


def test_the_tagger_finds_new_instances_of_the_ontologys_classes(taught):
    taught.ingest_items([{"item": "old", "text": "The firm Quentrix is behind the brand Foldora today."}])
    assert "2 classes" in str(taught.learn("names"))
    later = kgrec.open(taught.folder)
    later.ingest_items([{"item": "new", "text": "The firm Xantheo is behind the brand Wrapsy today."}])
    classes = [later.show(name)["entity"]["classes"] for name in ("Quentrix", "Foldora", "Xantheo", "Wrapsy")]
    assert classes == [["firm"], ["product"]] * 2
    assert later.status()["annotated by"]["names"][0].startswith("learned")
    later.unlearn("names")
    assert not later.sparql("ASK { ?name skos:prefLabel 'Xantheo' }").item()
    assert not any("learned" in id for id in later.stores.records.get(Kind.STATE))


def test_the_tagger_learns_from_labelled_text(taught, tmp_path):
    def line(name, type):
        marked = [{"start": 8, "end": 8 + len(name), "type": type}]
        return json.dumps({"text": f"We sell {name} here.", "names": marked})

    (tmp_path / "names.jsonl").write_text("\n".join([line("Foldo", "gadget"), *(line(p, "product") for p in PRODUCTS)]))
    (refusal,) = taught.learn("names", tmp_path / "names.jsonl").refusals
    assert (refusal.line, "gadget" in refusal.cause) == (1, True)
    taught.ingest_items([{"item": "new", "text": "We sell Wrapsy here."}])
    assert taught.show("Wrapsy")["entity"]["classes"] == ["product"]


def test_untagged_items_are_filed_under_topics(ws, themed, monkeypatch):
    monkeypatch.setattr(learned, "_PART_BYTES", 50_000)
    items, events = themed()
    ws.ingest_items(items, [{"item": "bare", "title": "cullet furnace mould"}])
    ws.ingest_events(events)
    ws.train("interest-graph")
    with pytest.raises(kgrec.WorkspaceError, match="learn topics"):
        ws.similar("bare", model="lstm-text")
    assert str(ws.learn("topics")) == "learned 4 topics from 48 tagged items"
    ws.ingest_items([{"item": "later", "title": "seam lacquer tinplate"}])
    assert ("glass", "topic") in links(ws, "bare") and ("metal", "topic") in links(ws, "later")
    assert "later" in [one.item for one in ws.recommend(history=[], k=99, topic="metal")]
    assert {hit.item.split("-")[0] for hit in ws.similar("bare", 8, model="lstm-text")} == {"glass"}
    assert ws.sparql("SELECT ?item { ?item core:topic ?topic }").height == 2
    ws.block("bare", "glass")
    assert ("glass", "topic") not in links(ws, "bare")
    ws.unlearn("topics")
    assert ("metal", "topic") not in links(ws, "later")


@pytest.mark.parametrize(
    ("skill", "message"),
    [("names", "nothing to learn"), ("relations", "no relations"), ("topics", "no topic"), ("jokes", "not 'jokes'")],
)
def test_nothing_to_learn_from(ws, skill, message):
    ws.ingest_items([{"item": "a", "text": "Plain words."}])
    with pytest.raises(kgrec.KgrecError, match=message):
        ws.learn(skill)


@pytest.mark.hub
def test_relations_are_learned_from_the_graphs_facts(taught, monkeypatch):
    assert taught.facts().is_empty()
    taught.learn("relations")
    taught.ingest_items([{"item": "new", "text": f"The firm {FIRMS[0]} is behind the brand {PRODUCTS[5]} today."}])
    taught.train("popular")
    monkeypatch.setattr(learned.Learned, "read", lambda *arguments: pytest.fail("the extractor was run again"))
    taught.ingest_items([{"item": "bare", "title": "A title"}])
    taught.train("popular")
    found = taught.facts()
    assert found.filter(item="new").select("subject", "relation", "object").rows() == [(FIRMS[0], "makes", PRODUCTS[5])]
    assert not found["sentence"].str.contains("sued").any()
