"""Recommendations, similar items and search."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from kgrec.errors import InputError
from kgrec.models.aggregation import Strategy
from kgrec.recommend.filters import Filter, Where
from kgrec.recommend.lists import Recommender, Request
from kgrec.recommend.results import Hit, Recommendation
from kgrec.recommend.similar import similar
from kgrec.workspace.base import Base, Id, optional

if TYPE_CHECKING:
    from kgrec.recommend.categories import Category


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


class Lists(Base):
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

    def recommend_categories(
        self, id: Id, column: str, k: int = 10, *, resources: int = 5, **choices: Unpack[Choices]
    ) -> list[Category]:
        """The values of a column that a user or group will want next, each with items and with similar values."""
        from kgrec.recommend.categories import recommend_categories

        request = _request(k, choices)
        return recommend_categories(self._live.view(), str(id), column, request, resources, self.settings)

    def predict_rating(self, user: Id, item: Id) -> float:
        """The rating that the user would give, on the log's own scale, by `lsgnn`."""
        from kgrec.recommend.ratings import predict_rating

        return predict_rating(self._live.view(), str(user), str(item))

    def similar(self, item: Id, k: int = 10, *, user: Id | None = None, **choices: Unpack[Choices]) -> list[Hit]:
        """Items like this one: public items, and with `user` also those in that user's audience."""

        def lstm_vectors() -> dict[str, bytes]:
            from kgrec.jobs import topics

            return topics.lstm_vectors(self._context)

        return similar(self._live.view(), str(item), _request(k, choices), optional(user), lstm_vectors)

    def search(self, text: str, k: int = 10, *, user: Id | None = None) -> list[Hit]:
        """Items by words, entities and meaning: public items, and with `user` also those in that user's audience."""
        from kgrec.jobs.searchable import search_index
        from kgrec.recommend.search import search

        return search(search_index(self._context, self._live), text, k, optional(user))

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


def _strings(ids: Iterable[Id]) -> Sequence[str]:
    return [ids] if isinstance(ids, str) else list(map(str, ids))
