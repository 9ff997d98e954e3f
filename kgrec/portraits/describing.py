"""Each portrait's topics, words and typical items."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np
from msgspec.structs import replace
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.portraits import FEWEST, wording
from kgrec.portraits.analysis import Analysis
from kgrec.portraits.clusters import means, sampled
from kgrec.portraits.groups import PREFIX
from kgrec.portraits.results import AttributeShare, Portrait, TopicShare, TypicalItem, Word
from kgrec.portraits.shares import attribute_shares, may_show
from kgrec.portraits.topics import dense, ones
from kgrec.text.words import terms

TOPICS, WORDS, ITEMS, TITLES = 6, 20, 8, 500
CLEAR = 0.3  # standard deviations from the mean at which a topic stands out
COMMON = 0.05  # of all likings: to choose less of a rarer topic is no news
WITNESSES = 2000  # members among whom a word must have its FEWEST readers


def portrait_id(number: int) -> str:
    return f"{PREFIX}{number + 1}"


class Describer:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._catalogue = analysis, analysis.queries.data.catalogue
        self._liked, self._membership = ones(analysis.queries.liked), analysis.membership()
        self._names, self._members = analysis.placing.topics.names, analysis.clusters.members
        self._topic_shares = means(analysis.shares, self._members)
        self._overall = analysis.shares.mean(axis=0, dtype=float)
        factors = analysis.factors
        self._leanings = (means(np.sqrt(analysis.shares), self._members) - factors.means) / factors.deviations
        self._likers = np.bincount(self._liked.columns, minlength=len(self._catalogue))
        self._text = self._catalogue.text.rows.take(np.arange(len(self._catalogue))).to_scipy()
        self._usual_words = self._word_shares(self._liked)

    def portraits(self) -> list[Portrait]:
        counts = dense(self._membership.times(self._analysis.attributes)).astype(int)
        tables = attribute_shares(self._analysis.placing.attributes, counts, self._membership.lengths)
        portraits = [self._portrait(number, attributes) for number, attributes in enumerate(tables)]
        return [replace(portrait, name=wording.told_apart(portrait, portraits)) for portrait in portraits]

    def _portrait(self, number: int, attributes: dict[str, list[AttributeShare]]) -> Portrait:
        analysis, liked = self._analysis, self._liked.take(self._membership.take(np.array([number])).columns)
        inside = self._members == number
        shares, likings = analysis.shares[inside], self._liked.lengths[analysis.readers]
        leaning = self._leanings[number]
        more = leaning * (np.count_nonzero(shares, axis=0) >= FEWEST) * (self._topic_shares[number] > self._overall)
        less = -leaning * (self._overall >= COMMON) * (self._topic_shares[number] < 0.8 * self._overall)
        # A topic that another portrait leans to more goes further down, so that the two get different names.
        topics = self._topics(number, more, more / self._leanings.max(axis=0).clip(CLEAR))
        avoided = self._topics(number, less, 1.0)
        reach = float(shares[:, [self._names.index(topic.topic) for topic in topics[:3]]].any(axis=1).mean())
        typical = float(np.median(likings[inside]))
        return Portrait(
            portrait_id(number),
            wording.name(topics, reach),
            wording.summary(topics, reach, avoided, attributes, typical / max(np.median(likings), 1)),
            len(liked),
            round(len(liked) / len(self._membership.columns), 4),
            typical,
            topics,
            avoided,
            attributes,
            self._words(liked),
            self._items(liked, leaning),
            analysis.scores[inside].mean(axis=0).round(4).tolist(),
        )

    def _topics(self, number: int, leaning: ndarray, claim: ndarray | float) -> list[TopicShare]:
        # Of two that stand out alike, the broader says more about more of the members.
        breadth = np.maximum(self._topic_shares[number], self._overall) ** 0.5
        order = np.argsort(-leaning * claim * breadth, kind="stable")
        clear: dict[str, tuple[float, float]] = {}
        for label in order[leaning[order] >= max(CLEAR, leaning.max() / 4)]:
            clear.setdefault(self._names[label], (self._topic_shares[number, label], self._overall[label]))
        chosen = wording.distinct(clear, TOPICS)
        return [TopicShare(name, *(round(float(share), 4) for share in clear[name])) for name in chosen]

    def _word_shares(self, liked: Rows) -> ndarray:
        """Each reader counts the same, however much they read."""
        totals = np.bincount(liked.columns, liked.shares().values, len(self._catalogue)) @ self._text
        return totals / max(totals.sum(), 1e-12)

    def _words(self, liked: Rows) -> list[Word]:
        weights = _distinctive(self._word_shares(liked), self._usual_words)
        best = np.argsort(-weights, kind="stable")[: 10 * WORDS]
        witnesses = liked.take(sampled(np.arange(len(liked)), WITNESSES, 0))
        readers = witnesses.times(Rows.from_scipy(self._text[:, best])).column_counts()
        found = {self._catalogue.weights.terms[term]: weights[term] for term in best[readers >= FEWEST]}
        # A term is a stem or a part of a name: "sci" and "fi" are shown as their topic, "Sci-Fi".
        names = sorted(self._names, key=lambda name: -len(terms(name)))
        whole = {term: name for name in names if set(terms(name)) <= found.keys() for term in terms(name)}
        spellings, words = self._spellings(witnesses) | whole, dict[str, float]()
        for term, weight in found.items():
            if term in whole or not (term.isdigit() or (term.isascii() and len(term) < 3)):
                words.setdefault(spellings.get(term, term), weight)
        return [Word(word, round(float(words[word] / max(words.values())), 4)) for word in list(words)[:WORDS]]

    def _spellings(self, liked: Rows) -> dict[str, str]:
        """Terms are cut to a singular, even where that makes no word: the titles have the usual spelling."""
        items = _greatest(np.bincount(liked.columns), TITLES)
        words = Counter(word for item in items for word in re.findall(r"[^\W_]+", self._catalogue.title(item).lower()))
        return {
            term: word for word, _ in reversed(words.most_common()) if len(found := terms(word)) == 1 for term in found
        }

    def _items(self, liked: Rows, leaning: ndarray) -> list[TypicalItem]:
        """What they like more than others do. Where too few agree, items on their topics, whoever has had them."""
        likers = np.bincount(liked.columns, minlength=len(self._catalogue))
        weights = _distinctive(likers / max(likers.sum(), 1), self._likers / max(self._likers.sum(), 1))
        agreed = _greatest(weights * (likers >= FEWEST))
        labels = self._analysis.placing.topics.of_items
        fitting = labels.unit().dense_times(leaning.astype(np.float32)[:, None])[:, 0]
        allowed = self._analysis.queries.allowed
        on_topic = _greatest(fitting * (fitting > CLEAR) * (1 if allowed is None else allowed[: len(fitting)]))
        shown = may_show(likers, len(liked))
        return [
            TypicalItem(
                self._catalogue.items[item],
                self._catalogue.title(item),
                round(float(likers[item] / len(liked)), 4) if shown[item] else None,
            )
            for item in list(dict.fromkeys(agreed + on_topic))[:ITEMS]
        ]


def _distinctive(shares: ndarray, usual: ndarray) -> ndarray:
    """Both common here and commoner than usual. Where nothing is unusual, as with one portrait, just common."""
    return shares * (np.log((shares + 1e-12) / (usual + 1e-12)).clip(0) + 0.01)


def _greatest(weights: ndarray, most: int = ITEMS) -> list[int]:
    best = np.argsort(-weights, kind="stable")[:most]
    return best[weights[best] > 0].tolist()
