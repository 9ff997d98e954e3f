import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest.rdf import read_rdf
from kgrec_ingest.records import Mention
from kgrec_ingest.relations.literals import find_literals
from kgrec_ingest.relations.triggers import TriggerExtractor
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology
from kgrec_ontology.triples import PACKAGING_FILE, bundled

PACK = "urn:kgrec:packaging:"
TYPES = {
    **{name: [PACK + "Company"] for name in ("Acme", "Beta", "Gamma")},
    **{name: [PACK + "Product"] for name in ("Foldo", "Wrapo")},
    **{name: [iris.PERSON] for name in ("Ann", "Bo")},
    "Newco": [iris.ORGANISATION],
    "Leeds": [iris.PLACE],
    "kraftliner": [PACK + "KnowledgePoint"],
    "chief executive": [iris.TOPIC],
}
WORDS = [*TYPES, "makes", "supplies", "by", "is", "and", "CEO", "of", "'s", "§1", "1990", *",§()."]
VALUES = """
@prefix : <urn:test:> . @prefix pack: <urn:kgrec:packaging:> . @prefix core: <urn:kgrec:core:> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
:founded rdfs:domain pack:Company ; rdfs:range xsd:date ; core:trigger "founded in", "founded on" .
:netIncome rdfs:domain pack:Company ; rdfs:range xsd:decimal .
:basedIn rdfs:domain pack:Company ; rdfs:range <https://schema.org/Place> .
"""


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    file = tmp_path_factory.mktemp("ontology") / "values.ttl"
    file.write_text(VALUES)
    triples = pl.concat([bundled(PACKAGING_FILE), read_rdf(file).records])
    extractor = TriggerExtractor(Ontology.from_triples(triples))

    def run(text):
        mentions = [Mention(*found.span(), found[0]) for found in re.finditer("|".join(TYPES), text)]
        return extractor.extract([text], [mentions], TYPES)[0]

    return run


def stated(extraction):
    """The facts in short, without `upstream`, which mirrors `downstream`."""
    facts = (f"{f.subject} {iris.local_name(f.predicate)} {f.object}" for f in extraction.facts)
    return ", ".join(sorted(fact for fact in facts if "upstream" not in fact))


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Acme makes Foldo.", "Acme hasProduct Foldo"),
        ("Last year Acme also made and sold the Foldo tray.", "Acme hasProduct Foldo"),
        ("Acme has launched a new tray, Foldo.", "Acme hasProduct Foldo"),
        ("Acme launched a tray called Foldo.", "Acme hasProduct Foldo"),
        ("Foldo is made by Acme.", "Acme hasProduct Foldo"),
        ("Foldo was developed in Leeds by Acme.", "Acme hasProduct Foldo"),
        ("Shops like Foldo, made by Acme.", "Acme hasProduct Foldo"),
        ("Foldo is a folding tray produced by Acme.", "Acme hasProduct Foldo"),
        ("Acme, the maker of Foldo, grew.", "Acme hasProduct Foldo"),
        ("Acme, a rival of Beta, makes Foldo.", "Acme hasProduct Foldo"),
        ("Beta sued Acme, which makes Foldo.", "Acme hasProduct Foldo"),
        ("Acme of Leeds makes Foldo.", "Acme hasProduct Foldo"),
        ("Acme said that it makes Foldo.", "Acme hasProduct Foldo"),
        ("Acme not only makes Foldo, it prints it.", "Acme hasProduct Foldo"),
        ("Beta does not sell Wrapo, but Acme makes Foldo.", "Acme hasProduct Foldo"),
        ("Acme makes Foldo and Wrapo.", "Acme hasProduct Foldo, Acme hasProduct Wrapo"),
        ("Acme and Beta make Foldo.", "Acme hasProduct Foldo, Beta hasProduct Foldo"),
        ("Acme makes Foldo and Beta makes Wrapo.", "Acme hasProduct Foldo, Beta hasProduct Wrapo"),
        ("Acme makes Foldo and supplies Beta.", "Acme downstream Beta, Acme hasProduct Foldo"),
        ("Acme supplies Beta, Gamma and Newco.", "Acme downstream Beta, Acme downstream Gamma, Acme downstream Newco"),
        ("Acme supplies Beta and Gamma supplies Newco.", "Acme downstream Beta, Gamma downstream Newco"),
        ("Acme sells kraftliner to Beta.", "Acme downstream Beta"),
        ("Beta is supplied by Acme.", "Acme downstream Beta"),
        ("Acme is a big supplier to Beta.", "Acme downstream Beta"),
        ("Ann, chief executive of Acme, spoke.", "Acme executive Ann"),
        ("Ann is the founder and CEO of Acme.", "Acme executive Ann"),
        ("Acme's chief executive, Ann, met Bo.", "Acme executive Ann"),
        ("Acme CEO Ann said so.", "Acme executive Ann"),
        ("Ann, Acme’s new CEO, spoke.", "Acme executive Ann"),
        ("The CEO of Acme is Ann.", "Acme executive Ann"),
        ("Acme thanked its CEO, Ann.", "Acme executive Ann"),
        ("Ann leads Acme.", "Acme executive Ann"),
        ("Acme is led\nby Ann.", "Acme executive Ann"),
        ("Acme, based in Leeds, grew.", "Acme basedIn Leeds"),
        ("Acme was founded on 3 May 1990.", "Acme founded 1990-05-03"),
        ("Acme has a net income of $1.5 million.", "Acme netIncome 1500000"),
    ],
)
def test_sentence_shapes(extract, text, facts):
    assert stated(extract(text)) == facts


@pytest.mark.parametrize(
    "text",
    [
        "Acme does not make Foldo.",
        "Acme doesn't make Foldo.",
        "Acme no longer supplies Beta.",
        "Neither Beta nor Acme makes Foldo.",
        "It is false that Acme makes Foldo.",
        "Beta denied that Acme makes Foldo.",
        "If Acme makes Foldo, prices fall.",
        "Acme supplies Beta only if prices fall.",
        "Acme may supply Beta.",
        "Acme plans to make Foldo.",
        "It is rumoured that Acme supplies Beta.",
        "Does Acme make Foldo?",
        "Acme formerly supplied Beta.",
        "Ann, the former CEO of Acme, spoke.",
        "A rival of Acme makes Foldo.",
        "A rival of Gamma and Acme makes Foldo.",
        "Acme supplies Beta's rivals.",
        "Acme supplies more boxes than Beta.",
        "Acme makes trays resembling Foldo.",
        "Acme supplies a brewer, Beta said.",
        "Acme makes boxes. Foldo is one.",
        "Acme supplies Acme.",
        "Acme was founded in Leeds.",
    ],
)
def test_what_is_not_stated(extract, text):
    assert extract(text).facts == []


def test_direction_of_a_mirrored_relation(extract):
    (fact,) = extract("Beta buys its kraftliner from Acme.").facts
    assert (fact.subject, fact.predicate, fact.object) == ("Beta", PACK + "upstream", "Acme")


def test_a_fact_has_its_sentence_places_and_datatype(extract):
    text = "Prices rose. Acme was founded\nin 1990. Few knew."
    (fact,) = extract(text).facts
    assert (fact.object, fact.datatype) == ("1990", iris.XSD + "gYear")
    assert fact.sentence == "Acme was founded in 1990."
    assert [text[start:end] for start, end in fact.spans] == ["Acme", "1990"]


def test_a_breach_is_refused_with_its_reason(extract):
    found = extract("Ann makes Foldo.")
    assert found.facts == []
    assert [(one.fact.subject, one.reason) for one in found.refused] == [
        ("Ann", 'the domain of "has product" is company, but the subject is of the class person')
    ]


def test_a_class_too_broad_to_tell_lowers_confidence(extract):
    assert extract("Newco makes Foldo.").facts[0].confidence < extract("Acme makes Foldo.").facts[0].confidence


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_words_give_only_facts_between_their_mentions(extract, words):
    text = " ".join(words)
    for fact in extract(text).facts:
        assert [text[start:end] for start, end in fact.spans] == [fact.subject, fact.object]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("July 29th, 1954 or 29 July 1954 or 1954-07-29", [("1954-07-29", "date")] * 3),
        ("in Sept. 2001", [("2001-09", "gYearMonth")]),
        ("30/11/1977", [("1977-11-30", "date")]),
        ("03-04-2021", [("03-04-2021", "string")]),
        ("30 February 2021", [("30 February 2021", "string")]),
        ("8,500 staff, 2.50 m, -4", [("8500", "integer"), ("2.5", "decimal"), ("-4", "integer")]),
        ("$1.8 billion", [("1800000000", "integer")]),
        ("007 and 0-7653-0633-X", [("007", "string"), ("0-7653-0633-X", "string")]),
        ("B12, COVID-19, v1.2.3, 1,5", []),
    ],
)
def test_literals(text, values):
    assert [(found.value, iris.local_name(found.datatype)) for found in find_literals(text)] == values


@settings(derandomize=True)
@given(st.dates().filter(lambda day: day.year > 999), st.integers(0, 10**17))
def test_written_values_read_back(day, number):
    found = find_literals(f"On {day.day} {day:%B %Y} it had {number:,} of them.")
    assert [one.value for one in found] == [day.isoformat(), str(number)]


def test_a_term_that_describes_the_next_noun_is_no_object(extract, monkeypatch):
    monkeypatch.setitem(TYPES, "kraftliner", [PACK + "Product"])
    assert stated(extract("Acme makes kraftliner today.")) == "Acme hasProduct kraftliner"
    assert stated(extract("Acme makes kraftliner machines.")) == ""
