"""A pretrained transformer: its tokeniser, and its network on the quickest device at hand."""

import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kgrec_ingest.errors import InputError
from kgrec_ingest.neural.batches import equal_length_batches
from kgrec_ingest.neural.hub import model_folder, read_settings

if TYPE_CHECKING:
    from tokenizers import Tokenizer


class Transformer:
    """Gives each token's vector or, with `classify`, its label scores."""

    def __init__(self, model: str, classify: bool = False) -> None:
        from kgrec_ingest.neural import int8

        self.folder = model_folder(model)
        self.config = read_settings(self.folder / "config.json")
        if classify and not any("TokenClassification" in a for a in self.config.get("architectures") or []):
            raise InputError("this model does not label tokens; choose a token classification model", model)
        self._network: int8.Int8Network | _TorchNetwork
        try:
            self.tokeniser = _tokeniser(self.folder, self.config)
            if not (gpu := has_gpu()) and int8.supports(self.folder, self.config):
                self._network, self._threads = int8.Int8Network(self.folder, self.config, classify), _cores()
            else:
                self._network, self._threads = _TorchNetwork(self.folder, classify, gpu), 1
        except Exception as error:  # tokenizers and safetensors raise plain Exceptions
            raise InputError(f"this model cannot be loaded: {type(error).__name__}: {error}", model) from error
        probe = self.tokeniser.encode("a")
        self._opening = probe.ids[: probe.sequence_ids.index(0)]
        self._closing = probe.ids[len(self._opening) + probe.sequence_ids.count(0) :]
        self.body = slice(len(self._opening), -len(self._closing) or None)  # an output less its special tokens

    def capacity(self, max_length: int | None = None) -> int:
        """The most tokens of text in one sequence: `max_length` or the model's limit, less special tokens."""
        positions = self.config.get("max_position_embeddings", 512)
        if positions % 8 == 2:  # RoBERTa and its kin count two positions that no token can have
            positions -= 2
        stated = read_settings(self.folder / "tokenizer_config.json").get("model_max_length")
        return int(min(positions, max_length or stated or positions)) - len(self._opening + self._closing)

    def run(self, sequences: Sequence[list[int]]) -> Iterator[tuple[list[int], np.ndarray]]:
        """Batches of positions in `sequences`, with their outputs (batch, length, size).

        The special tokens are added here, and the outputs include them.
        """
        whole = [self._opening + ids + self._closing for ids in sequences]
        batches = equal_length_batches([len(ids) for ids in whole], self._network.batch_tokens)

        def run_batch(batch: list[int]) -> tuple[list[int], np.ndarray]:
            return batch, self._network(np.array([whole[i] for i in batch], np.int64))

        with ThreadPoolExecutor(self._threads) as pool:
            while some := list(islice(batches, 32 * self._threads)):  # bounds the outputs that wait
                yield from pool.map(run_batch, some)


class _TorchNetwork:
    """Any architecture that transformers knows, in full precision."""

    def __init__(self, folder: Path, classify: bool, gpu: bool) -> None:
        import torch
        from transformers import AutoModel, AutoModelForTokenClassification

        self.batch_tokens = 16384 if gpu else 1024
        loader = AutoModelForTokenClassification if classify else AutoModel
        with quiet_transformers():
            model = loader.from_pretrained(folder, use_safetensors=True, trust_remote_code=False, dtype=torch.float32)
        self._model = model.to("cuda" if gpu else "cpu").eval()

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        import torch

        with torch.inference_mode():
            tensor = torch.from_numpy(ids).to(self._model.device)
            return self._model(input_ids=tensor, attention_mask=torch.ones_like(tensor))[0].cpu().numpy()


def _tokeniser(folder: Path, config: dict[str, Any]) -> "Tokenizer":
    from tokenizers import BertWordPieceTokenizer, Tokenizer

    settings = read_settings(folder / "tokenizer_config.json")
    if (folder / "tokenizer.json").is_file():
        tokeniser = Tokenizer.from_file(str(folder / "tokenizer.json"))
    elif settings.get("tokenizer_class", config.get("model_type")) in ("bert", "BertTokenizer"):
        # The default name model is this old. transformers would do the same, after importing torch.
        pieces = BertWordPieceTokenizer(
            str(folder / "vocab.txt"),
            lowercase=settings.get("do_lower_case", True),
            strip_accents=settings.get("strip_accents"),
            handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        )
        tokeniser = Tokenizer.from_str(pieces.to_str())
    else:
        from transformers import AutoTokenizer

        with quiet_transformers():
            tokeniser = AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
    tokeniser.no_truncation()
    tokeniser.no_padding()
    return tokeniser


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def has_gpu() -> bool:
    try:  # with no driver there is no need to spend seconds on importing torch
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()


def _cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(limit)) if limit.isdigit() else min(os.cpu_count() or 1, 16)
