"""Ranking one user's candidates, and fitting the client's few weights to how the server's list moves for that user."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.histories import Histories
from kgrec.data.queries import Queries
from kgrec.edge.reranker import Tables
from kgrec.jobs.bundle.shelf import renumbered
from kgrec.models import FALLBACK
from kgrec.recommend.live import View
from kgrec.stores.protocols import Event

FUTURES = 20  # made-up runs of actions, after each of which the server is asked for its list
LONGEST_FUTURE = 4
TAUGHT = 10  # places of that list
PENALTY = 0.01
MINUTE = 60_000_000


class Ranking(NamedTuple):
    items: ndarray  # the model's choices, then popular items, then unused ones
    scores: ndarray
    chosen: int
    popular: int


class Teacher:
    """The server's default model, asked only through the contract that every model keeps."""

    def __init__(self, view: View, query: Queries, events: list[Event], first: ndarray, most: int) -> None:
        """`first` is the start of the user's list, as the server gives it."""
        self._view, self._query, self._events, self._first = view, query, events, first
        self._model, size = view.snapshot.models[view.snapshot.default], len(view.data.catalogue)
        scores = self._model.score(query) if len(first) else None
        self._popular = view.snapshot.models[FALLBACK].score(query).top(most).columns

        # The user may act on what is popular as well as on what suits them, so the two lists take turns.
        turns = np.full(size, most)
        for items in (self._popular, *([scores.top(most // 2).columns] if scores else []), first):
            turns[items] = np.minimum(turns[items], np.arange(len(items)))
        turns[first] = -1
        is_open = np.ones(size, bool) if query.allowed is None else query.allowed.copy()
        is_open[query.barred.columns] = False
        self._pool = np.flatnonzero(is_open)[np.argsort(turns[is_open], kind="stable")[:most]]
        self._scores = np.zeros(size, np.float32)
        if scores:
            self._scores[self._pool] = np.maximum(scores.at(Rows.repeated(1, self._pool, size)), 0)

    def ranking(self, count: int) -> Ranking:
        first, pool = self._first[:count], self._pool[:count]
        rest = pool[~np.isin(pool, self._first)]
        rest = rest[np.argsort(-self._scores[rest], kind="stable")]
        items, scored = np.concatenate([first, rest]), self._scores[rest] > 0
        popular = np.count_nonzero(np.isin(rest[~scored], self._popular))
        scores = np.minimum.accumulate(self._scores[items])
        return Ranking(items, scores, len(first) + int(scored.sum()), int(popular))

    def imitated(self, ranking: Ranking, height: int, tables: list[Rows]) -> tuple[ndarray, ndarray]:
        """The candidates' prior and the tables' weights, for a `Reranker`."""
        count = len(ranking.items)
        shares = ranking.scores / max(ranking.scores.max(initial=0), 1e-30)
        standing = np.array([-np.log(np.arange(count) + 3), np.log(shares + 1e-4)], np.float32)
        weights = np.array([1, 0, *[1] * len(tables)], float)
        if count > LONGEST_FUTURE:
            futures = _futures(count)
            taught = renumbered(self._lists_after(futures, ranking.items), ranking.items)
            targets = taught.with_values(1 / np.log2(taught.ranks + 2)).shares().to_scipy().toarray()
            histories = Histories(futures, np.zeros(len(futures.columns)), np.zeros(len(futures.columns), int), futures)
            queries = Queries(self._view.data, np.full(FUTURES, -1), histories, [[]] * FUTURES, futures)
            moved = np.hstack(list(Tables(tables, height, count).lifts(queries)))
            features = np.concatenate([np.tile(standing, FUTURES), moved])
            weights = _fitted(weights, features, targets, futures.to_scipy().toarray() > 0)
        return (weights[:2] @ standing).astype(np.float32), weights[2:]

    def _lists_after(self, futures: Rows, candidates: ndarray) -> Rows:
        view, ids = self._view, list(map(str, range(FUTURES)))
        latest = max((event.timestamp or 0 for event in self._events), default=0)
        events = [Event(id, *event[1:]) for id in ids for event in self._events]
        for row, step, item in zip(futures.rows, futures.ranks.tolist(), candidates[futures.columns], strict=True):
            events.append(Event(ids[row], view.data.catalogue.items[item], "", None, latest + (step + 1) * MINUTE))
        histories, queries = view.histories(ids, events), self._query.take(np.zeros(FUTURES, int))
        barred = Rows.union([queries.barred, histories.seen])
        return self._model.score(replace(queries, histories=histories, barred=barred)).top(TAUGHT)


def _futures(candidates: int) -> Rows:
    """Places in the ranking; the higher, the likelier."""
    rng, odds = np.random.default_rng(0), 1 / (np.arange(candidates) + 20)
    runs = [rng.choice(candidates, 1 + n % LONGEST_FUTURE, False, odds / odds.sum()) for n in range(FUTURES)]
    return Rows.from_dicts([dict.fromkeys(run.tolist(), 1.0) for run in runs], candidates)


def _fitted(start: ndarray, features: ndarray, targets: ndarray, barred: ndarray) -> ndarray:
    """The weights, none negative, whose softmax over each future's candidates is nearest to its targets."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    def loss(weights: ndarray) -> tuple[float, ndarray]:
        logits = (weights.astype(np.float32) @ features).reshape(targets.shape)
        logs, away = log_softmax(np.where(barred, -1e4, logits), axis=1), weights - start
        errors = np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets
        return PENALTY * away @ away - (targets * logs).sum(), features @ errors.ravel() + 2 * PENALTY * away

    # The place always counts for something, so that the server's order stands until the user acts.
    bounds = [(0.05, None), *[(0, None)] * (len(start) - 1)]
    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-4}).x
