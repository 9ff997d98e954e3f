"""Document embeddings from a pretrained BERT-family model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from kgrec_ingest.errors import InputError
from kgrec_ingest.neural import DEFAULT_EMBEDDING_MODEL
from kgrec_ingest.neural.batches import blocks, ignore_progress
from kgrec_ingest.neural.hub import read_settings
from kgrec_ingest.neural.transformer import Transformer

Step = Callable[[np.ndarray], np.ndarray]

# Each takes (batch, length, size) to (batch, size).
_POOLINGS: dict[str, Step] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / tokens.shape[1] ** 0.5,
    "weightedmean": lambda tokens: np.average(tokens, axis=1, weights=np.arange(tokens.shape[1]) + 1),
    "lasttoken": lambda tokens: tokens[:, -1],
}
_ACTIVATIONS: dict[str, Step] = {"Tanh": np.tanh, "Identity": np.asarray}


class BertEncoder:
    """Embeds texts with a hub model or a model's folder, by its sentence-transformers settings if it has any."""

    def __init__(self, model: str = DEFAULT_EMBEDDING_MODEL) -> None:
        self.model = model
        self._transformer = Transformer(model)
        settings = read_settings(self._transformer.folder / "sentence_bert_config.json")
        self._capacity = self._transformer.capacity(settings.get("max_seq_length"))
        self._lower_case = settings.get("do_lower_case", False)
        self._steps = _steps(self._transformer.folder)
        self.size: int = self._pool(next(self._transformer.run([[0]]))[1]).shape[1]

    def encode(self, texts: Sequence[str], on_done: Callable[[int], None] = ignore_progress) -> np.ndarray:
        """A float32 unit row for each text. `on_done` is told how many more texts are finished.

        A text past the model's length is the mean of its chunks, weighted by their lengths.
        """
        vectors = np.zeros((len(texts), self.size), np.float32)
        for block in blocks(texts):
            vectors[block] = self._encode_block(texts[block], on_done)
        return vectors

    def tokens(self, texts: Sequence[str], most: int, size: int) -> list[np.ndarray]:
        """For each text, a float16 row of `size` for each of its first `most` tokens, in their context.

        The projection is random but fixed, so that a text's rows owe nothing to other texts and can be cached.
        """
        found = [np.zeros((0, size), np.float16)] * len(texts)
        for block in blocks(texts):
            ids = [self._ids(text)[: min(most, self._capacity)] for text in texts[block]]
            filled = [at for at, own in enumerate(ids) if own]
            for batch, outputs in self._transformer.run([ids[at] for at in filled]):
                vectors = outputs[:, self._transformer.body]
                projection = np.random.default_rng(0).standard_normal((vectors.shape[2], size), np.float32)
                for at, rows in zip(batch, vectors, strict=True):
                    found[block.start + filled[at]] = (_unit_rows(rows) @ projection).astype(np.float16)
        return found

    def _ids(self, text: str) -> list[int]:
        text = text.strip().lower() if self._lower_case else text.strip()
        return self._transformer.tokeniser.encode(text, add_special_tokens=False).ids

    def _encode_block(self, texts: Sequence[str], on_done: Callable[[int], None]) -> np.ndarray:
        chunks, owners = [], []
        for owner, text in enumerate(texts):
            ids = self._ids(text)
            for start in range(0, max(len(ids), 1), self._capacity):
                chunks.append(ids[start : start + self._capacity])
                owners.append(owner)
        sums = np.zeros((len(texts), self.size))
        for batch, tokens in self._transformer.run(chunks):
            np.add.at(sums, [owners[i] for i in batch], _unit_rows(self._pool(tokens)) * tokens.shape[1])
        on_done(len(texts))
        return _unit_rows(sums)

    def _pool(self, values: np.ndarray) -> np.ndarray:
        for step in self._steps:
            values = step(values)
        return values


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _steps(folder: Path) -> list[Step]:
    """What the model does after its transformer. A plain BERT says nothing, and gets the mean."""
    steps = []
    for module in read_settings(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            steps.append(_pooling(folder / module["path"]))
        elif kind == "Dense":
            steps.append(_dense(folder / module["path"]))
        elif kind == "Normalize":
            steps.append(_unit_rows)
        elif kind != "Transformer":
            raise InputError(f"kgrec cannot run this model's {kind} module; choose another model", str(folder))
    return steps or [_POOLINGS["mean"]]


def _pooling(folder: Path) -> Step:
    settings = read_settings(folder / "config.json")
    # Older models have a flag for each mode, such as pooling_mode_cls_token.
    modes = settings.get("pooling_mode") or [
        mode
        for mode in _POOLINGS
        if any(settings.get(f"pooling_mode_{mode}{ending}") for ending in ("", "_token", "_tokens"))
    ]
    modes = [modes] if isinstance(modes, str) else modes
    if not modes or not set(modes) <= set(_POOLINGS):
        raise InputError(f"the pooling mode must be one of {', '.join(_POOLINGS)}", str(folder / "config.json"))
    return lambda tokens: np.hstack([_POOLINGS[mode](tokens) for mode in modes])


def _dense(folder: Path) -> Step:
    from safetensors.numpy import load_file

    activation = read_settings(folder / "config.json").get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS or not (folder / "model.safetensors").is_file():
        raise InputError("a Dense module needs model.safetensors, and tanh or no activation", str(folder))
    weights = load_file(folder / "model.safetensors")
    return lambda x: _ACTIVATIONS[activation](x @ weights["linear.weight"].T + weights.get("linear.bias", 0))
