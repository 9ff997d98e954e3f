"""Contribution TF-IDF: TF-IDF in which a word counts for the weight of the attribute that holds it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap
from kgrec.text.words import terms

Counts = Mapping[str, float]


@dataclass(slots=True)
class Contributions:
    """What one document or instance says of each of its terms."""

    frequency: dict[str, float]  # CTF: the sum over attributes of weight x count
    presence: dict[str, float]  # the greatest weight among the attributes that hold the term

    @classmethod
    def of(cls, attributes: Mapping[str, str], weights: Mapping[str, float]) -> Contributions:
        frequency: dict[str, float] = {}
        presence: dict[str, float] = {}
        for name in sorted(attributes, key=weights.__getitem__):
            if not attributes[name]:
                continue
            counts, weight = Counter(terms(attributes[name])), weights[name]
            presence |= dict.fromkeys(counts, weight)
            for term, count in counts.items():
                frequency[term] = frequency.get(term, 0.0) + weight * count
        return cls(frequency, presence)


@dataclass
class TermWeights:
    """A corpus's terms and their CIDF."""

    terms: IdMap
    cidf: np.ndarray
    documents: int

    @classmethod
    def fit(cls, documents: Sequence[Contributions]) -> TermWeights:
        totals: dict[str, float] = {}
        for document in documents:
            for term, weight in document.presence.items():
                totals[term] = totals.get(term, 0.0) + weight
        ordered = sorted(totals)
        cidf = np.log((1 + len(documents)) / (1 + np.array([totals[term] for term in ordered]))) + 1
        return cls(IdMap.of(ordered), cidf, len(documents))

    def extended(self, frequencies: Iterable[Counts]) -> TermWeights:
        """The same weights, with room for terms that no document had."""
        return replace(self, terms=self.terms.extended(set().union(*frequencies)))

    def vectors(self, frequencies: Sequence[Counts]) -> Rows:
        """CTF x CIDF, at length 1. A term without a number counts towards the length only."""
        numbers = self.terms.lookup(term for counts in frequencies for term in counts)
        weights = np.full(len(numbers), math.log(1 + self.documents) + 1)
        in_corpus = (numbers >= 0) & (numbers < len(self.cidf))
        weights[in_corpus] = self.cidf[numbers[in_corpus]]
        weights *= [count for counts in frequencies for count in counts.values()]
        vectors = Rows.of([len(counts) for counts in frequencies], numbers, weights, len(self.terms))
        return vectors.unit().where(numbers >= 0)
