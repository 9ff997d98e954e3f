"""From documents to entities, facts and back out again, through the workspace. The name model is a spaCy ruler."""

import io
import re

import pytest
import rdflib
from rdflib.compare import isomorphic

import kgrec
from kgrec.jobs import annotate, mentions
from kgrec.stores.protocols import Kind
from kgrec_ontology import iris

ONTOLOGY = """
@prefix : <urn:x:> . @prefix core: <urn:kgrec:core:> . @prefix schema: <https://schema.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:supplies rdfs:label "supplies" ; rdfs:domain schema:Organization ; rdfs:range schema:Organization .
:acme a schema:Organization ; rdfs:label "Acme Inc." .
:borvex a schema:Organization ; rdfs:label "Borvex" .
"""
NAMES = {"ORG": ["Zentrax", "Zentrax Ltd", "Quorvia Research Trust", "QRT"], "PERSON": ["Ilka Vondrel"]}
ZENTRAX = "urn:kgrec:name:zentrax"


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    import spacy

    nlp, folder = spacy.blank("en"), tmp_path_factory.mktemp("ruler")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": k, "pattern": n} for k in NAMES for n in NAMES[k]])
    nlp.to_disk(folder)
    return f"spacy:{folder}"


@pytest.fixture
def ontology(tmp_path):
    (tmp_path / "ontology.ttl").write_text(ONTOLOGY)
    return tmp_path / "ontology.ttl"


@pytest.fixture
def ws(tmp_path, pipeline, ontology):
    with kgrec.open(tmp_path / "workspace", names=pipeline) as workspace:
        workspace.ingest_graph(ontology)
        yield workspace


def write(ws, **texts):
    return ws.ingest_items([{"item": item, "title": "Note", "text": text} for item, text in texts.items()])


def about(ws, item):
    return {row["label"] for row in ws.show(item)["item"]["annotations"]}


def facts(ws):
    return ws.facts().select("subject", "relation", "object", "item").rows()


def reasons(ws, **asker):
    return str([(one.reasons, one.evidence) for one in ws.recommend(**asker, model="interest-graph")])


def forbid(monkeypatch, module, name):
    monkeypatch.setattr(module, name, lambda *arguments: pytest.fail(f"{name} was called"))


def test_names_become_entities_and_sentences_become_facts(ws, pipeline):
    write(ws, a="Prices rose. Zentrax supplies ACME. Ilka Vondrel supplies Borvex.")
    assert about(ws, "a") == {"Zentrax", "Acme Inc.", "Ilka Vondrel", "Borvex"}
    assert ws.facts().rows() == [("Zentrax", "supplies", "Acme Inc.", 0.9, "a", "Zentrax supplies ACME.")]
    (refused,) = ws.facts(refused=True).to_dicts()
    assert (refused["subject"], "class person" in refused["reason"]) == ("Ilka Vondrel", True)
    assert ws.sparql("SELECT ?s { ?s <urn:x:supplies> ?o }").rows() == [(ZENTRAX,)]
    assert ws.sparql(f"ASK {{ id:a core:mentions <{ZENTRAX}> }}").item()
    shown = ws.show("zentrax")["entity"]
    assert (shown["id"], shown["classes"], shown["facts"][0]["found in"]) == (ZENTRAX, ["organisation"], ["a"])
    assert ws.status()["annotated by"]["names"] == [pipeline]


def test_one_company_two_books_and_no_pronoun(ws):
    books = [{"item": id, "title": title} for id, title in (("b1", "Dune"), ("b2", "Dune"), ("f", "It"))]
    ws.ingest_items(books, [{"item": "box", "maker": "ACME"}, {"item": "lid", "maker": "ACME"}])
    write(ws, a="It is said that Acme read Dune.")
    assert ws.annotations().select("item", "entity").rows() == [(id, "urn:x:acme") for id in ("a", "box", "lid")]
    assert (ws.merges().select("merged", "into").rows(), ws.status()["items"]) == ([("ACME", "Acme Inc.")], 6)


def test_a_name_that_recurs_is_no_mere_concept_and_its_variants_are_one(ws):
    write(ws, **{f"q{n}": f"The Quorvia Research Trust supplies Borvex, {n} times." for n in range(3)})
    write(ws, a="Zentrax Ltd grew.")
    write(ws, b="So did Zentrax.")
    assert {fact[0] for fact in facts(ws)} == {"Quorvia Research Trust"}
    assert about(ws, "a") == about(ws, "b") == {"Zentrax Ltd"}


@pytest.mark.parametrize("remove", [lambda ws, id: ws.forget("item", id), lambda ws, id: write(ws, **{id: "None."})])
def test_a_fact_stays_until_both_of_its_documents_are_gone(ws, remove):
    write(ws, a="Borvex supplies Acme.", b="Borvex supplies Acme with lids.", c="Acme grew.", d="Borvex shrank.")
    ws.train("interest-graph")
    for item, left in (("a", ["b"]), ("b", [])):
        assert "supplies" in reasons(ws, history=["c"], only=["d"])
        remove(ws, item)
        assert [fact[-1] for fact in facts(ws)] == left
    for reader in (ws, kgrec.open(ws.folder)):
        assert "supplies" not in reasons(reader, history=["c"], only=["d"])


def test_a_forgotten_document_takes_its_entities_and_cache_along(ws, stored_bytes):
    write(ws, a="Zentrax supplies Acme. Ilka Vondrel supplies Acme.", b="Acme grew.")
    ws.forget("item", "a")
    assert ws.stores.records.count(Kind.CACHE) == 1
    assert not any(name in stored_bytes(ws.folder).lower() for name in (b"zentrax", b"vondrel"))


def test_a_forgotten_document_no_longer_names_what_others_mention(ws, stored_bytes):
    write(ws, a="Zentrax Ltd pays the Quorvia Research Trust (QRT).", b="Zentrax grew, and QRT too.")
    ws.train("popular")
    assert about(ws, "b") == {"Zentrax Ltd", "Quorvia Research Trust"}
    ws.forget("item", "a")
    assert about(ws, "b") == {"Zentrax", "QRT"}
    assert not re.search(b"zentrax.ltd|quorvia", stored_bytes(ws.folder, skip=["snapshots"]).lower())


def test_the_name_model_reads_a_text_once_and_a_title_never(ws, monkeypatch):
    write(ws, a="Zentrax supplies Acme.")
    forbid(monkeypatch, mentions, "_pretrained")
    ws.ingest_items([{"item": "t", "title": "Ilka Vondrel on Zentrax"}])
    ws.ingest_graph([{"head": "Zentrax", "relation": "in", "tail": "Oslo"}])
    ws.train("popular")
    assert about(ws, "t") == {"Zentrax"}
    assert ws.show("Zentrax")["entity"]["id"] == "urn:kgrec:id:Zentrax"


def test_the_order_of_the_documents_makes_no_difference_after_training(tmp_path, pipeline, ontology):
    texts = {"a": "Zentrax supplies Acme.", "b": "Zentrax Ltd pays the Quorvia Research Trust (QRT).", "c": "QRT won."}
    results = []
    for order in (list(texts), list(texts)[::-1]):
        ws = kgrec.open(tmp_path / order[0], names=pipeline)
        for item in order:
            write(ws, **{item: texts[item]})
            if item == "a":
                ws.ingest_graph(ontology)
        ws.train("popular")
        results.append((ws.annotations().rows(), set(ws.graph())))
    assert results[0] == results[1]


def test_a_changed_setting_makes_training_annotate_afresh(ws):
    write(ws, a="Zentrax supplies Acme.")
    other = kgrec.open(ws.folder, names="none")
    other.train("popular")
    assert (about(other, "a"), facts(other), other.status()["annotated by"]["names"]) == ({"Acme Inc."}, [], ["none"])


def test_a_graph_with_no_new_names_links_nothing_again(ws, monkeypatch):
    write(ws, a="Acme grew.", b="Borvex shrank.")
    forbid(monkeypatch, annotate, "link")
    ws.ingest_graph([{"head": "a", "relation": "cites", "tail": "b"}, {"head": "a", "relation": "in", "tail": "e391"}])
    ws.record("ann", "only-in-the-log")
    ws.train("popular")
    assert about(ws, "a") == {"Acme Inc.", "e391"}


def test_a_text_with_an_audience_tells_others_nothing(ws):
    secret = "Borvex supplies Acme. The Quorvia Research Trust (QRT) knows."
    ws.ingest_items([{"item": "memo", "text": secret, "audience": "board"}])
    write(ws, c="Acme grew.", d="Borvex shrank.", e="QRT won.", f="QRT lost.")
    for _ in range(2):
        assert (about(ws, "e"), about(ws, "memo") >= {"Quorvia Research Trust"}) == ({"QRT"}, True)
        assert ws.search("Quorvia Research Trust") == []
        ws.train("interest-graph")
    said = reasons(ws, history=["c", "e"])
    assert ("QRT" in said, "Quorvia" in said, "supplies" in said) == (True, False, False)


def test_an_undone_merge_stays_undone(ws):
    ws.ingest_items([{"item": "box", "maker": "ACME"}, {"item": "lid", "maker": "ACME"}])
    write(ws, a="Acme Inc. grew.")
    ws.train("interest-graph")
    assert "a" in [hit.item for hit in ws.search("Acme Inc.")] and ws.recommend(history=["a"], topic="urn:x:acme")
    assert ws.unmerge("ACME") == (iris.value_iri("maker", "ACME"), "urn:x:acme")
    assert ws.recommend(history=["a"], topic="urn:x:acme") == []
    ws.ingest_items([{"item": "cup", "maker": "ACME"}])
    ws.train("popular")
    assert (len(ws.merges()), about(ws, "cup")) == (0, {"ACME"})
    with pytest.raises(kgrec.NotFoundError, match="no merged entity"):
        ws.unmerge("ACME")


def test_a_blocked_link_stays_away_with_the_facts_that_rest_on_it(ws):
    write(ws, a="Borvex supplies Acme.", b="Acme grew.")
    ws.train("interest-graph")
    assert ws.block("a", "acme inc.") == "urn:x:acme"
    assert [one.item for one in ws.recommend(history=[], topic="Acme Inc.")] == ["b"]
    ws.ingest_items([{"item": "a", "text": "Borvex supplies Acme again.", "maker": "ACME"}])
    ws.train("popular")
    assert (about(ws, "a"), facts(ws)) == ({"Borvex"}, [])
    ws.block("a", "Acme Inc.", undo=True)
    assert (about(ws, "a"), len(facts(ws))) == ({"Borvex", "Acme Inc."}, 1)
    with pytest.raises(kgrec.NotFoundError, match="Nobody"):
        ws.block("a", "Nobody")


def test_an_item_whose_id_is_an_iri_is_that_node(ws, tmp_path):
    book = "https://example.org/books/1"
    (tmp_path / "book.nt").write_text(f"<{book}> <urn:x:publisher> <urn:x:acme> .")
    ws.ingest_graph(tmp_path / "book.nt", [{"head": book, "relation": "printer", "tail": "urn:x:borvex"}])
    ws.ingest_items([{"item": id, "title": "Dune"} for id in (book, "http://bad host/<%>")])
    assert about(ws, book) == {"Acme Inc.", "Borvex"}
    assert ws.sparql("SELECT ?item { ?item a core:Item }").height == 2
    ws.forget("item", book)
    assert book not in ws.graph().serialize(format="nt")


def test_a_graph_alone_is_exported_as_it_was_given(ws, ontology):
    ontology.write_text(ONTOLOGY + '<urn:y:acme> rdfs:label "ACME" ; :has [ :size 1.50 ] .')
    ws.ingest_graph(ontology)
    ws.export_graph(exported := io.BytesIO(), "jsonld")
    assert isomorphic(rdflib.Graph().parse(data=exported.getvalue(), format="json-ld"), rdflib.Graph().parse(ontology))
    assert len(ws.merges()) == 1


def test_a_broken_shape_is_noted_and_listed(ws, ontology):
    shape = "@prefix sh: <http://www.w3.org/ns/shacl#> . [] a sh:PropertyShape ; sh:targetNode :acme ; sh:path :city ;"
    ontology.write_text(f'{ONTOLOGY}{shape} sh:minCount 1 ; sh:message "no city" .')
    assert ws.ingest_graph(ontology).notes == ["breaks a shape: urn:x:acme, urn:x:city: no city"]
    assert [violation.node for violation in ws.validate()] == ["urn:x:acme"]


@pytest.mark.hub
def test_the_default_name_model(tmp_path, ontology, monkeypatch):
    monkeypatch.delenv("KGREC_NAMES")
    ws = kgrec.open(tmp_path / "default")
    ws.ingest_graph(ontology)
    write(ws, a="The firm Halden Steel supplies Acme, said Maria Lindqvist in Oslo.")
    assert about(ws, "a") == {"Halden Steel", "Acme Inc.", "Maria Lindqvist", "Oslo"}
    assert facts(ws) == [("Halden Steel", "supplies", "Acme Inc.", "a")]
