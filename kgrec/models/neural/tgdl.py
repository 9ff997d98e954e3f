"""Serving `tgdl`, `tgdl-transformer` and `lstm`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap
from kgrec.data.catalogue import Catalogue, facet
from kgrec.data.histories import Histories
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.neural.chances import NEVER, Chances
from kgrec.models.neural.content import Content
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.schedule import Count, Dropout, RankingOptions
from kgrec.models.neural.sequences import gaps, latest
from kgrec.models.scores import Scores


class TgdlOptions(RankingOptions, frozen=True):
    history: bool = True  # the three parts
    graph: bool = True
    user: bool = True
    content: bool = True  # item vectors start from text and the knowledge graph
    time: bool = True  # a Transformer sees the time between events
    categories: list[str] | None = None  # columns; None: those that look like categories
    size: Count = 50
    length: Count = 20  # the latest likings that are read
    item_dropout: Dropout = 0.1  # with `content`: the share that go by that alone, as a new item has to
    user_dropout: Dropout = 0.8  # the share that stand in for the unknown user

    def __post_init__(self) -> None:
        if not (self.history or self.graph):
            raise ValueError("`history` and `graph` cannot both be off")


class TransformerOptions(TgdlOptions, frozen=True):
    categories: list[str] | None = []  # noqa: RUF012  (msgspec copies it)
    size: Count = 64


class LstmOptions(TgdlOptions, frozen=True):
    graph: bool = False
    user: bool = False
    content: bool = False
    categories: list[str] | None = []  # noqa: RUF012


@dataclass
class HistoryReader:
    network: Portable
    users: ndarray  # their offsets from the unknown user; no rows if that part is off
    length: int
    width: int  # of what it gives

    def wanted(self, histories: Histories, users: ndarray, steps: Callable[[ndarray], ndarray]) -> ndarray:
        """What each user wants next, or zeros for an empty history. `steps` gives the vectors of some items."""
        liked, wanted = histories.liked, np.zeros((len(users), self.width), np.float32)
        offsets = Rows.one_each(users, len(self.users)).where(users >= 0).dense_times(self.users)
        for rows, cells in latest(liked.starts[1:], np.minimum(liked.lengths, self.length)):
            [after_each] = self.network(steps(liked.columns[cells]), gaps(histories.times[cells]), offsets[rows])
            wanted[rows] = after_each[:, -1]
        return wanted


@dataclass
class Categories:
    """Category mode, for one column. A step is the mean of an item's categories, so new items count at once."""

    column: str
    values: IdMap
    reader: HistoryReader
    steps: ndarray  # values x parts x size
    answers: ndarray
    similar: Rows
    usual: ndarray  # each value's share of all likings

    def of_items(self, catalogue: Catalogue) -> Rows:
        return memberships(catalogue, self.column, self.values)

    def shares(self, queries: Queries) -> tuple[ndarray, ndarray]:
        """Queries x values: the expected shares of the next item's categories. And who has a history to go by."""
        members = self.of_items(queries.data.catalogue).shares()

        def steps(items: ndarray) -> ndarray:
            means = members.take(items.ravel()).dense_times(self.steps.reshape(len(self.steps), -1))
            return means.reshape(*items.shape, *self.steps.shape[1:])

        histories = queries.histories.where(members.take(queries.liked.columns).lengths > 0)
        logits = self.reader.wanted(histories, queries.users, steps) @ self.answers.T
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True), histories.liked.lengths > 0


def memberships(catalogue: Catalogue, column: str, values: IdMap) -> Rows:
    """Items x these values of the column."""
    facets = catalogue.facets
    places = np.full(len(facets.names) + 1, -1)
    places[facets.names.lookup(facet(column, value) for value in values)] = np.arange(len(values))
    rows = facets.by_row.where(places[facets.by_row.columns] >= 0).take(np.arange(len(catalogue)))
    return Rows.of(rows.lengths, places[rows.columns], rows.values, len(values))


@dataclass
class Tgdl(Model):
    """`tgdl`: an LSTM over the history, another over the history's places in a similarity graph, and a user vector."""

    reader: HistoryReader
    steps: ndarray  # items x parts x size; zeros for an item of which nothing is known
    answers: ndarray
    content: Content | None  # with `describer`, it gives those two for an item that arrives after training
    describer: Portable | None
    categories: dict[str, Categories]
    summary: str
    basis, cost, uses_embeddings = Basis.SEQUENCE, 200, True
    parts = (HistoryReader, Categories, Content, Portable)
    name: ClassVar[str] = "tgdl"
    options: ClassVar[type[TgdlOptions]] = TgdlOptions
    transformer: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._grown: tuple[Any, ndarray, ndarray] = None, self.steps, self.answers

    @classmethod
    def fit(cls, training: Training) -> Self:
        from kgrec.models.neural.tgdl_training import fit_tgdl

        return fit_tgdl(cls, training)

    def describe(self) -> str:
        return self.summary

    def score(self, queries: Queries) -> Scores:
        steps, answers = self._tables(queries.data.catalogue)
        histories = queries.histories.where(self._is_known(queries))
        return Chances(queries, self.reader.wanted(histories, queries.users, steps.__getitem__), answers)

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        """The logits that each of the likings that were read would give alone."""
        steps, answers = self._tables(query.data.catalogue)
        read = np.flatnonzero(self._is_known(query))[-self.reader.length :]
        wanted = self.reader.wanted(query.parts.histories.take(read), np.full(len(read), -1), steps.__getitem__)
        brought = np.full((len(query.parts), len(items)), NEVER, np.float32)
        brought[read] = Rows.repeated(len(read), items, 0).dense_dots(wanted, answers).reshape(len(read), len(items))
        return brought

    def _is_known(self, queries: Queries) -> ndarray:
        steps, items = self._tables(queries.data.catalogue)[0], queries.liked.columns
        return steps.take(items, axis=0, mode="clip").any(axis=(1, 2)) & (items < len(steps))

    def _tables(self, catalogue: Catalogue) -> tuple[ndarray, ndarray]:
        """With the items that have been described since training."""
        grown, new = self._grown, np.arange(len(self.steps), len(catalogue.walks))
        if not (len(new) and self.content and self.describer):
            return self.steps, self.answers
        if grown[0] is not catalogue.walks:
            nothing = np.zeros((len(new), self.steps.shape[2]), np.float32)
            steps, answers = self.describer(
                nothing, nothing, self.content.vectors(catalogue, new), nothing[:, 0].copy()
            )
            answers[~steps.any(axis=(1, 2)), -1] = NEVER
            grown = catalogue.walks, np.concatenate([self.steps, steps]), np.concatenate([self.answers, answers])
            self._grown = grown
        return grown[1:]


@dataclass
class TgdlTransformer(Tgdl):
    """`tgdl-transformer`: causal Transformers for the LSTMs, which also see the time between events."""

    name, options, transformer = "tgdl-transformer", TransformerOptions, True


@dataclass
class Lstm(Tgdl):
    """`lstm`: TGDL's first part alone."""

    name, options, baseline_of, uses_embeddings = "lstm", LstmOptions, "tgdl", False
