"""The contract that every model keeps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from enum import IntEnum, auto
from threading import Lock
from typing import Any, ClassVar, NamedTuple, Protocol, Self, TypeVar

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import single_threaded_blas
from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.queries import Groups, Queries
from kgrec.errors import WorkspaceError
from kgrec.models import model_class
from kgrec.models.aggregation import PROPOSALS, Aggregation
from kgrec.models.scores import Scores
from kgrec.settings import Settings

Options = TypeVar("Options", bound=msgspec.Struct)


class Basis(IntEnum):
    """What kind of thing a score rests on, which decides how its reason is worded."""

    GRAPH = auto()
    MEANING = auto()
    USAGE = auto()
    SEQUENCE = auto()
    NEIGHBOURS = auto()
    ATTRIBUTES = auto()
    MEMBERS = auto()
    GROUPS = auto()
    POPULARITY = auto()
    TREND = auto()
    PATTERN = auto()  # no one source raised the score


# The bases that lead back to one liking or keyword of the asker's.
TRACEABLE = (Basis.GRAPH, Basis.MEANING, Basis.USAGE, Basis.SEQUENCE)


class Cause(msgspec.Struct, frozen=True):
    basis: Basis
    part: int = -1  # the liking or keyword that brought most, as numbered by `Queries.parts`
    detail: str = ""  # words to end the reason with, such as a model's attention weights


class Checkpoints(Protocol):
    """Where a long fit keeps its state, until the training that it is part of has ended."""

    def get(self, name: str) -> bytes:
        """Empty if there is none."""

    def put(self, name: str, state: bytes) -> None: ...


class Words(NamedTuple):
    """An item's BERT vectors: a row for each token."""

    title: ndarray
    text: ndarray


@dataclass
class Training:
    """One run of training. A model that builds on others asks here, so that each is fitted once."""

    data: Dataset
    settings: Settings
    requested: tuple[str, ...] = ()  # the models that the user named
    chosen: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # settings that validation picked
    fitted: dict[str, Model] = field(default_factory=dict)
    trial: bool = False  # the models are only for a validation fold, so a slow one may settle for less
    progress: Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]] = field(
        default=lambda stage, total: nullcontext(lambda done: None)
    )
    checkpoints: Checkpoints | None = None
    words: Callable[[Sequence[str]], Mapping[str, Words]] = field(default=lambda items: {})  # of those that have any
    _locks: dict[str, Lock] = field(default_factory=dict, init=False)

    def options(self, name: str, kind: type[Options]) -> Options:
        """The settings under [models.NAME], as a struct that refuses unknown keys."""
        try:
            return msgspec.convert(self.settings.models.get(name, {}), kind, strict=False)
        except ValueError as error:
            raise WorkspaceError(f"bad settings under [models.{name}]: {error}") from error

    def model(self, name: str) -> Model:
        with self._locks.setdefault(name, Lock()), single_threaded_blas():
            if name not in self.fitted:
                self.fitted[name] = model_class(name).fit(self, **self.chosen.get(name, {}))
        return self.fitted[name]


class Model(ABC):
    """A dataclass of arrays, `Rows`, JSON values and other models: that is all a snapshot needs to hold it.

    A model only scores. Ids, filters, filling up and the wording of reasons belong to the query layer.
    """

    basis: ClassVar[Basis]
    uses_embeddings: ClassVar[bool] = False
    cost: ClassVar[float] = 15  # rough microseconds a query; fixed, so that the same data gives the same model
    choices: ClassVar[tuple[Mapping[str, Any], ...]] = ()  # keywords for `fit`, among which validation picks
    parts: ClassVar[tuple[type, ...]] = ()  # the dataclasses of its own that it holds, for a snapshot to find
    baseline_of: ClassVar[str | None] = None  # beside that model, `fused` has no use for this one

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls()

    def describe(self) -> str:
        """What training settled on, if that is worth telling."""
        return ""

    @abstractmethod
    def score(self, queries: Queries) -> Scores: ...

    def can_answer(self, queries: Queries) -> ndarray:
        """For whom it has something to go by. The others get the fallback."""
        return queries.informed

    def preferences(self, members: Queries) -> Scores:
        """Each member's own scores, from which a group's are made."""
        return self.score(members)

    def rank_groups(self, groups: Groups, aggregation: Aggregation, n: int) -> Rows:
        return aggregation.rank(groups, self.preferences(groups.members), self.preferences(groups.own), n)

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        """Why each item scored as it did, the main cause first, for the one `query` in that `row` of `scores`."""
        if self.basis not in TRACEABLE or not len(query.parts):
            return [[Cause(self.basis if self.basis not in TRACEABLE else Basis.PATTERN)] for _ in items]
        return [[Cause(self.basis, part)] for part in self.brought(query, items).argmax(axis=0).tolist()]

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        """Parts x items: the score that each liking and keyword of one query would give alone."""
        parts = query.parts
        count = len(parts)
        return self.score(parts).at(Rows.repeated(count, items, 0)).reshape(count, len(items))

    def group_causes(self, group: Groups, aggregation: Aggregation, items: ndarray) -> list[list[Cause]]:
        """The same for one group. Only its own history is traced: its members' would expose them."""
        causes = [[Cause(Basis.MEMBERS)] for _ in items]
        if group.own.informed[0]:
            scores = self.score(group.own)
            backed = np.flatnonzero(np.isin(items, scores.top(PROPOSALS).columns))
            for at, found in zip(backed, self.causes(group.own, scores, 0, items[backed]), strict=True):
                causes[at] = found[:1] + causes[at] * bool(group.members.informed.any())
        return causes
