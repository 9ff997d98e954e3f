import polars as pl
import pyoxigraph as ox
import pytest

from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyError, Relation, name_from_iri
from kgrec_ontology.triples import CORE_FILE, PACKAGING_FILE, bundled, from_quads

EX = "http://example.org/"
PACK = "urn:kgrec:packaging:"
PREFIXES = {"": EX, "core": iris.CORE, "owl": iris.OWL, "rdfs": iris.RDFS, "skos": iris.SKOS}
PREFIXES |= {"xsd": iris.XSD, "schema": iris.SCHEMA, "foaf": "http://xmlns.com/foaf/0.1/"}


def triples(turtle):
    head = "".join(f"@prefix {prefix}: <{iri}> ." for prefix, iri in PREFIXES.items())
    return from_quads(ox.parse(head + turtle, ox.RdfFormat.TURTLE))


def ontology(turtle):
    return Ontology.from_triples(triples(turtle))


def test_the_core_is_always_there_and_has_no_relation_to_extract():
    core = ontology("")
    assert {iris.ITEM, iris.TOPIC, iris.PERSON, iris.ORGANISATION, iris.PLACE} <= core.classes.keys()
    assert core.relations == {}
    assert core.weights == {
        "title": 1.0,
        "text": 0.5,
        "tags": 0.8,
        "label": 1.0,
        "aliases": 0.8,
        "description": 0.3,
    }


def test_a_users_weight_wins_even_beside_a_copy_of_the_core():
    both = pl.concat([bundled(CORE_FILE), triples("core:text core:weight 0.25 .")])
    assert Ontology.from_triples(both).weights == ontology("").weights | {"text": 0.25}


@pytest.mark.parametrize("weight", ["0", "-0.5", "1.5", '"heavy"', '"NaN"^^xsd:double', "0.2, 0.4"])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(OntologyError, match="core:text"):
        ontology(f"core:text core:weight {weight} .")


def test_a_weight_for_an_unknown_attribute_lists_the_known_ones():
    with pytest.raises(OntologyError, match="core:title"):
        ontology("core:heading core:weight 0.5 .")


def test_the_packaging_example():
    packaging = Ontology.from_triples(bundled(PACKAGING_FILE))
    assert {relation.labels[0] for relation in packaging.relations.values()} == {
        "has product",
        "upstream",
        "downstream",
        "has patent",
        "executive",
    }
    executive = packaging.relations[PACK + "executive"]
    assert "chief executive" in executive.triggers
    assert packaging.fits([PACK + "Company"], executive.domain)
    assert not packaging.fits([PACK + "Product"], executive.domain)
    assert iris.SKOS + "Concept" in packaging.ancestors(PACK + "KnowledgePoint")


def test_ancestors_survive_cycles_and_skip_restrictions():
    found = ontology(":A rdfs:subClassOf :B, [ a owl:Restriction ] . :B rdfs:subClassOf :C . :C rdfs:subClassOf :B .")
    assert found.ancestors(EX + "A") == {EX + "A", EX + "B", EX + "C"}
    assert found.ancestors(EX + "C") == {EX + "B", EX + "C"}
    assert found.ancestors(EX + "Unknown") == {EX + "Unknown"}


def test_fits():
    found = ontology(":Pilot rdfs:subClassOf foaf:Person .")
    assert found.fits([EX + "Pilot"], [iris.PLACE, iris.PERSON])
    assert found.fits([iris.PERSON], [PREFIXES["foaf"] + "Person"])
    assert not found.fits([iris.PERSON], [EX + "Pilot"])
    assert not found.fits([], [iris.PERSON])
    assert found.fits([], [])
    assert found.fits([EX + "Unknown"], [iris.OWL + "Thing"])


def test_unions_and_super_properties_give_domain_and_range():
    found = ontology("""
        :owns rdfs:domain [ owl:unionOf (:Firm :Bank) ] ; schema:rangeIncludes :Ship .
        :fullyOwns a owl:ObjectProperty ; rdfs:subPropertyOf :owns ; rdfs:range :Tanker ;
            core:trigger "bought", " acquired " .
        :note a owl:AnnotationProperty ; rdfs:domain :Firm .
    """)
    assert found.relations.keys() == {EX + "owns", EX + "fullyOwns"}
    assert found.relations[EX + "fullyOwns"] == Relation(
        EX + "fullyOwns",
        ("fully owns",),
        ("acquired", "bought"),
        (EX + "Bank", EX + "Firm"),
        (EX + "Tanker",),
        literal=False,
    )


@pytest.mark.parametrize(
    ("declaration", "literal"),
    [
        ("a owl:DatatypeProperty", True),
        ("rdfs:range xsd:gYear", True),
        ("rdfs:range rdfs:Literal", True),
        ("rdfs:range schema:Number", True),
        ("rdfs:range :Date", True),
        ("rdfs:range :Date . :Date a owl:Class", False),
        ("rdfs:range :City", False),
        ("a owl:ObjectProperty", False),
    ],
)
def test_literal_relations(declaration, literal):
    assert ontology(f":p {declaration} .").relations[EX + "p"].literal is literal


def test_labels_come_best_first_in_any_row_order():
    rows = triples(':C a owl:Class ; skos:altLabel "auto" ; rdfs:label "Wagen"@de, "car"@en-GB, "car" .')
    assert Ontology.from_triples(rows).classes[EX + "C"].labels == ("car", "Wagen", "auto")
    assert Ontology.from_triples(rows.reverse()) == Ontology.from_triples(rows)


@pytest.mark.parametrize(
    ("local", "name"),
    [("hasISBNCode", "has isbn code"), ("WrittenWork", "written work"), ("part_of", "part of")],
)
def test_names_from_iris(local, name):
    assert name_from_iri(EX + local) == name
