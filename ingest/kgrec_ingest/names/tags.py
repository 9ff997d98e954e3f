"""From the labels that models give to words, to names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import regex

from kgrec_ingest.records import Name
from kgrec_ingest.sentences import sentence_spans
from kgrec_ontology import iris

Span = tuple[int, int]
Tag = tuple[str, bool] | None  # a type and whether the word begins a name; None outside names

# Chinese and Japanese put no space between words, so each of their characters can begin a name.
WORD = regex.compile(r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S", regex.VERSION1)
_TYPES = {
    **dict.fromkeys(["PER", "PERS", "PERSON"], iris.PERSON),
    **dict.fromkeys(["ORG", "ORGANISATION", "ORGANIZATION"], iris.ORGANISATION),
    **dict.fromkeys(["LOC", "LOCATION", "GPE", "FAC"], iris.PLACE),
}
_NOT_NAMES = {"O", "CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"}


def label_type(label: str) -> str | None:
    """The class for a model's label, or None where the label marks no name."""
    return None if label.upper() in _NOT_NAMES else _TYPES.get(label.upper(), iris.THING)


def sentence_words(text: str) -> list[list[Span]]:
    """Where the words and punctuation marks of each sentence are."""
    sentences = ([m.span() for m in WORD.finditer(text, start, end)] for start, end in sentence_spans(text))
    return [words for words in sentences if words]


def best_labels(scores: np.ndarray, tags: Sequence[Tag]) -> np.ndarray:
    """The label for each row of logits. A word that is likelier in a name than not gets a name's label."""
    odds = np.exp(scores - scores.max(-1, keepdims=True))
    naming = np.array([tag is not None for tag in tags])
    in_name = odds[..., naming].sum(-1, keepdims=True) > odds[..., ~naming].sum(-1, keepdims=True)
    return np.where(in_name == naming, odds, -1).argmax(-1)


def tagged_names(text: str, words: Iterable[Span], tags: Iterable[Tag]) -> list[Name]:
    """Join one sentence's tagged words. A name opens with a letter or digit, and holds a letter."""
    names: list[Name] = []
    current = None
    for (start, end), tag in zip(words, tags, strict=True):
        if tag and tag[0] == current and not tag[1]:
            if text[start:end] not in ",;:-–—/&(":
                names[-1] = Name(names[-1].start, end, tag[0])
        elif tag and text[start].isalnum():
            current = tag[0]
            names.append(Name(start, end, current))
        else:
            current = None
    return [name for name in names if any(map(str.isalpha, text[name.start : name.end]))]


def with_repeats(text: str, names: list[Name]) -> list[Name]:
    """The names in order, with the other places where the text spells a capitalised one the same way."""
    names = sorted(names, key=lambda name: name.start)
    taken = np.zeros(len(text), bool)
    types: dict[str, str] = {}
    lengths = defaultdict(set)  # by first word
    for name in names:
        taken[name.start : name.end] = True
        spelling = text[name.start : name.end]
        if len(spelling) > 1 and not spelling.islower() and (first := WORD.match(spelling)):
            types.setdefault(spelling, name.type)
            lengths[first[0]].add(len(spelling))
    words = list(WORD.finditer(text)) if types else []
    ends = {word.end() for word in words}
    for word in words:
        for length in sorted(lengths.get(word[0], ()), reverse=True):
            start, end = word.start(), word.start() + length
            if end in ends and text[start:end] in types and not taken[start:end].any():
                taken[start:end] = True
                names.append(Name(start, end, types[text[start:end]]))
    return sorted(names, key=lambda name: name.start)
