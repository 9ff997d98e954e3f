import random

import numpy as np
import pytest
import torch

from kgrec.text.topics import TopicClassifier
from kgrec_ingest.errors import InputError, KgrecError

CUES = {"glass": ["bottle", "jar", "furnace"], "paper": ["carton", "pulp", "fibre"], "metal": ["tin", "foil", "steel"]}


def corpus(count):
    draw = random.Random(0)
    labels = [draw.sample(sorted(CUES), draw.choice([1, 1, 2])) for _ in range(count)]
    filler = ["the", "new", "report", "on", "cheap", "making"]
    words = [[draw.choice(CUES[topic]) for topic in own] + draw.sample(filler, 2) for own in labels]
    return [" ".join(draw.sample(own, len(own))) for own in words], labels


@pytest.fixture(scope="module")
def classifier():
    return TopicClassifier.fit(*corpus(80))


def test_files_new_texts_under_one_or_several_topics(classifier):
    found = classifier.predict(["The Jar report", "cheap foil on carton", "", "zzz qqq"])
    assert [sorted(topic for topic, _ in own) for own in found] == [["glass"], ["metal", "paper"], [], []]


def test_embeds_texts_of_a_topic_together_whatever_their_length_or_batch(classifier):
    texts = ["new bottle", "the jar", "the pulp", "new bottle " * 1000, "pulp " * 256 + "jar " * 256, "pulp " * 256]
    vectors = classifier.embed(texts)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[1] @ vectors[2]
    assert vectors[4] @ vectors[5] < 0.9  # the end of a long text counts
    np.testing.assert_allclose(vectors[1], classifier.embed(texts[1:2])[0], atol=1e-5)


def test_round_trip(classifier):
    copy = TopicClassifier.from_bytes(classifier.to_bytes())
    assert copy.topics == ["glass", "metal", "paper"]
    assert copy.predict(["new tin"]) == classifier.predict(["new tin"]) != [[]]
    with pytest.raises(InputError, match="train it again"):
        TopicClassifier.from_bytes(classifier.to_bytes()[:-9])


def test_row_order_changes_nothing_and_the_callers_random_state_is_kept(monkeypatch):
    monkeypatch.setattr("kgrec_ingest.neural.bilstm._MOST_ROUNDS", 1)
    texts, labels = corpus(30)
    state = torch.get_rng_state()
    assert TopicClassifier.fit(texts, labels).to_bytes() == TopicClassifier.fit(texts[::-1], labels[::-1]).to_bytes()
    assert torch.equal(state, torch.get_rng_state())


def test_nan_is_an_error(monkeypatch):
    monkeypatch.setattr("torch.nn.Dropout.forward", lambda self, x: x * float("nan"))
    with pytest.raises(KgrecError, match="not a number"):
        TopicClassifier.fit(*corpus(20))


@pytest.mark.parametrize(("texts", "labels"), [([], []), (["a", "b"], [["x"], ["x"]]), (["a"], [["x"], ["y"]])])
def test_refuses_what_cannot_be_learned(texts, labels):
    with pytest.raises(InputError):
        TopicClassifier.fit(texts, labels)
