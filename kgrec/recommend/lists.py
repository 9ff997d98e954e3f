"""Ranked lists for users, groups and visitors. One user is a batch of one."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import in_parallel
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Groups, Queries
from kgrec.errors import InputError, KgrecWarning, NotFoundError
from kgrec.models import FALLBACK, model_class
from kgrec.models.aggregation import Aggregation, Strategy
from kgrec.models.base import Model
from kgrec.models.scores import Shared
from kgrec.portraits.groups import members_of
from kgrec.recommend import diversity, filters
from kgrec.recommend.live import View
from kgrec.recommend.reasons import Reasons, add_fallback, add_shared_interest
from kgrec.recommend.results import Recommendation
from kgrec.stores.protocols import Event

BATCH = 512  # askers. Threads take turns at the Python between kernels, so large batches are quicker
BATCH_PLACES = 25_000  # in all their lists, which bounds the memory when lists are long
UNUSED = 1e-30  # ranks an item that nobody has used after all the others

Lists = list[list[Recommendation]]


@dataclass(frozen=True)
class Request:
    k: int = 10
    model: str | None = None
    filter: filters.Filter = field(default_factory=filters.Filter)
    include_seen: bool = False
    diversity: float = 0.0
    strategy: Strategy = "consensus"
    reasons: bool = True

    def __post_init__(self) -> None:
        if self.k < 1:
            raise InputError(f"k must be at least 1, not {self.k}")
        if not 0 <= self.diversity <= 1:
            raise InputError(f"diversity must be from 0 to 1, not {self.diversity}")


class Asker(NamedTuple):
    """A user; or a group, which has members."""

    id: str
    members: Sequence[str] = ()


class Recommender:
    """Answers one request, for any number of askers."""

    def __init__(self, view: View, request: Request, consensus_weight: float) -> None:
        self._view, self._request = view, request
        self._aggregation = Aggregation(request.strategy, consensus_weight)
        self._name = request.model or view.snapshot.default
        self._model = trained_model(view, self._name)
        self._wanted = request.filter.mask(view.data.catalogue)
        self._depth = request.k * (diversity.POOL if request.diversity else 1)

    def for_ids(self, ids: Sequence[str]) -> Iterator[list[Recommendation]]:
        """A list for each user or stored group, in order."""
        askers = [Asker(id, self._members(id)) for id in ids]
        size = min(BATCH, 1 + BATCH_PLACES // self._depth)
        for lists in in_parallel(self._for_askers, [askers[at : at + size] for at in range(0, len(ids), size)]):
            yield from lists

    def for_members(self, members: Sequence[str]) -> list[Recommendation]:
        members = sorted(set(members))
        if not members:
            raise InputError("a group needs at least one member")
        known = _known(members, self._view.knows, "member")
        if len(known) <= 1:
            return next(self.for_ids(known or members[:1]))
        return self._for_askers([Asker(",".join(known), known)])[0]

    def for_history(self, items: Sequence[str]) -> list[Recommendation]:
        """For a visitor who has had these items, the oldest first."""
        view = self._view
        known = _known(items, view.data.catalogue.items.__contains__, "item")
        histories = view.histories([""], [Event("", item, "", None, at) for at, item in enumerate(known)])
        histories = replace(histories, times=np.full_like(histories.times, -np.inf))  # only the order is known
        visible = filters.visible(view, ())
        query = Queries(view.data, np.array([-1]), histories, [[]], histories.seen)
        return self._for_users([""], self._limited(query, visible))[0]

    def _members(self, id: str) -> Sequence[str]:
        """Of a stored group, or of a portrait whose id no user or group has."""
        view = self._view
        if id in view.memberships.members:
            return view.memberships.members[id]
        typical = members_of(view.records, id)
        return typical if typical and not view.knows(id) else ()

    def _for_askers(self, askers: list[Asker]) -> Lists:
        view = self._view
        batches = defaultdict(list)  # askers who see the same items, and are of one kind, share a batch
        for at, asker in enumerate(askers):
            viewers = frozenset(filters.clearance(view, viewer) for viewer in asker.members or [asker.id])
            alone = len(asker.members) == 1 and not len(view.queries([asker.id], None).barred.columns)
            batches[viewers, bool(asker.members) and not alone].append(at)
        lists: Lists = [[] for _ in askers]
        for (viewers, are_groups), places in batches.items():
            visible = filters.both(*(filters.visible(view, groups) for groups in viewers))
            batch = [askers[at] for at in places]
            if are_groups:
                answers = self._for_groups(batch, visible)
            else:
                queries = view.queries([(asker.members or [asker.id])[0] for asker in batch], None)
                answers = self._for_users([asker.id for asker in batch], self._limited(queries, visible))
            for at, answer in zip(places, answers, strict=True):
                lists[at] = answer
        return lists

    def _for_users(self, ids: list[str], queries: Queries) -> Lists:
        scores = self._model.score(queries)
        ranked = scores.top(self._depth)
        # Whatever a model says to someone it knows nothing about is a fallback.
        if self._name != FALLBACK and not all((answered := self._model.can_answer(queries)).tolist()):
            ranked = ranked.where(ranked.spread(answered))
        ranked = self._varied(ranked)
        lists = self._results(ids, ranked, queries)
        for row, results in enumerate(lists if self._request.reasons else ()):
            if len(items := ranked.columns[ranked.span(row)]):
                query = queries if len(queries) == 1 else queries.take(np.array([row]))
                Reasons(query, ids[row]).add(results, items.tolist(), self._model.causes(query, scores, row, items))
        return lists

    def _for_groups(self, askers: list[Asker], visible: ndarray | None) -> Lists:
        ids, members = (
            [asker.id for asker in askers],
            [member for asker in askers for member in asker.members],
        )
        own, theirs = (self._limited(self._view.queries(who, None), visible) for who in (ids, members))
        groups = Groups.of(own, theirs, np.array([len(asker.members) for asker in askers]))
        ranked = self._model.rank_groups(groups, self._aggregation, self._depth)
        if self._name != FALLBACK:
            informed = groups.membership.reduce(np.add, self._model.can_answer(theirs).astype(int)) + own.informed
            ranked = ranked.where(ranked.spread(informed > 0))
        ranked = self._varied(ranked)
        lists = self._results(ids, ranked, groups.own)
        for row, results in enumerate(lists if self._request.reasons else ()):
            if len(items := ranked.columns[ranked.span(row)]):
                group = groups.take(np.array([row]))
                causes = self._model.group_causes(group, self._aggregation, items)
                Reasons(group.own, ids[row], "The group").add(results, items.tolist(), causes)
                add_shared_interest(results[: len(items)], items.tolist(), group)
        return lists

    def _limited(self, queries: Queries, visible: ndarray | None) -> Queries:
        """What may not be seen is neither offered nor used as a reason."""
        if visible is None and self._wanted is None and not self._request.include_seen:
            return queries
        barred = Rows.empty(len(queries), queries.barred.width) if self._request.include_seen else queries.barred
        return replace(queries.within(visible), barred=barred, allowed=filters.both(visible, self._wanted))

    def _varied(self, ranked: Rows) -> Rows:
        if not self._request.diversity:
            return ranked
        text = self._view.data.catalogue.text.rows
        return diversity.diversified(ranked, text, self._request.k, self._request.diversity)

    def _results(self, ids: list[str], ranked: Rows, queries: Queries) -> Lists:
        catalogue, filling = self._view.data.catalogue, self._filling(ranked, queries)
        lists = []
        for row, id in enumerate(ids):
            chosen, results = ranked.row(row), []
            for rank, (item, score) in enumerate((chosen | filling.row(row)).items(), 1):
                fallback = item not in chosen
                name, title = FALLBACK if fallback else self._name, catalogue.title(item)
                results.append(Recommendation(id, catalogue.items[item], rank, score, title, name, fallback))
                if fallback:
                    add_fallback(results[-1])
            lists.append(results)
        return lists

    def _filling(self, ranked: Rows, queries: Queries) -> Rows:
        """What brings each list up to k: popular items, and then any that are left."""
        k, size = self._request.k, len(queries.data.catalogue)
        if len(ranked.columns) == k * len(ranked):
            return Rows.empty(0)
        missing = min(k, size) - ranked.lengths
        queries = replace(queries, barred=Rows.summed([queries.barred, ranked]))
        filling = self._view.snapshot.models[FALLBACK].score(queries).top(k)
        if (filling.lengths < missing).any():
            rest = Shared(queries, np.full(size, UNUSED, np.float32), np.arange(size, dtype=np.int32)).top(2 * k)
            filling = Rows.summed([filling, rest])
        filling = filling.where(filling.ranks < filling.spread(missing))
        return filling.with_values(filling.values * (filling.values > 2 * UNUSED))


def trained_model(view: View, name: str) -> Model:
    if name not in view.snapshot.models:
        model_class(name)
        raise NotFoundError(f"the model '{name}' is not trained: run `kgrec train --model {name}`")
    return view.snapshot.models[name]


def _known(ids: Sequence[str], knows: Callable[[str], bool], kind: str) -> list[str]:
    if unknown := [id for id in ids if not knows(id)]:
        warnings.warn(f"unknown {kind}, left out: {', '.join(unknown)}", KgrecWarning, stacklevel=4)
    return [id for id in ids if id not in unknown]
