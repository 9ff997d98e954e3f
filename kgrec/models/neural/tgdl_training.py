"""Training TGDL, on items and on categories."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from msgspec.structs import replace
from numpy import ndarray
from torch import Tensor

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap
from kgrec.data.catalogue import Catalogue
from kgrec.data.histories import Histories
from kgrec.errors import WorkspaceError
from kgrec.models.base import Training
from kgrec.models.neural import loop, sequences
from kgrec.models.neural.chances import NEVER
from kgrec.models.neural.content import Content
from kgrec.models.neural.layers import Rivals, array, ranking_quality, take
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.sequences import Windows, gaps
from kgrec.models.neural.tgdl import Categories, HistoryReader, Tgdl, TgdlOptions, memberships
from kgrec.models.neural.tgdl_network import CoOccurrence, TgdlNetwork
from kgrec.text.words import folded

MAX_COLUMNS = 3  # that are learned unasked
MAX_CATEGORIES = 1000  # a column's commonest values
CATEGORY_TIME = 0.25  # of the time budget, on top of it, for all columns
LEAST_COUNT = 2  # an edge from one history alone would give away what comes next in that history
WITHOUT_TIMES = 0.1  # the share of the windows that are read as a visitor's history is

Kind = TypeVar("Kind", bound=Tgdl)


class ItemCourse:
    """Foreseeing the next item, at every step of a history at once."""

    def __init__(self, network: TgdlNetwork, histories: Histories, timed: bool) -> None:
        self.network, self.histories, self.liked, self.timed = network, histories, histories.liked, timed
        self.rivals = Rivals(self.liked)
        self.counts, self.graph = self._statistics()

    def _statistics(self) -> tuple[ndarray, CoOccurrence | None]:
        return self.rivals.counts, CoOccurrence.of(
            self.liked, 1 if self.network.options.paper else LEAST_COUNT
        ) if self.network.graph else None

    def batches(self, rng: np.random.Generator) -> list[Windows]:
        return sequences.windows(self.liked, self.network.options.length, self.timed, rng)

    def loss(self, batch: Windows) -> Tensor:
        items, asked = self.liked.columns[batch.cells], batch.real[:, 1:]
        drawn, places = self.rivals.draw(items)
        steps, answers = self.network.describe(drawn, self.graph, self.counts)
        wanted = self._wanted(batch, take(steps, places[items[:, :-1]]))
        total = self.rivals.loss(wanted, answers, places, batch.users.repeat(asked.sum(axis=1)), items[:, 1:][asked])
        return total / sequences.batch_size(len(self.liked.columns))

    def quality(self, hidden: Rows) -> float:
        steps, answers = self.tables()
        wanted = self._wanted_next(hidden.rows, lambda items: take(steps, items))
        return ranking_quality(wanted, answers, self.liked.take(hidden.rows), hidden.columns)

    def tables(self) -> tuple[Tensor, Tensor]:
        return self.network.describe(np.arange(len(self.counts)), self.graph, self.counts)

    def _wanted(self, batch: Windows, steps: Tensor) -> Tensor:
        """After each step that has a next one."""
        shown = torch.rand(len(batch.users), 1, 1).numpy(force=True) >= WITHOUT_TIMES
        wanted = self.network.read(steps, gaps(self.histories.times[batch.cells[:, :-1]]) * shown, batch.users)
        return take(wanted.flatten(0, 1), np.flatnonzero(batch.real[:, 1:]))

    def _wanted_next(self, users: ndarray, steps: Callable[[ndarray], Tensor]) -> Tensor:
        liked, network = self.liked, self.network
        wanted = torch.zeros(len(users), network.options.size + 1)
        for rows, cells in sequences.latest(
            liked.starts[users + 1], liked.lengths[users].clip(0, network.options.length)
        ):
            wanted[rows] = network.read(steps(liked.columns[cells]), gaps(self.histories.times[cells]), users[rows])[
                :, -1
            ]
        return wanted


class CategoryCourse(ItemCourse):
    """Foreseeing the next item's categories, which share the target equally. They co-occur on items."""

    def __init__(self, network: TgdlNetwork, histories: Histories, timed: bool, members: Rows) -> None:
        self.members = members.shares()
        super().__init__(network, histories, timed)

    def _statistics(self) -> tuple[ndarray, CoOccurrence]:
        members = self.members
        counts = np.bincount(members.columns, members.values * members.spread(self.rivals.counts), members.width)
        return counts + 1, CoOccurrence.of(members)

    def loss(self, batch: Windows) -> Tensor:
        items, (steps, answers) = self.liked.columns[batch.cells], self.tables()
        wanted = self._wanted(batch, self._means(items[:, :-1], steps))
        total = self._surprise(wanted @ answers.T, items[:, 1:][batch.real[:, 1:]])
        return total / sequences.batch_size(len(self.liked.columns))

    def quality(self, hidden: Rows) -> float:
        steps, answers = self.tables()
        wanted = self._wanted_next(hidden.rows, lambda items: self._means(items, steps))
        return -float(self._surprise(wanted @ answers.T, hidden.columns)) / len(hidden.columns)

    def _shares(self, items: ndarray) -> Tensor:
        return torch.as_tensor(self.members.take(items.ravel()).to_scipy().toarray())

    def _means(self, items: ndarray, steps: Tensor) -> Tensor:
        return (self._shares(items) @ steps.flatten(1)).reshape(*items.shape, *steps.shape[1:])

    def _surprise(self, logits: Tensor, items: ndarray) -> Tensor:
        return torch.nn.functional.cross_entropy(logits, self._shares(items), reduction="sum")


def fit_tgdl(kind: type[Kind], training: Training) -> Kind:
    data, options, seed = training.data, training.options(kind.name, kind.options), training.settings.seed
    catalogue, items = data.catalogue, np.arange(len(data.catalogue))
    columns = {} if training.trial else _columns(catalogue, options.categories, kind.name)
    content = Content.fit(catalogue, np.random.default_rng(seed)) if options.content and not options.paper else None
    features = content.vectors(catalogue, items) if content else np.zeros((len(items), 0), np.float32)
    with loop.seeded(seed):
        network = TgdlNetwork(options, data.liked.lengths, torch.as_tensor(features), kind.transformer)
        histories = data.histories.where(data.personal)
        course, record = _train(
            kind.name, network, histories, training, lambda h: ItemCourse(network, h, data.has_times)
        )
        steps, answers = map(array, course.tables())
        answers[~steps.any(axis=(1, 2)), -1] = NEVER
        describer = None
        if content:
            describer = Portable.of(network.describer, steps[:1, 0], steps[:1, 0], features[:1], np.ones(1, np.float32))
        reader = _reader(network, steps)
    each = replace(options, minutes=options.minutes * CATEGORY_TIME / max(len(columns), 1), length=50, user_dropout=0.3)
    categories = {column: _fit_categories(kind, column, values, each, training) for column, values in columns.items()}
    summary = str(record) + f", with categories for {', '.join(columns)}" * bool(columns)
    return kind(reader, steps, answers, content, describer, categories, summary)


def _fit_categories(
    kind: type[Tgdl], column: str, values: IdMap, options: TgdlOptions, training: Training
) -> Categories:
    data, members = training.data, memberships(training.data.catalogue, column, values)
    histories = data.histories.where(data.personal & (members.lengths > 0)[data.histories.liked.columns])
    with loop.seeded(training.settings.seed):
        network = TgdlNetwork(options, data.liked.lengths, torch.zeros(len(values), 0), kind.transformer)
        name = f"{kind.name} on {column}"
        course, _ = _train(
            name, network, histories, training, lambda h: CategoryCourse(network, h, data.has_times, members)
        )
        steps, answers = map(array, course.tables())
        assert course.graph
        usual = course.counts / course.counts.sum()
        return Categories(column, values, _reader(network, steps), steps, answers, course.graph.similar, usual)


def _train(
    name: str, network: TgdlNetwork, histories: Histories, training: Training, course: Callable[[Histories], ItemCourse]
) -> tuple[ItemCourse, loop.Record]:
    whole, validation = course(histories), None
    hidden = sequences.held_out(histories.liked, training.data.has_times, np.random.default_rng(training.settings.seed))
    if hidden is not None and not training.trial:
        early, targets = course(histories.where(~hidden)), histories.liked.where(hidden)
        validation = loop.Validation(early, lambda: early.quality(targets))
    return whole, loop.train(name, network, whole, validation, network.options, training)


def _reader(network: TgdlNetwork, steps: ndarray) -> HistoryReader:
    options = network.options
    users = array(network.offsets(np.arange(len(network.trust) * options.user)))
    exported = Portable.of(network.reader, steps[None, :1], gaps(np.zeros((1, 1))), steps[:1, 0])
    return HistoryReader(exported, users, options.length, options.size + 1)


def _columns(catalogue: Catalogue, asked: list[str] | None, model: str) -> dict[str, IdMap]:
    """The columns to learn, with their values. Unasked, those of words that items share, the fullest first."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for name, count in zip(catalogue.facets.names, catalogue.facets.by_row.column_counts().tolist(), strict=True):
        column, _, value = name.partition("\n")
        if value:
            found[column][value] = count

    def suits(counts: dict[str, int]) -> bool:
        worded = sum(any(map(str.isalpha, value)) for value in counts)
        return 2 <= len(counts) <= sum(counts.values()) / 2 and worded > len(counts) / 2

    if asked is None:
        suitable = [column for column, counts in found.items() if suits(counts)]
        asked = sorted(suitable, key=lambda column: -sum(found[column].values()))[:MAX_COLUMNS]
    if unknown := [column for column in asked if folded(column) not in found]:
        raise WorkspaceError(f"bad settings under [models.{model}]: no item has a column '{unknown[0]}'")
    chosen = {folded(column): found[folded(column)] for column in asked}
    return {
        column: IdMap.of(sorted(counts, key=lambda value: -counts[value])[:MAX_CATEGORIES])
        for column, counts in chosen.items()
    }
