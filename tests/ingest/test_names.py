import random

import pytest
import spacy
import torch
import transformers

from kgrec_ingest.errors import InputError, ModelUnavailableError
from kgrec_ingest.names import name_finder
from kgrec_ingest.names.lstm import LstmTagger
from kgrec_ingest.names.tags import with_repeats
from kgrec_ingest.records import Name
from kgrec_ontology import iris

PRODUCT = "urn:example:Product"


def spelt(text, names):
    return [(text[name.start : name.end], name.type) for name in names]


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    """A transformer that reads 8 tokens at a time, and is wired to give each token a fixed label."""
    folder = tmp_path_factory.mktemp("tagger")
    labels = ["O", "B-PER", "I-PER", "B-LOC", "B-DATE"]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##son", "will"], 0)
    tokens |= {"Ann": 1, "Will": 1, "Ander": 2, ",": 2, "Leeds": 3, "leeds": 3, "Hull": 3, "May": 4}
    config = transformers.BertConfig(
        vocab_size=len(tokens), hidden_size=8, num_hidden_layers=0, num_attention_heads=1,
        max_position_embeddings=16, id2label=dict(enumerate(labels)),
    )  # fmt: skip
    model = transformers.BertForTokenClassification(config)
    model.bert.embeddings.word_embeddings.weight.data = torch.eye(8)[list(tokens.values())]
    model.classifier.weight.data = 9 * torch.eye(5, 8)
    model.save_pretrained(folder)
    vocabulary = {token: i for i, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False, model_max_length=10).save_pretrained(folder)
    return name_finder(str(folder))


def test_names_are_whole_words_at_character_offsets(finder):
    text, done = "😀 Ann\nAnderson, of Leeds came in May.", []
    found = finder.find([text, "", "\u200b"], on_done=done.append)
    assert spelt(text, found[0]) == [("Ann\nAnderson", iris.PERSON), ("Leeds", iris.PLACE)]
    assert found[1:] == [[], []]
    assert sum(done) == 3


def test_only_unexplained_capitals_are_read(finder):
    assert finder.find(["Will we go to leeds?"]) == [[]]
    assert finder.find(["Hull is wet."]) == [[Name(0, 4, iris.PLACE)]]


def test_a_sentence_longer_than_the_model_is_read_to_its_end(finder):
    text = "to Leeds and " * 40 + "Hull"
    assert spelt(text, finder.find([text])[0]) == [("Leeds", iris.PLACE)] * 40 + [("Hull", iris.PLACE)]


def test_repeats_are_whole_words_outside_other_names():
    text = "Ray sang. Rayon is not Ray Lee, said Ray."
    names = with_repeats(text, [Name(37, 40, iris.PERSON), Name(23, 30, iris.THING)])
    assert names == [Name(0, 3, iris.PERSON), Name(23, 30, iris.THING), Name(37, 40, iris.PERSON)]


@pytest.mark.hub
def test_default_model():
    text = "Maria Kowalczyk left Siemens for a job in Rotterdam, where she learned Dutch."
    assert spelt(text, name_finder().find([text])[0]) == [
        ("Maria Kowalczyk", iris.PERSON),
        ("Siemens", iris.ORGANISATION),
        ("Rotterdam", iris.PLACE),
        ("Dutch", iris.THING),
    ]


def test_spacy_pipeline(tmp_path, monkeypatch):
    monkeypatch.setattr("kgrec_ingest.names.spacy_finder._PART_CHARACTERS", 40)
    nlp = spacy.blank("en")
    nlp.to_disk(tmp_path)
    with pytest.raises(InputError, match="no component"):
        name_finder(f"spacy:{tmp_path}")
    patterns = {"GPE": "New York", "DATE": "May", "PRODUCT": "Boxo"}
    nlp.add_pipe("entity_ruler").add_patterns([{"label": k, "pattern": v} for k, v in patterns.items()])
    nlp.to_disk(tmp_path)
    text, done = "In May Boxo sold in New York. " * 5, []
    found = name_finder(f"spacy:{tmp_path}").find([text, ""], on_done=done.append)
    assert spelt(text, found[0]) == [("Boxo", iris.THING), ("New York", iris.PLACE)] * 5
    assert (found[1], sum(done)) == ([], 2)
    with pytest.raises(ModelUnavailableError, match="spacy download"):
        name_finder("spacy:no_such_pipeline")


@pytest.fixture(scope="module")
def tagger():
    draw = random.Random(0)
    texts, names = [], []
    for _ in range(120):
        first, second = ("".join(draw.choices("aeioubdgklmnprstvz", k=5)).title() for _ in range(2))
        opening, name, type = draw.choice(
            [("We ship in ", f"{first} {second}", PRODUCT), ("They flew to ", first, iris.PLACE)]
        )
        texts.append(f"{opening}{name} today.")
        names.append([Name(len(opening), len(opening + name), type)])
    return LstmTagger.fit(texts, names)


def test_lstm_finds_new_instances_of_any_class_by_context(tagger):
    text = "We ship in Flexo Wrap today. They flew to Quito today."
    for candidate in tagger, LstmTagger.from_bytes(tagger.to_bytes()):
        found = candidate.find([text, ""])
        assert spelt(text, found[0]) == [("Flexo Wrap", PRODUCT), ("Quito", iris.PLACE)]
        assert found[1] == []


@pytest.mark.parametrize("names", [[], [[]], [[Name(2, 9, PRODUCT)]]])
def test_lstm_refuses_bad_lessons(names):
    with pytest.raises(InputError):
        LstmTagger.fit(["A box"], names)
