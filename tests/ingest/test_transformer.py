"""The 8-bit graph against transformers' own networks, on tiny random models."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from kgrec_ingest.errors import InputError, ModelUnavailableError
from kgrec_ingest.neural.batches import blocks, equal_length_batches
from kgrec_ingest.neural.hub import model_folder
from kgrec_ingest.neural.transformer import Transformer

SEQUENCES = [[4, 5, 6], [7], [6, 6, 4], list(range(4, 18))]


def save_model(folder, model_type):
    """A random tagger with big weights everywhere, so that a weight left out or misplaced shows."""
    torch.manual_seed(0)
    sizes = {"hidden_dim": 64} if model_type == "distilbert" else {"intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=20, hidden_size=32, num_hidden_layers=2, num_attention_heads=4,
        max_position_embeddings=18 if model_type in ("roberta", "mpnet") else 16, num_labels=5, **sizes,
    )  # fmt: skip
    model = transformers.AutoModelForTokenClassification.from_config(config).eval()
    for weights in model.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    model.save_pretrained(folder)
    tokeniser = Tokenizer(models.WordLevel({"?": 0, "<": 2, ">": 3}, "?"))
    tokeniser.pre_tokenizer = pre_tokenizers.Whitespace()
    tokeniser.post_processor = processors.BertProcessing((">", 3), ("<", 2))
    tokeniser.save(str(folder / "tokenizer.json"))
    return model


def outputs(transformer, sequences):
    by_position = {i: row for batch, rows in transformer.run(sequences) for i, row in zip(batch, rows, strict=True)}
    return [by_position[i] for i in range(len(sequences))]


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "roberta", "mpnet"])
@pytest.mark.parametrize("classify", [False, True])
def test_agrees_with_transformers(tmp_path, model_type, classify):
    model = save_model(tmp_path, model_type)
    transformer = Transformer(str(tmp_path), classify)
    assert transformer.capacity() == 14
    for ids, found in zip(SEQUENCES, outputs(transformer, SEQUENCES), strict=True):
        expected = (model if classify else model.base_model)(torch.tensor([[2, *ids, 3]]))[0][0].detach().numpy()
        assert np.linalg.norm(found - expected) < 0.04 * np.linalg.norm(expected)


def test_batch_mates_and_threads_change_nothing(tmp_path, monkeypatch):
    save_model(tmp_path, "bert")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = [outputs(Transformer(str(tmp_path)), [ids])[0] for ids in SEQUENCES]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    for one, other in zip(alone, outputs(Transformer(str(tmp_path)), SEQUENCES), strict=True):
        np.testing.assert_allclose(one, other, atol=1e-5)


def test_unusable_folders_are_refused(tmp_path):
    save_model(tmp_path, "bert")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        Transformer(str(tmp_path))
    (tmp_path / "model.safetensors").rename(tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="pickled weights are never loaded"):
        Transformer(str(tmp_path))


def test_without_a_network_only_cached_models_load(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    calls = []

    def unreachable(*arguments, **options):
        calls.append(arguments)
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.model_info", unreachable)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    snapshot = tmp_path / "models--acme--tiny" / "snapshots" / ("a" * 40)
    save_model(snapshot, "bert")
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs" / "main").write_text(snapshot.name)
    assert model_folder("acme/tiny") == snapshot
    assert not calls
    (snapshot / "model.safetensors").unlink()  # as after a broken-off download
    with pytest.raises(ModelUnavailableError, match=r"no route.*hf download acme/tiny"):
        model_folder("acme/tiny")


@settings(derandomize=True)
@given(st.lists(st.integers(1, 9)), st.integers(1, 20))
def test_batches_and_blocks_hold_everything_once(lengths, budget):
    batches = list(equal_length_batches(lengths, budget))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len({lengths[i] for i in batch}) == 1
        assert len(batch) == 1 or sum(lengths[i] for i in batch) <= budget
    texts = ["x" * length for length in lengths]
    assert [text for block in blocks(texts, budget) for text in texts[block]] == texts
