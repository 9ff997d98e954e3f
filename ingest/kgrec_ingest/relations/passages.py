"""What frozen pretrained models say of a passage's words. The learned heads see nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForTokenClassification

from kgrec_ingest.neural.batches import equal_length_batches
from kgrec_ingest.neural.transformer import Transformer, has_gpu, quiet_transformers
from kgrec_ingest.relations.facts import Span

_LONGEST_PASSAGE = 256  # tokens: attention takes memory by the square of this
_BATCH_TOKENS = 512
_LONGEST_PHRASE = 32  # tokens
_KINDS = {"PER": "person", "ORG": "organisation", "LOC": "place", "MISC": "work"}


@dataclass(frozen=True)
class Passage:
    """A stretch of a text, word by word. A punctuation mark counts as a word."""

    text: str  # the whole text, into which `spans` point
    spans: list[Span]
    vectors: Tensor  # (words, 3, size): from a third, two thirds and all of the way up the model
    attention: Tensor  # (heads of all layers, words, words)
    labels: Tensor  # (words, labels): the chances of the model's own name labels

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def word_range(self, start: int, end: int) -> Span | None:
        """The words that these characters touch, unless they run out of the passage."""
        inside = [i for i, (first, last) in enumerate(self.spans) if first < end and last > start]
        whole = inside and not (self.text[start : self.spans[0][0]] + self.text[self.spans[-1][1] : end]).strip()
        return (inside[0], inside[-1] + 1) if whole else None

    def characters(self, words: Span) -> Span:
        return self.spans[words[0]][0], self.spans[words[1] - 1][1]


class PassageReader:
    """Runs a name-finding transformer for its inner states, and a sentence embedder for meanings."""

    def __init__(self, model: str, embedder: str) -> None:
        finder = Transformer(model, classify=True)  # checks the model, but gives only its last layer
        with quiet_transformers():  # only "eager" attention hands its weights back
            network = AutoModelForTokenClassification.from_pretrained(
                finder.folder, use_safetensors=True, dtype=torch.float32, attn_implementation="eager"
            )
        self._tokeniser, self._model = finder.tokeniser, network.to("cuda" if has_gpu() else "cpu").eval()
        self._embedder = Transformer(embedder)
        self._meanings: dict[str, Tensor] = {}
        labels = self._model.config.id2label
        classes = [labels[i].rpartition("-")[2] for i in range(len(labels))]
        kinds = sorted(set(classes) - {"O"})
        self.continuing_labels = [i for i in range(len(labels)) if labels[i].startswith("I-")]
        self.kinds = [_KINDS.get(kind, kind.lower()) for kind in kinds]
        self.kind_of_label = torch.tensor([[name == kind for kind in kinds] for name in classes]).float()

    def read(self, stretches: Sequence[tuple[str, Span]]) -> Iterator[tuple[int, Passage]]:
        """Passages in no set order, each with its stretch's position. A very long stretch gives several."""
        pieces = []
        for position, (text, (start, end)) in enumerate(stretches):
            encoding = self._tokeniser.encode(text[start:end], add_special_tokens=False)
            encoding.truncate(_LONGEST_PASSAGE)
            pieces += [(position, piece) for piece in (encoding, *encoding.overflowing) if piece.ids]
        whole = [self._tokeniser.post_process(piece) for _, piece in pieces]
        for batch in equal_length_batches([len(piece) for piece in whole], _BATCH_TOKENS):
            ids = torch.tensor([whole[i].ids for i in batch], device=self._model.device)
            with torch.no_grad():
                output = self._model(input_ids=ids, output_hidden_states=True, output_attentions=True)
            depth = len(output.attentions)
            states = torch.stack([output.hidden_states[depth * third // 3] for third in (1, 2, 3)], 2).cpu()
            attention, labels = torch.cat(output.attentions, 1).cpu(), output.logits.softmax(-1).cpu()
            for row, i in enumerate(batch):
                position, word_ids = pieces[i][0], whole[i].word_ids
                text, (offset, _) = stretches[position]
                words = sorted({word for word in word_ids if word is not None})
                places = filter(None, map(whole[i].word_to_chars, words))
                spans = [(offset + start, offset + end) for start, end in places]
                tokens = torch.tensor([[token == word for token in word_ids] for word in words]).float()
                mean = tokens / tokens.sum(1, keepdim=True)
                vectors = torch.einsum("wt,tld->wld", mean, states[row])
                vectors = torch.layer_norm(vectors, vectors.shape[-1:])
                first_tokens = labels[row, tokens.argmax(1)]
                yield position, Passage(text, spans, vectors, mean @ attention[row] @ tokens.T, first_tokens)

    def meanings(self, phrases: Sequence[str]) -> Tensor:
        """A unit vector for each short phrase. Words and phrases recur, so many are remembered."""
        if len(self._meanings) > 100_000:
            self._meanings.clear()
        new = sorted(set(phrases) - self._meanings.keys())
        encodings = self._embedder.tokeniser.encode_batch(new, add_special_tokens=False)
        for batch, outputs in self._embedder.run([one.ids[:_LONGEST_PHRASE] for one in encodings]):
            means = outputs.mean(1)
            for i, vector in zip(batch, means / np.linalg.norm(means, axis=1, keepdims=True), strict=True):
                self._meanings[new[i]] = torch.from_numpy(vector)
        return torch.stack([self._meanings[phrase] for phrase in phrases])
