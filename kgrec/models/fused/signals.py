"""The signals that `fused` can use: each is a source model, asked about one view of the history."""

from dataclasses import dataclass

import numpy as np

from kgrec.data.dataset import Dataset
from kgrec.data.queries import Queries
from kgrec.models import model_class

WHOLE, RECENT, LAST = "whole", "recent", "last"
# What the last liking counts for in a view, then the one before it, and so on; earlier ones are left out.
VIEW_WEIGHTS = {RECENT: 0.8 ** np.arange(16, dtype=np.float32), LAST: np.ones(1, np.float32)}


@dataclass
class Signal:
    source: str
    view: str
    proposals: int = 0  # the candidates that it puts forward; with none, it only scores others'
    blend: float = 0.0  # its weight when there is too little data to learn one

    def __str__(self) -> str:
        return self.source if self.view == WHOLE else f"{self.source} ({self.view})"


UNTIMED = [
    Signal("item-graph", WHOLE, 60, 2.0),
    Signal("ease", WHOLE, 60, 1.5),
    Signal("two-step", WHOLE),
    Signal("user-neighbours", WHOLE, 40),
    Signal("spectral", WHOLE),
    Signal("als", WHOLE),
    Signal("bpr", WHOLE),
    Signal("consensus", WHOLE, 15),
    Signal("text-neighbours", WHOLE, 30, 0.5),
    Signal("tfidf", WHOLE),
    Signal("interest-graph", WHOLE, 15, 1.5),
    Signal("annotation", WHOLE, 15, 0.5),
    Signal("graph-walk", WHOLE, 30, 0.5),
    Signal("graph-links", WHOLE),
    Signal("graph-neighbours", WHOLE, 0, 0.5),
    Signal("bert", WHOLE, 0, 1.5),
    Signal("bert-nearest", WHOLE),
    Signal("bert-taste", WHOLE),
    Signal("usage-bert", WHOLE),
    Signal("popular", WHOLE, 10, 0.2),
]
TIMED = [
    Signal("next-item", RECENT, 50, 1.0),
    Signal("next-item", LAST, 20, 0.5),
    Signal("next-item", WHOLE),
    Signal("previous-item", WHOLE),
    Signal("previous-item", RECENT),
    Signal("item-graph-lately", RECENT, 20),
    Signal("trending", WHOLE, 15),
    Signal("item-graph", RECENT),
    Signal("item-graph", LAST),
    Signal("ease", RECENT, 20),
    Signal("two-step", RECENT),
    Signal("als", RECENT),
    Signal("text-neighbours", RECENT, 25, 0.5),
    Signal("text-neighbours", LAST, 10),
    Signal("tfidf", RECENT),
    Signal("tfidf", LAST),
    Signal("graph-walk", RECENT),
    Signal("bert", RECENT, 0, 0.5),
    Signal("bert", LAST),
    Signal("bert-lately", RECENT, 25),
    Signal("usage-bert", RECENT),
]
# These are cheap and always stay. The first two are what finds an item that arrives after training.
ESSENTIAL = {("text-neighbours", WHOLE), ("graph-walk", WHOLE), ("item-graph", WHOLE), ("next-item", RECENT)}


def possible_signals(data: Dataset) -> list[Signal]:
    signals = UNTIMED
    if data.has_times:  # the later likings say more, so the whole history proposes less
        signals = [Signal(s.source, s.view, min(s.proposals, 20), s.blend) for s in signals] + TIMED
    has_embeddings = bool(data.catalogue.embeddings.vectors.size)
    return [signal for signal in signals if has_embeddings or not model_class(signal.source).uses_embeddings]


def in_view(queries: Queries, view: str) -> Queries:
    return queries.liking(queries.liked.ends(VIEW_WEIGHTS[view]))
