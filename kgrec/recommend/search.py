"""Search by words, by entities and by meaning. The three rankings are fused by their ranks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.data.catalogue import Catalogue
from kgrec.errors import InputError
from kgrec.recommend.audience import Audience
from kgrec.recommend.results import Hit
from kgrec.stores import Stores
from kgrec.text.words import folded, terms

LONGEST_QUERY = 2000  # characters
DEPTH = 100  # of each ranking
MOST_MATCHES = 10_000  # all that a search server gives
RANK_OFFSET = 10  # the higher, the less a first place counts over a later one
LEAST_COSINE = 0.2  # every text is somewhat near to any query
LONGEST_NAME = 6  # words


@dataclass
class Index:
    stores: Stores
    catalogue: Catalogue
    encode: Callable[[str], ndarray]  # with the model that made the catalogue's embeddings


def search(index: Index, text: str, k: int, user: str | None) -> list[Hit]:
    """A score of 1 is a first place in all three rankings."""
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")
    if not text.strip() or len(text) > LONGEST_QUERY:
        raise InputError(f"a search takes from 1 to {LONGEST_QUERY} characters")
    catalogue, records, depth = index.catalogue, index.stores.records, max(DEPTH, k)
    reach = depth + len(catalogue.audiences.by_row.columns)  # hidden items must not crowd out the others
    rankings = [
        [item for item, _ in index.stores.annotations.search(" ".join(_words(text)), min(reach, MOST_MATCHES))],
        _best(catalogue, _by_entities(catalogue, text), reach),
        _best(catalogue, _by_meaning(index, text), reach),
    ]
    visible = Audience(records, user).items(set().union(*rankings))
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for place, item in enumerate([item for item in ranking if item in visible][:depth]):
            scores[item] += RANK_OFFSET / (RANK_OFFSET + place) / len(rankings)
    best = sorted(scores, key=lambda item: (-scores[item], item))[:k]
    return [Hit(item, rank, scores[item], visible[item]["title"] or item) for rank, item in enumerate(best, 1)]


def _words(text: str) -> list[str]:
    """The words as typed, less those such as "the" that every text has."""
    wanted = set(terms(text))
    return [word for word in text.split() if wanted.intersection(terms(word))]


def _by_entities(catalogue: Catalogue, text: str) -> ndarray:
    """Items tied to an entity that the text names, or to one below it. A rare entity counts for more."""
    words, telling = folded(text).split(), set(terms(text))
    annotations, scores = catalogue.annotations.rows, np.zeros(len(catalogue))
    runs = {" ".join(words[at : at + n]) for n in range(1, LONGEST_NAME + 1) for at in range(len(words))}
    for run in sorted(run for run in runs if telling.intersection(terms(run))):
        bare = run.strip(".,;:!?\"'()")
        spellings = [name for name in (run, bare, bare + "s", bare.removesuffix("s")) if name in catalogue.names.names]
        if spellings:
            tied = np.isin(annotations.columns, catalogue.narrower(np.unique(catalogue.names.rows_with(spellings))))
            strength = np.zeros(len(catalogue))
            np.maximum.at(strength, annotations.rows[tied], 1 + annotations.values[tied])
            scores += strength * np.log(1 + len(catalogue) / max(int(np.count_nonzero(strength)), 1))
    return scores


def _by_meaning(index: Index, text: str) -> ndarray:
    embeddings = index.catalogue.embeddings
    if not embeddings.vectors.size:
        return np.empty(0)
    query = (index.encode(text) - embeddings.mean) @ embeddings.projection
    cosines = embeddings.vectors @ query / max(np.linalg.norm(query), 1e-9)
    return cosines * (cosines >= LEAST_COSINE)


def _best(catalogue: Catalogue, scores: ndarray, n: int) -> list[str]:
    rows = np.argsort(-scores, kind="stable")[: min(n, np.count_nonzero(scores))].tolist()
    # A forgotten item keeps its row until the next training, but its id no longer leads there.
    return [catalogue.items[row] for row in rows if catalogue.items.number(catalogue.items[row]) == row]
