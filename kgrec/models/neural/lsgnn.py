"""Serving `lsgnn` and `lightgcn`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Cause, Model, Training
from kgrec.models.item_to_item import damped
from kgrec.models.neural.chances import NEVER, Chances
from kgrec.models.neural.content import Content
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.ratings import RatingHead
from kgrec.models.neural.schedule import Count, Positive, RankingOptions
from kgrec.models.neural.sequences import latest
from kgrec.models.scores import Scores


class LsgnnOptions(RankingOptions, frozen=True):
    long_term: bool = True  # the modules
    short_term: bool = True
    item_text: bool = True
    attention: bool = True  # over the graph's layers, in place of their mean
    ratings: bool = True  # the rating head, where events have ratings
    size: Count = 32  # of the graph vectors
    layers: Count = 3
    recent: Count = 7

    def __post_init__(self) -> None:
        if not (self.long_term or self.short_term):
            raise ValueError("`long_term` and `short_term` cannot both be off")


class LightGcnOptions(LsgnnOptions, frozen=True):
    short_term: bool = False
    item_text: bool = False
    attention: bool = False
    ratings: bool = False
    size: Count = 64
    sharpness: Positive = 8.0


class Preferences(NamedTuple):
    """What the network makes of some users. Each user's latest likings come last, after zeros if they are few."""

    wanted: ndarray
    layer_weights: ndarray  # users x graph layers, from layer 0
    recent_weights: ndarray  # users x latest likings
    recent_terms: ndarray  # the same x size: what each adds to the short-term preference


@dataclass
class Lsgnn(Model):
    """`lsgnn`: a long-term preference from the user-item graph, beside a short-term one from the latest likings."""

    network: Portable
    users: ndarray  # layer 0
    neighbours: ndarray  # items x layers x size: what a liking adds to a user's next layer, before their own degree
    own: ndarray  # items x size: what the short-term module knows of an item besides its text
    content: Content
    answers: ndarray  # the long-term half, the short-term half, and popularity
    recent: int  # 0 without the short-term module
    rating_head: RatingHead | None
    summary: str
    basis, cost, uses_embeddings = Basis.USAGE, 200, True
    parts = (Content, Portable, RatingHead)
    name: ClassVar[str] = "lsgnn"
    options: ClassVar[type[LsgnnOptions]] = LsgnnOptions

    @classmethod
    def fit(cls, training: Training) -> Self:
        from kgrec.models.neural.lsgnn_training import fit_lsgnn

        return fit_lsgnn(cls, training)

    def describe(self) -> str:
        return self.summary

    def score(self, queries: Queries) -> Scores:
        return Chances(queries, self._preferences(queries).wanted, self.answers)

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        """The liking that adds most through each half, with the attention that it had."""
        preferences = self._preferences(query)
        long, short = self._terms(query, preferences, items)
        layers = ", ".join(f"{weight:.0%}" for weight in preferences.layer_weights[0])
        likings, causes = len(long), []
        for by_graph, by_recent in zip(long.T, short.T, strict=True):
            part = int(by_graph.argmax())
            found = [(by_graph.sum(), Cause(Basis.USAGE, part, f" (the graph's layers weigh {layers})"))]
            if self.recent:
                back = int(by_recent[::-1][: self.recent].argmax())
                detail = f" (it has {preferences.recent_weights[0, -1 - back]:.0%} of the attention on recent items)"
                found.append((by_recent.sum(), Cause(Basis.SEQUENCE, likings - 1 - back, detail)))
            found.sort(key=lambda pair: -pair[0])
            causes.append([cause for effect, cause in found if effect > 0] or [Cause(Basis.PATTERN)])
        return causes

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        brought = np.full((len(query.parts), len(items)), NEVER, np.float32)
        long, short = self._terms(query, self._preferences(query), items)
        brought[: len(long)] = long + short
        return brought

    def _preferences(self, queries: Queries) -> Preferences:
        liked, count, (_, depth, size) = queries.liked, len(queries), self.neighbours.shape
        edges = liked.with_values(liked.spread(damped(liked.lengths, 0.5)))
        first = Rows.one_each(queries.users, len(self.users)).where(queries.users >= 0).dense_times(self.users)
        later = edges.dense_times(self.neighbours.reshape(len(self.neighbours), depth * size)).reshape(
            count, depth, size
        )
        layers, window = np.concatenate([first[:, None], later], axis=1), max(self.recent, 1)
        shapes = (self.answers.shape[1],), (depth + 1,), (window,), (window, self.own.shape[1])
        found = Preferences(*(np.zeros((count, *shape), np.float32) for shape in shapes))
        for rows, cells in latest(liked.starts[1:], np.minimum(liked.lengths, window)):
            items = liked.columns[cells].ravel()
            text = self.content.vectors(queries.data.catalogue, items).reshape(*cells.shape, -1)
            own = Rows.one_each(items, len(self.own)).dense_times(self.own).reshape(*cells.shape, -1)
            wanted, found.layer_weights[rows], weights, terms = self.network(layers[rows], text, own)
            informed = later[rows].any(axis=(1, 2)) | (text.any(axis=(1, 2)) & bool(self.recent)) | own.any(axis=(1, 2))
            found.wanted[rows] = wanted * informed[:, None]
            found.recent_weights[rows, -cells.shape[1] :], found.recent_terms[rows, -cells.shape[1] :] = weights, terms
        return found

    def _terms(self, query: Queries, preferences: Preferences, items: ndarray) -> tuple[ndarray, ndarray]:
        """Likings x items, for the long-term half and for the short-term one: each liking's share of the product."""
        liked, answers = query.liked.columns, self.answers.take(items, axis=0, mode="clip")
        (_, depth, size), recent = self.neighbours.shape, min(len(liked), self.recent)
        layers = self.neighbours.take(liked, axis=0, mode="clip") * (liked < len(self.neighbours))[:, None, None]
        long, short = np.zeros((2, len(liked), len(items)), np.float32)
        if depth and len(liked):
            long[:] = preferences.layer_weights[0, 1:] @ layers @ answers[:, :size].T / len(liked) ** 0.5
        if recent:
            short[-recent:] = preferences.recent_terms[0, -recent:] @ answers[:, -1 - self.own.shape[1] : -1].T
        return long, short


@dataclass
class LightGcn(Lsgnn):
    """`lightgcn`: the long-term module alone, with the mean of its layers (He et al., 2020)."""

    name, options, baseline_of, uses_embeddings = "lightgcn", LightGcnOptions, "lsgnn", False
