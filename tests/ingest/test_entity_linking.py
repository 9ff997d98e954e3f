import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest import frames
from kgrec_ingest.entities.concepts import mine_concepts
from kgrec_ingest.entities.linking import Linker
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ontology import iris

EX = "https://example.org/"


def vocabulary_of(**entities):
    """Each entity is a label, or the rest of an Entity's fields."""
    fields = {EX + id: (value,) if isinstance(value, str) else value for id, value in entities.items()}
    return Vocabulary({iri: Entity(iri, *rest) for iri, rest in fields.items()})


def tags(*values):
    return Vocabulary().extended(Entity(iris.value_iri("tags", value), value) for value in values)


def links(vocabulary, text):
    [mentions] = Linker(vocabulary).link([text])
    return [(text[m.start : m.end], iris.local_name(m.entity)) for m in mentions]


THINGS = vocabulary_of(
    acme="Acme Inc.",
    apple="Apple",
    board=("corrugated board", ("Wellpappe", "瓦楞纸板")),
    plain="board",
    box="box",
    battery="battery",
    cpp="C++",
    it="It",
    who=("World Health Organization", ("WHO",)),
    smith="John Smith",
    okonkwo="Adaeze Okonkwo",
    austen="Austen, Jane",
    williams="Williams",
    zurich="Zürich",
    denmark="Denmark",
    venus="Venus (planet)",
    lca="life cycle assessment",
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Corrugated boards and a board.", [("Corrugated boards", "board"), ("board", "plain")]),
        ("two boxes of batteries", [("boxes", "box"), ("batteries", "battery")]),
        ("aus Wellpappe", [("Wellpappe", "board")]),
        ("生产瓦楞纸板的", [("瓦楞纸板", "board")]),
        ("of corrugated\r\n  board", [("corrugated\r\n  board", "board")]),
        ("of corru-\ngated board", [("corru-\ngated board", "board")]),
        ("of corru\xadgated-board", [("corru\xadgated-board", "board")]),
        ("a life-\ncycle assessment", [("life-\ncycle assessment", "lca")]),
        ("is corrugated. Board it", [("Board", "plain")]),
        ("corrugated\n\nboard", [("board", "plain")]),
        ("on a keyboard they box clever", []),
        ("Acme's rival is not ACME, Inc.", [("Acme", "acme"), ("ACME", "acme")]),
        ("She ate an apple at Apple.", [("Apple", "apple")]),
        ("It is said that it rains.", []),
        ("Those who ask the WHO know.", [("WHO", "who")]),
        ("written in C and C++", [("C++", "cpp")]),
        ("by Jane Austen", [("Jane Austen", "austen")]),
        ("said William in Zurich", [("Zurich", "zurich")]),
        ("a Danish island", [("Danish", "denmark")]),
        ("the orbit of Venus", [("Venus", "venus")]),
        ("said Dr Okonkwo, not Chidi Okonkwo", [("Okonkwo", "okonkwo")]),
        ("said Smith", []),
        ("said J. Smith", [("Smith", "smith")]),
        ("John Smith left. Smith met Anna Smith.", [("John Smith", "smith"), ("Smith", "smith")]),
        ("An LCA helps.", []),
        (
            "A life cycle assessment (LCA) helps. LCAs cost.",
            [("life cycle assessment", "lca"), ("LCA", "lca"), ("LCAs", "lca")],
        ),
        ("An LCA (life cycle assessment)", [("LCA", "lca"), ("life cycle assessment", "lca")]),
        ("", []),
    ],
)
def test_mentions(text, expected):
    assert links(THINGS, text) == expected


def test_an_acronym_defined_as_something_else_is_not_linked():
    vocabulary = vocabulary_of(lda=("latent Dirichlet allocation", ("LDA",)))
    assert links(vocabulary, "We ran LDA.") == [("LDA", "lda")]
    assert links(vocabulary, "We ran linear discriminant analysis (LDA). LDA won.") == []


def test_a_companys_ordinary_word_is_no_short_form():
    vocabulary = vocabulary_of(firm=("Vetro Glass", (), (iris.ORGANISATION,)))
    assert links(vocabulary, "Vetro Glass grew. Glass is heavy.") == [("Vetro Glass", "firm")]


def test_junk_tags_do_not_link():
    vocabulary = tags("the", "a", "to-read", "new", "2008", "ines", "paper", "social_networks")
    text = "A new paper to read in the social network of 2008"
    assert links(vocabulary, text) == [("social network", "social_networks")]


def test_capitals_of_a_sentence_case_thesaurus_mark_no_name():
    concept = ((), (iris.SKOS + "Concept",))
    thesaurus = vocabulary_of(glass=("Glass", *concept), films=("Thin films", *concept))
    assert links(thesaurus, "a thin film on glass") == [("thin film", "films"), ("glass", "glass")]


def test_ambiguity_is_settled_by_context_or_neighbours_or_left():
    names = vocabulary_of(
        planet="Mercury (planet)", god=("Mercury", (), (), "The Roman god of trade"), probe="BepiColombo"
    )
    vocabulary = Vocabulary(names.entities, {EX + "planet": frozenset([EX + "probe"])})
    assert links(vocabulary, "The smallest planet is Mercury.") == [("Mercury", "planet")]
    assert links(vocabulary, "A Roman temple to Mercury.") == [("Mercury", "god")]
    assert ("Mercury", "planet") in links(vocabulary, "BepiColombo flew past Mercury.")
    assert links(vocabulary, "We talked of Mercury.") == []


def test_titles_of_items_are_not_linked():
    rows = [
        row
        for id, title in [("b1", "Dune"), ("b2", "Dune"), ("f1", "It")]
        for row in [
            (iris.node_iri(id), iris.TYPE, iris.ITEM, "", ""),
            (iris.node_iri(id), iris.TITLE, title, iris.STRING, ""),
        ]
    ]
    vocabulary = Vocabulary.from_triples(pl.DataFrame(rows, frames.TRIPLES, orient="row"))
    assert links(vocabulary, "It is better than Dune.") == []


def test_a_text_beyond_spacys_limit_is_linked_to_its_end():
    assert links(THINGS, ("z" * 99 + " ") * 11_000 + "a box") == [("box", "box")]


def test_spacy_is_not_imported_when_there_is_nothing_to_link():
    code = (
        "import sys; from kgrec_ingest.entities.linking import Linker, Vocabulary;"
        "assert Linker(Vocabulary()).link(['a box']) == [[]] and 'spacy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


PIECES = ["corrugated", "board", "John", "Smith", "life cycle assessment", "LCA", "(", ")", "-\n", " ", "."]
LINKER = Linker(THINGS)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_mentions_are_ordered_and_never_overlap(text):
    end = 0
    for mention in LINKER.link([text])[0]:
        assert end <= mention.start < mention.end <= len(text)
        end = mention.end


CORPUS = [
    "The proposed method makes corrugated board stiffer. Results show a new trend.",
    "Results show that corrugated boards resist damp, by the proposed method.",
    "A new support vector machine sorts kraft paper.",
    "We trained support vector machines on 12 ounce cans.",
    "Kraft paper is cheap, in 16 ounce rolls, as is corrugated board.",
    "Acme Foods sells 8 ounce jars.",
    "They left Acme Foods.",
    "Der Preis von der Ware.",
    "Die Farbe von der Kiste.",
    "Nothing here recurs.",
]


def test_concepts_are_the_recurring_topical_phrases():
    concepts = mine_concepts(CORPUS, vocabulary_of(acme="Acme Foods Ltd"))
    assert {c.label for c in concepts} == {"corrugated board", "support vector machine", "kraft paper"}
    assert concepts[0] == Entity(
        "urn:kgrec:concept:corrugated-board", "corrugated board", ("corrugated boards",), (iris.TOPIC,)
    )
    assert links(Vocabulary().extended(concepts), "On Kraft Paper") == [("Kraft Paper", "kraft-paper")]


def test_a_concept_never_hides_a_known_name():
    texts = ["We sell moulded fibre trays.", "A moulded fibre tray is light."]
    assert [concept.label for concept in mine_concepts(texts, Vocabulary())] == ["moulded fibre tray"]
    assert mine_concepts(texts, vocabulary_of(fibre="moulded fibre")) == []


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.permutations(CORPUS))
def test_concepts_ignore_order_repeats_and_earlier_mining(texts):
    concepts = mine_concepts(CORPUS, Vocabulary())
    assert mine_concepts(texts + texts[:3], Vocabulary().extended(concepts)) == concepts


@pytest.mark.parametrize("texts", [[], [""], ["...", "?"], ["one text alone"], ["of the", "in a"]])
def test_a_corpus_with_nothing_to_mine(texts):
    assert mine_concepts(texts, Vocabulary()) == []
