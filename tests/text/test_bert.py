import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.numpy import save_file

from kgrec.text.bert import BertEncoder
from kgrec_ingest.errors import InputError
from kgrec_ingest.neural import DEFAULT_EMBEDDING_MODEL

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "box", "film", "glass", "tin"]


@pytest.fixture
def folder(tmp_path):
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=9, hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2
    )
    transformers.BertModel(config).save_pretrained(tmp_path)
    transformers.BertTokenizer({word: i for i, word in enumerate(WORDS)}).save_pretrained(tmp_path)
    return tmp_path


def add_modules(folder, **modules):
    listed = [{"path": kind, "type": f"sentence_transformers.models.{kind}"} for kind in ["Transformer", *modules]]
    (folder / "modules.json").write_text(json.dumps(listed))
    for kind, settings in modules.items():
        (folder / kind).mkdir()
        (folder / kind / "config.json").write_text(json.dumps(settings))


def token_vectors(model, text):
    inputs = transformers.AutoTokenizer.from_pretrained(model)(text, return_tensors="pt")
    return transformers.AutoModel.from_pretrained(model)(**inputs)[0][0].detach().numpy()


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        (None, lambda tokens: tokens.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda tokens: tokens[0]),
        ({"pooling_mode": "max"}, lambda tokens: tokens.max(0)),
    ],
)
def test_pools_as_the_model_says(folder, settings, pool):
    if settings:
        add_modules(folder, Pooling=settings)
    (vector,) = BertEncoder(str(folder)).encode(["Glass box"])
    np.testing.assert_allclose(vector, unit(pool(token_vectors(folder, "Glass box"))), atol=2e-3)


def test_applies_a_dense_layer(folder):
    add_modules(folder, Pooling={"pooling_mode": "cls"}, Dense={"activation_function": "torch.nn.Tanh"})
    weight = np.eye(4, 32, dtype=np.float32)
    save_file({"linear.weight": weight, "linear.bias": np.ones(4, "f")}, folder / "Dense/model.safetensors")
    expected = unit(np.tanh(token_vectors(folder, "tin")[0, :4] + 1))
    np.testing.assert_allclose(BertEncoder(str(folder)).encode(["tin"])[0], expected, atol=2e-3)


def test_refuses_a_module_that_it_would_ignore(folder):
    add_modules(folder, Pooling={"pooling_mode": "cls"}, Router={})
    with pytest.raises(InputError, match="Router"):
        BertEncoder(str(folder))


def test_a_long_text_is_pooled_from_all_of_its_chunks(folder):
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    whole, first, second = BertEncoder(str(folder)).encode(["box box film tin", "box box film", "tin"])
    np.testing.assert_allclose(whole, unit(5 * first + 3 * second), atol=1e-5)


def test_empty_input_and_progress(folder):
    encoder, done = BertEncoder(str(folder)), []
    assert encoder.encode([]).shape == (0, 32)
    vectors = encoder.encode(["", " ", "box"], done.append)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert sum(done) == 3


@pytest.mark.hub
def test_default_model_is_close_to_full_precision():
    texts = ["Corrugated board protects parcels in transit.", "A survey of graph neural networks"]
    for text, vector in zip(texts, BertEncoder().encode(texts), strict=True):
        assert vector @ unit(token_vectors(DEFAULT_EMBEDDING_MODEL, text).mean(0)) > 0.99
