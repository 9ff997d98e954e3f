import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import kgrec
from kgrec.edge import Client, lstm
from kgrec.text.topic_words import word_features
from kgrec.text.topics import TopicClassifier
from kgrec_ingest.neural.bilstm import WordLstm, seeded
from tests.edge.conftest import items_of, unpacked


def untrained(words, topics):
    with seeded(0):
        network = WordLstm.for_corpus([words, words], topics, 128, word_features)
        torch.nn.init.normal_(network.embedding.weight[1:], std=0.3)
    return TopicClassifier(network.eval())


def exported(classifier):
    return lstm.SmallLstm.of(classifier.to_bytes()).limited(lambda word: True, classifier.topics).to_bytes()


def test_numpy_gives_what_torch_gives(monkeypatch):
    monkeypatch.setattr(lstm, "DIRECTIONS", 128)
    words = [f"{n}word" for n in range(50)]
    classifier = untrained(words, list("abcdef"))
    reader = lstm.TopicReader(lstm.SmallLstm.from_bytes(exported(classifier)))
    texts = ["", "unknown only", "1WORD", "2word 3words other 1word 9word", " ".join(words * 6)]
    np.testing.assert_allclose(
        [reader.probabilities(text) for text in texts], classifier.probabilities(texts), atol=0.01
    )


def test_the_largest_network_leaves_room_in_a_bundle():
    rng = np.random.default_rng(0)
    classifier = untrained([rng.bytes(19).hex() for _ in range(26_000)], list(map(str, range(300))))
    assert len(exported(classifier)) < 1_200_000


@pytest.fixture(scope="module")
def learned_template(shop_template, tmp_path_factory):
    folder = shutil.copytree(shop_template, tmp_path_factory.mktemp("learned") / "shop")
    with kgrec.open(folder) as ws, pytest.MonkeyPatch.context() as patch:
        patch.setattr("kgrec_ingest.neural.bilstm._MOST_ROUNDS", 2)
        ws.ingest_items([{"item": f"odd-{n}", "title": "xjword xjword", "tags": "xjtag"} for n in range(3)])
        ws.learn("topics")
    return folder


@pytest.fixture
def learned(learned_template, tmp_path):
    with kgrec.open(shutil.copytree(learned_template, tmp_path / "learned")) as ws:
        yield ws


def test_a_new_text_is_classified_and_ranked_by_its_topic(learned, device):
    client = device(learned, "stranger")
    text = "tinplate lacquer seam"
    assert [label for label, _ in client.classify(text)] == ["metal"]
    assert client.classify("qqq") == []
    assert "new" not in items_of(client.recommend(texts={"new": text}))
    client.record("metal-1")
    found = {result.item: result for result in client.recommend(15, texts={"new": text, "other": "pouch laminate"})}
    assert "other" not in found
    assert [step.target.endswith("metal") for step in found["new"].paths[0]] == [False, True, True]
    assert found["new"].paths[0][-1].source == "new"


def test_the_lstm_keeps_no_word_or_topic_of_forgotten_items(learned, device):
    assert b"w xjword" in unpacked(learned.edge_bundle("ann"))
    for n in range(3):
        learned.forget("item", f"odd-{n}")
    content = unpacked(learned.edge_bundle("ann"))
    assert not [trace for trace in (b"xjwor", b"xjtag", b"zqmer", b"zqtopic") if trace in content]
    assert device(learned, "ann").classify("cullet furnace")[0][0] == "glass"


OFFLINE = """
import sys

def no_network(event, arguments):
    assert not event.startswith("socket."), event

sys.addaudithook(no_network)
from kgrec.edge import Client

client = Client(sys.argv[1], "ann")
client.record("metal-1", "download")
client.interests()
print(client.classify("tinplate lid")[0][0], len(client.recommend(texts={"new": "tinplate lid"})))
print(sorted({"torch", "onnxruntime", "polars", "httpx"} & set(sys.modules)))
"""


def test_needs_no_torch_and_no_network(learned, tmp_path):
    Client(tmp_path, "ann").install(learned.edge_bundle("ann"))
    done = subprocess.run([sys.executable, "-c", OFFLINE, tmp_path], capture_output=True, text=True)
    assert done.stdout.splitlines() == ["metal 10", "[]"], done.stderr
