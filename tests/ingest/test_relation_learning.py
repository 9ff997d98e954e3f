import json
import random
import re
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Mention, Name
from kgrec_ingest.relations.alignment import locate
from kgrec_ingest.relations.examples import Example, distant_examples, read_labelled
from kgrec_ingest.relations.features import _list_openers
from kgrec_ingest.relations.heads import ArgumentTagger
from kgrec_ingest.relations.learned import LearnedExtractor
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyClass, Relation

FIRM, PRODUCT = "urn:test:Firm", "urn:test:Product"
MAKES, SUPPLIES, STAFF = "urn:test:makes", "urn:test:supplies", "urn:test:staff"
ONTOLOGY = Ontology(
    {iri: OntologyClass(iri, (iris.local_name(iri).lower(),), ()) for iri in (FIRM, PRODUCT, iris.PERSON)},
    {
        MAKES: Relation(MAKES, ("makes",), (), (FIRM,), (PRODUCT,), False),
        SUPPLIES: Relation(SUPPLIES, ("supplies",), (), (FIRM,), (FIRM,), False),
        STAFF: Relation(STAFF, ("staff",), (), (FIRM,), (iris.XSD + "integer",), True),
    },
    {},
)
FIRMS = ["Acme", "Borvik", "Caldor", "Dunmore", "Elvane", "Fenwick"]
PRODUCTS = ["Foldo", "Wrapo", "Boxel", "Lidra"]
SHAPES = [
    ("{a} makes {p}.", [("{a}", "makes", "{p}")]),
    ("{p} is made by {a}.", [("{a}", "makes", "{p}")]),
    ("{a} supplies {b} with boxes.", [("{a}", "supplies", "{b}")]),
    ("{a} has {n} staff.", [("{a}", "staff", "{n}")]),
    ("Last year {a} met {b} in court.", []),
]


def examples():
    choose = random.Random(0)
    for text, triples in SHAPES * 10:
        fill = dict(zip("ab", choose.sample(FIRMS, 2), strict=True))
        fill |= {"p": choose.choice(PRODUCTS), "n": choose.randrange(10, 99)}
        yield Example(text.format(**fill), tuple(tuple(x.format(**fill) for x in one) for one in triples))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A small BERT with random weights: it knows no English, but tells words and positions apart."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import BertConfig, BertForTokenClassification

    folder = tmp_path_factory.mktemp("model")
    words = sorted({word for one in examples() for word in re.findall(r"[A-Za-z]+|\.", one.text)})
    tokeniser = Tokenizer(models.WordLevel({w: i for i, w in enumerate(["?", "<", ">", *words])}, "?"))
    tokeniser.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokeniser.post_processor = processors.BertProcessing((">", 2), ("<", 1))
    tokeniser.save(str(folder / "tokenizer.json"))
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(words) + 3, id2label={0: "O", 1: "B-ORG", 2: "I-ORG"}, **sizes)
    BertForTokenClassification(config).save_pretrained(folder)
    return {"model": str(folder), "embedder": str(folder)}


@pytest.fixture(scope="module")
def extractor(tiny):
    return LearnedExtractor.fit(ONTOLOGY, list(examples()), **tiny)


def alone(extractor, text):
    return extractor.extract([text], [[]], {})[0]


def stated(found):
    labels = {entity.iri: entity.label for entity in found.entities}
    return [(labels.get(f.subject, f.subject), f.predicate, labels.get(f.object, f.object)) for f in found.facts]


def test_it_finds_arguments_and_direction_itself(extractor):
    text = "Lidra is made by Fenwick. Last year Acme met Borvik in court.\n\nCaldor supplies Acme with boxes."
    found = alone(extractor, text)
    assert stated(found) == [("Fenwick", MAKES, "Lidra"), ("Caldor", SUPPLIES, "Acme")]
    assert found.facts[0].sentence == "Lidra is made by Fenwick."
    names = [(text[m.start : m.end], e.types) for m, e in zip(found.mentions, found.entities, strict=True)]
    assert names[:2] == [("Lidra", (PRODUCT,)), ("Fenwick", (FIRM,))]
    assert "Borvik" not in dict(names)


def test_a_value_is_a_literal_and_no_entity(extractor):
    found = alone(extractor, "Acme has 120 staff.")
    assert [(f.predicate, f.object, f.datatype) for f in found.facts] == [(STAFF, "120", iris.XSD + "integer")]
    assert [entity.label for entity in found.entities] == ["Acme"]


def test_mentions_keep_their_entities_and_are_checked(extractor):
    types = {"urn:a": [FIRM], "urn:b": [iris.PERSON]}
    fine, wrong = extractor.extract(["Acme makes Foldo."] * 2, [[Mention(0, 4, iri)] for iri in types], types)
    assert stated(fine) == [("urn:a", MAKES, "Foldo")]
    assert (wrong.facts, wrong.entities) == ([], [])
    assert [one.reason for one in wrong.refused] == [
        'the domain of "makes" is firm, but the subject is of the class person'
    ]


def test_a_supposition_is_no_fact(extractor):
    assert alone(extractor, "Acme makes Foldo.").facts
    assert not alone(extractor, "Acme makes Foldo?").facts


def test_odd_texts(extractor):
    texts = ["", " \n", "\u200b", "Acme", "Acme , " * 300 + "Acme makes Foldo."]
    found = extractor.extract(texts, [[] for _ in texts], {})
    assert [one.facts for one in found[:4]] == [[]] * 4
    assert all(texts[4][m.start : m.end].strip() for m in found[4].mentions)


def test_bytes_round_trip_and_ignore_the_order_of_examples(extractor, tiny):
    data = extractor.to_bytes()
    text = "Dunmore makes Boxel. Dunmore has 40 staff."
    assert len(alone(extractor, text).facts) == 2
    assert alone(LearnedExtractor.from_bytes(data), text) == alone(extractor, text)
    assert LearnedExtractor.fit(ONTOLOGY, list(examples())[::-1], **tiny).to_bytes() == data
    with pytest.raises(InputError, match="train it again"):
        LearnedExtractor.from_bytes(data[:-9])


def test_unusable_triples_are_reported_by_line(tiny):
    bad = Example("Acme makes Foldo.", (("Acme", "owns", "Foldo"), ("Acme", "makes", "Zip")), (), "a.jsonl", 7)
    with pytest.raises(InputError, match="no example has a triple"):
        LearnedExtractor.fit(ONTOLOGY, [bad], model="never loaded")
    assert list(map(str, LearnedExtractor.fit(ONTOLOGY, [bad, *examples()], **tiny).refusals)) == [
        'a.jsonl, line 7: "Zip" is not in the text, so its triples are left out',
        'a.jsonl, line 7: "owns" does not name one relation of the ontology, so its triple is left out',
    ]


@pytest.mark.hub
def test_the_default_models_carry_over_to_new_names():
    found = alone(LearnedExtractor.fit(ONTOLOGY, list(examples())), "Snaplid is made by Northfell Board.")
    assert stated(found) == [("Northfell Board", MAKES, "Snaplid")]


@pytest.mark.hub
def test_relations_with_no_examples_are_named_by_their_labels():
    more = {f"urn:test:{x}": Relation(f"urn:test:{x}", (x,), (), (FIRM,), (), False) for x in ("auditor", "insurer")}
    ontology = Ontology(ONTOLOGY.classes, {**ONTOLOGY.relations, **more}, {})
    acme, borvik, caldor = Mention(0, 4, "urn:a"), Mention(19, 25, "urn:b"), Mention(41, 47, "urn:c")
    text = "Acme is audited by Borvik and insured by Caldor."
    supplied = [Example(f"{a} is supplied by {b}.", ((b, "supplies", a),)) for a, b in pairwise(FIRMS)]
    found = LearnedExtractor.fit(ontology, [*examples(), *supplied]).extract([text], [[acme, borvik, caldor]], {})[0]
    named = {
        ({f.subject, f.object} - {"urn:a"}).pop(): f.predicate for f in found.facts if "urn:a" in (f.subject, f.object)
    }
    assert named == {"urn:b": "urn:test:auditor", "urn:c": "urn:test:insurer"}


@pytest.mark.parametrize(
    ("text", "openers"),
    [
        ("A makes B , C and D", [0, 1, 1, 1]),
        ("A and B make C , D , and E", [0, 0, 2, 2, 2]),
        ("A is in B , C near D", [0, 1, 2, 3]),
    ],
)
def test_lists(text, openers):
    words = text.split()
    assert _list_openers(words, [(i, i + 1) for i, word in enumerate(words) if word.isupper()]) == openers


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000))
def test_decoding_finds_the_best_arguments(seed):
    scores = np.random.default_rng(seed).normal(size=(4, 9))

    def total(arguments):
        return scores[range(4), ArgumentTagger.tags(4, arguments)].sum()

    def every_choice(start):
        if start == 4:
            return [{}]
        opened = product(range(start + 1, 5), range(2))
        with_one = [{(start, end): kind, **rest} for end, kind in opened for rest in every_choice(end)]
        return every_choice(start + 1) + with_one

    assert ArgumentTagger(1, 1, 2).decode(scores) == max(every_choice(0), key=total)


@pytest.mark.parametrize(
    ("argument", "text", "places"),
    [
        ("São_Paulo", "In Sao Paulo, and SÃO PAULO.", ["Sao Paulo", "SÃO PAULO"]),
        ("Dune_(novel)", "He wrote Dune.", ["Dune"]),
        ('"Acme Inc."', "Acme Inc. grew.", ["Acme Inc."]),
        ("1954-07-29", "Out on July 29th, 1954.", ["July 29th, 1954"]),
        ("8500.0", "It has 8,500 staff.", ["8,500"]),
        ("85001", "It has 85002 staff.", []),
        ("1.5", "It has 15 staff.", []),
        ("Pharmaceuticals", "A pharmaceutical firm.", ["pharmaceutical"]),
        ("Burbank,_California", "Born in Burbank.", ["Burbank"]),
        ("United_States", "Tell us of the US.", ["US"]),
        ("Art", "The party starts.", []),
    ],
)
def test_locate(argument, text, places):
    assert [text[start:end] for start, end in locate(argument, text)] == places


def test_read_labelled(tmp_path):
    name = {"start": 0, "end": 4, "type": "firm"}
    triple = {"subject": 0, "relation": "makes", "object": "Foldo"}
    rows = [
        {"id": 1, "sent": "Acme makes Foldo.", "triples": [{"sub": "Acme", "rel": "makes", "obj": "Foldo"}]},
        {"text": "Acme makes Foldo.", "names": [name], "triples": [triple]},
        {"text": "Acme makes Foldo."},
        {"text": "Acme makes Foldo.", "triples": [triple]},
        {"text": "Ac", "names": [name], "triples": []},
        {"text": "a" * 2001, "triples": []},
        ["Acme"],
    ]
    file = tmp_path / "labelled.jsonl"
    file.write_bytes("\n".join(map(json.dumps, rows)).encode("utf-8-sig") + b'\n\n{"text"\n"\xff"\n')
    reading = read_labelled(file)
    acme = Name(0, 4, "firm")
    assert reading.records == [
        Example("Acme makes Foldo.", (("Acme", "makes", "Foldo"),)),
        Example("Acme makes Foldo.", ((acme, "makes", "Foldo"),), (acme,)),
    ]
    causes = {3: '"triples"', 4: "no position", 5: "outside", 6: "2000", 7: '"text"', 9: "not JSON", 10: "utf-8"}
    assert [refusal.line for refusal in reading.refusals] == list(causes)
    assert all(causes[refusal.line] in refusal.cause for refusal in reading.refusals)
    with pytest.raises(InputError, match=r"absent\.jsonl"):
        read_labelled(tmp_path / "absent.jsonl")


def test_distant_examples():
    texts = ["Rain fell. Acme sells Foldo. Acme has 1,200 staff.", "Acme never sold Foldo. Ann met Acme."]
    types = {"Acme": [FIRM], "Foldo": [PRODUCT], "Ann": [iris.PERSON]}
    mentions = [[Mention(*m.span(), m[0]) for m in re.finditer("|".join(types), text)] for text in texts]
    known = [("Acme", MAKES, "Foldo"), ("Acme", STAFF, "1200"), ("Ann", "urn:test:other", "Acme")]
    found = distant_examples(ONTOLOGY, texts, mentions, types, known)
    acme = Name(0, 4, FIRM)
    assert {example.text: example.triples for example in found} == {
        "Acme sells Foldo.": ((acme, MAKES, Name(11, 16, PRODUCT)),),
        "Acme has 1,200 staff.": ((acme, STAFF, "1200"),),
        "Acme never sold Foldo.": (),
    }
    assert distant_examples(ONTOLOGY, texts[::-1], mentions[::-1], types, known[::-1]) == found
    assert len(distant_examples(ONTOLOGY, texts, mentions, types, known, limit=2)) == 2
