import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest import frames
from kgrec_ingest.entities.fusion import find_merges
from kgrec_ingest.entities.new import adopt_names
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ingest.records import Mention, Name
from kgrec_ontology import iris
from kgrec_ontology.iris import ORGANISATION, OWL, PERSON, PLACE, RDFS, SKOS, node_iri, value_iri

A, B = "https://a.example/", "https://b.example/"
COMPANY = A + "schema#Company"


def edge(subject, predicate, object):
    return [(subject, predicate, object, "", "")]


def literal(subject, predicate, value, datatype=iris.STRING):
    return [(subject, predicate, value, datatype, "")]


def thing(iri, label, type=None):
    return literal(iri, iris.LABEL, label) + (edge(iri, iris.TYPE, type) if type else [])


def value(column, label):
    return thing(value_iri(column, label), label)


def node(id):
    return edge(node_iri(id), iris.property_iri("in"), node_iri("e1"))


def book(id, title):
    return edge(node_iri(id), iris.TYPE, iris.ITEM) + literal(node_iri(id), iris.TITLE, title)


def graph(rows):
    return pl.DataFrame(rows, frames.TRIPLES, orient="row")


def merges(rows):
    return find_merges(Vocabulary.from_triples(graph(rows)), graph(rows))


def pairs(rows):
    return {(merge.kept, merge.merged) for merge in merges(rows)}


def test_the_vocabulary_holds_what_can_be_named():
    rows = (
        literal(A + "box", SKOS + "prefLabel", "Boîte", "@fr")
        + literal(A + "box", SKOS + "prefLabel", "Box", "@en-GB")
        + literal(A + "box", SKOS + "altLabel", "Carton")
        + literal(A + "box", SKOS + "definition", "A container.")
        + edge(A + "box", A + "madeBy", node_iri("Acme Inc."))
        + edge(node_iri("Acme Inc."), iris.TYPE, COMPANY)
        + thing(COMPANY, "Company", OWL + "Class")
        + thing(A + "schema#Event", "Event", OWL + "Class")
        + thing(B + "genomics", "Genomics", OWL + "Class")
        + thing(B + "old", "Old", OWL + "Class")
        + literal(B + "old", OWL + "deprecated", "true")
        + thing(B + "header", "Topics", OWL + "Ontology")
        + thing(A + "owns", "owns", OWL + "ObjectProperty")
        + thing("_:b0", "Blank")
        + node("e3961")
        + book("dune", "Dune")
    )
    vocabulary = Vocabulary.from_triples(graph(rows))
    assert set(vocabulary.entities) == {A + "box", B + "genomics", node_iri("Acme Inc.")}
    assert vocabulary.entities[A + "box"] == Entity(A + "box", "Box", ("Boîte", "Carton"), (), "A container.")
    assert vocabulary.neighbours[node_iri("Acme Inc.")] == {A + "box"}
    assert Vocabulary.from_triples(graph(rows[::-1])) == vocabulary
    assert Vocabulary.from_triples(graph([])) == Vocabulary()


ACME = thing(A + "acme", "Acme Inc.", COMPANY)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (node("Acme Inc.") + node("ACME"), (node_iri("Acme Inc."), node_iri("ACME"))),
        (ACME + value("publisher", "ACME"), (A + "acme", value_iri("publisher", "ACME"))),
        (ACME + thing(B + "x", "ACME", B + "Company"), (A + "acme", B + "x")),
        (ACME + thing("urn:kgrec:name:acme", "Acme", ORGANISATION), (A + "acme", "urn:kgrec:name:acme")),
        (
            ACME + thing(A + "x", "Roadrunner") + edge(A + "x", OWL + "sameAs", A + "acme"),
            (A + "acme", A + "x"),
        ),
        (ACME + edge(A + "acme", SKOS + "exactMatch", "a:unlabelled"), (A + "acme", "a:unlabelled")),
        (
            ACME + book("b", "Acme") + edge(A + "acme", OWL + "sameAs", node_iri("b")),
            (node_iri("b"), A + "acme"),
        ),
        (
            value("tags", "thin_film") + thing(B + "x", "Thin films", SKOS + "Concept"),
            (B + "x", value_iri("tags", "thin_film")),
        ),
        (
            value("tags", "data-mining")
            + value("keywords", "datamining")
            + edge(node_iri("e1"), A + "tag", value_iri("tags", "data-mining")),
            (value_iri("tags", "data-mining"), value_iri("keywords", "datamining")),
        ),
    ],
)
def test_variants_are_merged(rows, expected):
    assert pairs(rows) == {expected}


KEPT_APART = {
    "two books": book("b1", "Dune") + book("b2", "Dune") + value("tags", "dune"),
    "types": thing(A + "x", "Jordan", PERSON) + thing(B + "x", "Jordan", PLACE),
    "stated across types": thing(A + "x", "Ann", PERSON)
    + thing(B + "x", "Oslo", PLACE)
    + edge(A + "x", OWL + "sameAs", B + "x"),
    "disjoint classes": thing(A + "x", "Ann", A + "P")
    + thing(B + "x", "Oslo", A + "Q")
    + edge(A + "P", OWL + "disjointWith", A + "Q")
    + edge(A + "x", OWL + "sameAs", B + "x"),
    "one vocabulary": ACME + thing(A + "other", "Acme Inc.", COMPANY),
    "related": thing(A + "x", "Durham") + thing(B + "x", "Durham") + edge(A + "x", A + "in", B + "x"),
    "columns": value("language", "fra") + value("country", "fra"),
    "columns through a third": value("language", "Tonga") + value("country", "Tonga") + thing(A + "x", "Tonga"),
    "codes": value("language", "fr") + thing(A + "france", "FR"),
    "ambiguous": thing(A + "x", "Mercury") + thing(A + "y", "Mercury (planet)") + value("tags", "mercury"),
    "legal forms": node("Acme Inc.") + node("Acme GmbH") + node("ACME"),
    "topic and name": thing(A + "x", "Apple", COMPANY) + thing("urn:kgrec:concept:apple", "apple", iris.TOPIC),
    "surnames": value("author", "Robert") + value("author", "Roberts"),
    "numbers": value("age", "<5 years")
    + value("age", ">5 years")
    + value("age", "1.5 years")
    + value("age", "15 years"),
    "languages": value("tags", "visual c") + value("tags", "visual c++"),
}


@pytest.mark.parametrize("case", KEPT_APART)
def test_namesakes_are_kept_apart(case):
    assert merges(KEPT_APART[case]) == []


def test_different_from_undoes_one_merge_and_leaves_the_rest():
    rows = ACME + node("ACME") + value("brand", "Acme")
    assert len(merges(rows)) == 2
    undone = rows + edge(node_iri("ACME"), OWL + "differentFrom", A + "acme")
    assert pairs(undone) == {(A + "acme", value_iri("brand", "Acme"))}


def test_a_loose_mapping_does_not_unite_one_vocabularys_entities():
    rows = ACME + thing(A + "zenith", "Zenith") + thing(B + "x", "Makers")
    rows += edge(A + "acme", SKOS + "exactMatch", B + "x") + edge(A + "zenith", SKOS + "exactMatch", B + "x")
    assert pairs(rows) == {(A + "acme", B + "x")}


def test_merging_unites_what_is_known():
    rows = (
        ACME
        + thing(B + "x", "ACME", ORGANISATION)
        + edge(COMPANY, RDFS + "subClassOf", ORGANISATION)
        + literal(B + "x", RDFS + "comment", "Makes anvils.")
        + edge(B + "x", B + "makes", node_iri("anvil"))
    )
    united = Vocabulary.from_triples(graph(rows)).merged(merges(rows))
    assert B + "x" not in united.entities
    assert united.entities[A + "acme"] == Entity(
        A + "acme", "Acme Inc.", ("ACME",), (COMPANY, ORGANISATION), "Makes anvils."
    )
    assert united.neighbours == {A + "acme": {node_iri("anvil")}, node_iri("anvil"): {A + "acme"}}


IRIS = [f"https://{n}.example/x" for n in range(6)]
PAIRS = st.lists(st.permutations(IRIS).map(lambda order: order[:2]), max_size=5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["Acme", "ACME Inc.", "Zenith"]), min_size=6, max_size=6), PAIRS, PAIRS)
def test_different_entities_never_meet_whatever_the_order(labels, same, different):
    rows = [row for iri, label in zip(IRIS, labels, strict=True) for row in thing(iri, label)]
    rows += [row for a, b in same for row in edge(a, OWL + "sameAs", b)]
    rows += [row for a, b in different for row in edge(a, OWL + "differentFrom", b)]
    found = merges(rows)
    kept = {merge.merged: merge.kept for merge in found}
    assert len(kept) == len(found) and kept.keys().isdisjoint(kept.values())
    assert all(kept.get(a, a) != kept.get(b, b) for a, b in different)
    assert different or all(kept.get(a, a) == kept.get(b, b) for a, b in same)
    assert merges(rows[::-1]) == found


def adopt(marked, linked=()):
    """Adopts the names marked [P:person], [O:organisation] and [L:place]."""
    text, names = "", []
    for plain, type, name in re.findall(r"([^\[]*)(?:\[(\w):([^\]]*)\])?", marked):
        text += plain + name
        if name:
            names.append(Name(len(text) - len(name), len(text), {"P": PERSON, "O": ORGANISATION, "L": PLACE}[type]))
    entities, [mentions] = adopt_names([text], [names], [list(linked)])
    return entities, [(text[m.start : m.end], m.entity.removeprefix("urn:kgrec:name:")) for m in mentions]


def test_short_forms_and_acronyms_resolve_to_the_long_form():
    entities, mentions = adopt(
        "[P:Dr Ann Lee] joined [O:the Nordic Fibre\nCouncil] ([O:NFC]). [P:Lee] praised [O:NFC's] work."
    )
    assert entities == [
        Entity("urn:kgrec:name:ann-lee", "Ann Lee", (), (PERSON,)),
        Entity("urn:kgrec:name:nordic-fibre-council", "Nordic Fibre Council", ("NFC",), (ORGANISATION,)),
    ]
    assert [text for text, iri in mentions if iri == "ann-lee"] == ["Ann Lee", "Lee"]
    assert [iri for text, iri in mentions if text == "NFC"] == ["nordic-fibre-council"] * 2


def test_a_shared_surname_is_left_alone():
    _, mentions = adopt("[P:Ann Okonkwo] met [P:Bo Okonkwo], and [P:Okonkwo] left.")
    assert [text for text, _ in mentions] == ["Ann Okonkwo", "Bo Okonkwo"]


def test_covered_names_and_junk_are_dropped():
    text = "[O:Acme Inc.] in [O:Figure 2], [P:J.], [O:Gen]omics, [O:the], [P:Smith], "
    text += "support vector machines ([O:SVM])"
    assert adopt(text, [Mention(0, 4, A + "acme")]) == ([], [("Acme", A + "acme")])


def test_a_mined_concept_gives_way_to_a_longer_name():
    concept = Mention(0, 11, "urn:kgrec:concept:kraft-paper")
    assert adopt("[O:Kraft Paper Council]", [concept])[1] == [("Kraft Paper Council", "kraft-paper-council")]
    assert [entity.label for entity in adopt("[O:Kraft Paper]", [concept])[0]] == ["Kraft Paper"]
    assert adopt("[O:Kraft] Paper", [concept])[0] == []


def test_separate_ingests_agree_on_iris():
    assert adopt("[O:Zürich Mills]")[1][0][1] == adopt("at [L:ZURICH MILLS]")[1][0][1]
    assert adopt("[O:Amazon]")[1] != adopt("[L:Amazon]")[1]


def test_terms_and_codes_are_no_organisations():
    text = "[O:Shoppers] like [O:Apple], [O:IBM], [O:DSDV] and [O:Neural Networks], as neural networks are cheap."
    found = {entity.label: entity.types for entity in adopt(text)[0]}
    assert found == {"Apple": (iris.ORGANISATION,), "IBM": (iris.ORGANISATION,), "DSDV": (iris.THING,)}
    found = adopt("[O:Dostie] et al. gave [O:Growing Up Digital] to the [O:Royal Society].")[0]
    assert [entity.types for entity in found] == [(PERSON,), (iris.THING,), (ORGANISATION,)]
