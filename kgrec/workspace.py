"""The Python API: a thin facade over the jobs and the query layer, which it imports as they are needed."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, Self, TypedDict, Unpack

from kgrec.errors import InputError
from kgrec.jobs.context import Context, Progress, silent
from kgrec.jobs.report import IngestReport, ingest_each
from kgrec.models.aggregation import Strategy
from kgrec.recommend import inspect
from kgrec.recommend.filters import Filter, Where
from kgrec.recommend.lists import Recommender, Request
from kgrec.recommend.live import Live
from kgrec.recommend.results import Hit, Recommendation
from kgrec.recommend.similar import similar
from kgrec.settings import load_settings
from kgrec.stores import Stores

if TYPE_CHECKING:
    import polars as pl
    import rdflib

    from kgrec.background.client import Background
    from kgrec.evaluation.holdout import Split
    from kgrec.evaluation.results import Evaluation
    from kgrec.jobs.learn import LearnReport
    from kgrec.jobs.learned import Skill
    from kgrec.jobs.train import TrainReport
    from kgrec_ingest.rdf import Violation
    from kgrec_ingest.tables import DateOrder, Table

Columns = Mapping[str, str] | None
Id = str | int


class Choices(TypedDict, total=False):
    """Which model answers, and which items it may give."""

    model: str | None
    only: Iterable[Id] | str | os.PathLike[str] | None  # ids, or a file with one a line
    exclude: Iterable[Id] | str | os.PathLike[str] | None
    where: Where | None
    topic: str | None


class ListChoices(Choices, total=False):
    include_seen: bool
    diversity: float
    strategy: Strategy
    reasons: bool


class Workspace:
    """Made by `kgrec.open`. Threads can share one, and any number of processes can open the same folder."""

    def __init__(self, folder: str | os.PathLike[str], progress: Progress | None, settings: dict[str, Any]) -> None:
        self.folder = Path(folder).absolute()
        self.settings = load_settings(self.folder, settings)
        self.stores = Stores(self.folder, self.settings)
        self._context = Context(self.stores, self.settings, progress or silent)
        self._live = Live(self.stores.records, self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.stores.close()

    def ingest_documents(self, *paths: str | Path) -> IngestReport:
        from kgrec.jobs.items import ingest_documents

        return ingest_documents(self._context, paths)

    def ingest_items(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.items import ingest_items

        return ingest_each(self._context, tables, lambda table: ingest_items(self._context, table, columns))

    def ingest_events(
        self, *tables: Table, columns: Columns = None, date_order: DateOrder | None = None
    ) -> IngestReport:
        from kgrec.jobs.people import ingest_events

        return ingest_each(self._context, tables, lambda t: ingest_events(self._context, t, columns, date_order))

    def ingest_users(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.people import ingest_users

        return ingest_each(self._context, tables, lambda table: ingest_users(self._context, table, columns))

    def ingest_groups(self, *tables: Table, columns: Columns = None, replace: bool = False) -> IngestReport:
        """Adds members. With `replace`, each group that a table names keeps only the members that it lists."""
        from kgrec.jobs.people import ingest_groups

        return ingest_each(self._context, tables, lambda t: ingest_groups(self._context, t, columns, replace))

    def ingest_graph(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.graph import ingest_graph, link_graph

        report = ingest_each(self._context, tables, lambda table: ingest_graph(self._context, table, columns))
        report.notes += link_graph(self._context)
        return report

    def record(
        self,
        user: Id,
        item: Id,
        action: str = "",
        *,
        rating: float | None = None,
        timestamp: datetime | float | str | None = None,
    ) -> None:
        """Store one event durably. It counts in the next call, from any process."""
        from kgrec.jobs.people import record

        record(self._context, user, item, action, rating, timestamp)

    def forget(self, kind: Literal["user", "item"], id: Id) -> bool:
        """Remove a user (or group) or an item from every store and list. Returns whether it was there."""
        from kgrec.background.forgetting import forget_in_jobs
        from kgrec.jobs.forget import forget_item, forget_user

        if kind not in ("user", "item"):
            raise InputError(f"kgrec forgets a 'user' or an 'item', not a '{kind}'")
        if kind == "item":
            return forget_item(self._context, str(id))
        return forget_user(self._context, str(id)) | forget_in_jobs(self.stores.records, str(id))

    def train(self, *models: str, all: bool = False) -> TrainReport:
        from kgrec.jobs.train import train
        from kgrec.models import MODELS

        return train(self._context, list(MODELS) if all else models)

    @property
    def background(self) -> Background:
        """Ingest and train on the workers, and follow those jobs."""
        from kgrec.background.client import Background

        return Background(self._context)

    def learn(self, skill: Skill, file: str | Path | None = None) -> LearnReport:
        """Learn "names", "relations" or "topics" from labelled text or the workspace, and annotate with the model."""
        from kgrec.jobs.learn import learn

        return learn(self._context, skill, file)

    def unlearn(self, skill: Skill) -> None:
        from kgrec.jobs.learn import unlearn

        unlearn(self._context, skill)

    def unmerge(self, entity: str) -> tuple[str, str]:
        """Undo a merge for good. An entity is given by name or IRI. Returns the two IRIs that are now apart."""
        from kgrec.jobs.curate import unmerge

        return unmerge(self._context, entity)

    def block(self, item: Id, entity: str, *, undo: bool = False) -> str:
        """Remove a wrong link for good. Returns the entity's IRI."""
        from kgrec.jobs.curate import block

        return block(self._context, str(item), entity, undo)

    def evaluate(
        self, *models: str, split: Split = "time", k: int = 10, report: str | os.PathLike[str] | None = None
    ) -> Evaluation:
        """Test these models, or the default, on held-out events. What is served does not change."""
        from kgrec.jobs.evaluate import evaluate

        return evaluate(self._context, models, split, k, self.folder.name, None if report is None else Path(report))

    def recommend(
        self,
        id: Id | None = None,
        k: int = 10,
        *,
        members: Iterable[Id] | None = None,
        history: Iterable[Id] | None = None,
        **choices: Unpack[ListChoices],
    ) -> list[Recommendation]:
        """A list for a user or a stored group, for `members` together, or for a visitor's `history`."""
        if sum(given is not None for given in (id, members, history)) != 1:
            raise InputError("give one of: an id, members, or a history")
        recommender = self._recommender(k, choices)
        if members is not None:
            return recommender.for_members(_strings(members))
        return next(recommender.for_ids([str(id)])) if history is None else recommender.for_history(_strings(history))

    def recommend_many(
        self, ids: Iterable[Id] | str | os.PathLike[str], k: int = 10, **choices: Unpack[ListChoices]
    ) -> Iterator[Recommendation]:
        """The lists of many users and groups, one after another, made on all cores."""
        lists = self._recommender(k, choices).for_ids(list(dict.fromkeys(_ids(ids))))
        return (result for results in lists for result in results)

    def similar(self, item: Id, k: int = 10, *, user: Id | None = None, **choices: Unpack[Choices]) -> list[Hit]:
        """Items like this one: public items, and with `user` also those in that user's audience."""

        def lstm_vectors() -> dict[str, bytes]:
            from kgrec.jobs import topics

            return topics.lstm_vectors(self._context)

        return similar(self._live.view(), str(item), _request(k, choices), _optional(user), lstm_vectors)

    def search(self, text: str, k: int = 10, *, user: Id | None = None) -> list[Hit]:
        """Items by words, entities and meaning: public items, and with `user` also those in that user's audience."""
        from kgrec.jobs.searchable import search_index
        from kgrec.recommend.search import search

        return search(search_index(self._context, self._live), text, k, _optional(user))

    def show(self, id: Id) -> dict[str, Any]:
        """An item, a user or a group by its id, or an entity by its name or IRI."""
        from kgrec.jobs import browse

        return inspect.show(self.stores, str(id), lambda: browse.entity(self.stores, str(id)))

    def merges(self) -> pl.DataFrame:
        from kgrec.jobs import browse

        return browse.merges(self.stores)

    def facts(self, *, refused: bool = False) -> pl.DataFrame:
        """The facts found in documents; or those that the ontology refused, with the reason."""
        from kgrec.jobs import browse

        return browse.facts(self.stores, refused)

    def sparql(self, query: str) -> pl.DataFrame:
        from kgrec_ingest.rdf import sparql

        return sparql(self._triples(), query)

    def validate(self) -> list[Violation]:
        """What breaks kgrec's SHACL shapes, or those in the graph."""
        from kgrec_ingest.rdf import validate

        return validate(self._triples())

    def graph(self) -> rdflib.Graph:
        """A copy of the graph."""
        from kgrec_ingest.rdf import to_rdflib

        return to_rdflib(self._triples())

    def export_graph(self, file: BinaryIO, format: str = "turtle") -> None:
        from kgrec_ingest.rdf import write_rdf

        write_rdf(self._triples(), file, format)

    def status(self) -> dict[str, Any]:
        return inspect.status(self.stores)

    def check(self) -> dict[str, str]:
        """What is wrong with each store, and the broker, if anything. It does not wait for a server to come back."""
        from kgrec.background.broker import broker_problems
        from kgrec.stores.health import problems

        return problems(self.folder, self.settings) | broker_problems(self._context)

    def copy(self, folder: str | os.PathLike[str], *, restore: bool = False) -> None:
        """Copy all of this workspace to the empty one in `folder`; or with `restore`, that one to this."""
        from kgrec.jobs.copy import copy

        copy(self._context, self.folder, Path(folder).absolute(), restore)

    def events(self) -> pl.DataFrame:
        return inspect.events(self.stores)

    def annotations(self) -> pl.DataFrame:
        return self.stores.annotations.annotations().select("item", "entity", "similarity", "relation")

    def _triples(self) -> pl.DataFrame:
        return self.stores.graph.statements().drop("source", "sentence", "confidence").unique()

    def _recommender(self, k: int, choices: Mapping[str, Any]) -> Recommender:
        return Recommender(self._live.view(), _request(k, choices), self.settings.consensus_weight)


def _request(k: int, choices: Mapping[str, Any]) -> Request:
    rest = dict(choices)
    only, exclude = rest.pop("only", None), rest.pop("exclude", None)
    allowed = Filter(
        None if only is None else _ids(only),
        () if exclude is None else _ids(exclude),
        rest.pop("where", None),
        rest.pop("topic", None),
    )
    return Request(k, filter=allowed, **rest)


def _ids(given: Iterable[Id] | str | os.PathLike[str]) -> Collection[str]:
    if isinstance(given, str | os.PathLike):
        from kgrec_ingest.ids import read_ids

        return read_ids(Path(given))
    return _strings(given)


def _optional(id: Id | None) -> str | None:
    return None if id is None else str(id)


def _strings(ids: Iterable[Id]) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else list(map(str, ids))
