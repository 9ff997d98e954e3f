"""Names from a pretrained transformer, which reads only the stretches that can hold one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from kgrec_ingest.names.tags import Span, Tag, best_labels, label_type, sentence_words, tagged_names, with_repeats
from kgrec_ingest.neural.batches import blocks, ignore_progress
from kgrec_ingest.neural.transformer import Transformer
from kgrec_ingest.records import Name

_CONTEXT_WORDS = 4  # on each side of a word that may be a name
_READINGS = 4  # of one spelling in a text; the later ones are found as repeats
_CAPITAL = regex.compile(r"[\p{Lu}\p{Lt}\p{Lo}]")  # or a letter of a script that has no capitals


@dataclass
class _Passage:
    """Stretches of one text that the model reads as one sequence, each as the others' context."""

    owner: int
    ids: list[int]
    stretches: list[tuple[list[Span], np.ndarray]]  # the words, and where each one's first piece is in `ids`


class TransformerFinder:
    def __init__(self, model: str) -> None:
        self._transformer = Transformer(model, classify=True)
        self._capacity = self._transformer.capacity()
        labels = self._transformer.config["id2label"]
        self._tags = [_tag(labels[str(i)]) for i in range(len(labels))]

    def find(
        self,
        texts: Sequence[str],
        on_done: Callable[[int], None] = ignore_progress,
    ) -> list[list[Name]]:
        found: list[list[Name]] = [[] for _ in texts]
        for block in blocks(texts, 100_000):
            owners = range(len(texts))[block]
            passages = [p for i in owners for p in self._passages(i, texts[i])]
            for batch, scores in self._transformer.run([passage.ids for passage in passages]):
                for position, labels in zip(
                    batch, best_labels(scores[:, self._transformer.body], self._tags), strict=True
                ):
                    passage = passages[position]
                    for words, firsts in passage.stretches:
                        tags = [self._tags[label] for label in labels[firsts]]
                        found[passage.owner] += tagged_names(texts[passage.owner], words, tags)
            on_done(len(owners))
        return [with_repeats(text, names) for text, names in zip(texts, found, strict=True)]

    def _passages(self, owner: int, text: str) -> list[_Passage]:
        encoding = self._transformer.tokeniser.encode(text, add_special_tokens=False)
        ids, (starts, ends) = encoding.ids, np.array(encoding.offsets, int).reshape(-1, 2).T
        passages: list[_Passage] = []
        for words in self._stretches(text):
            firsts = np.searchsorted(ends, [start for start, _ in words], side="right")
            stop = int(np.searchsorted(starts, words[-1][1]))
            for start in range(firsts[0], stop, self._capacity):
                piece = ids[start : min(start + self._capacity, stop)]
                if not passages or len(passages[-1].ids) + len(piece) > self._capacity:
                    passages.append(_Passage(owner, [], []))
                held = slice(*np.searchsorted(firsts, [start, start + len(piece)]))
                passages[-1].stretches.append((words[held], firsts[held] - start + len(passages[-1].ids)))
                passages[-1].ids += piece
        return passages

    def _stretches(self, text: str) -> Iterator[list[Span]]:
        """The words around each capital that a sentence's start does not explain."""
        readings: Counter[tuple[str, ...]] = Counter()
        for words in sentence_words(text):
            wanted = np.zeros(len(words), bool)
            opening = True
            spelt = [text[start:end] for start, end in words]
            capitals = ["", *(word if _CAPITAL.search(word) else "" for word in spelt), ""]
            for i, word in enumerate(spelt):
                if capitals[i + 1] and not (opening and self._is_common(word)):
                    with_neighbours = tuple(capitals[i : i + 3])
                    readings[with_neighbours] += 1
                    if readings[with_neighbours] <= _READINGS:
                        wanted[max(0, i - _CONTEXT_WORDS) : i + _CONTEXT_WORDS + 1] = True
                opening = word == ":" or (opening and not word.isalpha())
            for first, last in np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2):
                yield words[first:last]

    def _is_common(self, word: str) -> bool:
        return word.istitle() and self._transformer.tokeniser.token_to_id(word.lower()) is not None


def _tag(label: str) -> Tag:
    """Read `PER`, `B-PER` or `I-PER`, or a label of the BIOES and BILOU schemes."""
    prefix, kind = (label[0], label[2:]) if label[1:2] in ("-", "_") else ("I", label)
    type = label_type(kind)
    return (type, prefix in "BSU") if type else None
