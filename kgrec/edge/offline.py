"""A bundle opened for use, and the lists that it gives after some actions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Feedback, Histories, Log
from kgrec.data.queries import Queries
from kgrec.edge.bundle import Bundle, damaged
from kgrec.edge.lstm import SmallLstm, TopicReader
from kgrec.edge.reranker import Reranker, Tables
from kgrec.edge.texts import placed_among
from kgrec.models import FALLBACK
from kgrec.models.base import Basis
from kgrec.recommend.reasons import Reasons, add_fallback
from kgrec.recommend.results import Recommendation
from kgrec.stores.protocols import Event

STANDING = "It was among your suggestions when they were last downloaded"


class Standing(NamedTuple):
    """The user after some actions."""

    whole: Queries
    fresh: Queries  # only the likings that the bundle did not know of
    withdrawn: set[str]  # items that they liked then, and do not now


class Offline:
    def __init__(self, data: bytes) -> None:
        self.bundle = bundle = Bundle.from_bytes(data)
        try:
            self.catalogue = catalogue = bundle.shelf.catalogue()
            if len(bundle.prior) > len(catalogue) or len(bundle.weights) != len(bundle.tables):
                raise ValueError("the ranking does not fit its items")
            shape = len(catalogue), len(bundle.prior)
            tables = [table.neighbours.rows(*shape) for table in bundle.tables]
            bases = [Basis[table.basis] for table in bundle.tables]
            self.reader = TopicReader(SmallLstm.from_bytes(bundle.classifier.network)) if bundle.classifier else None
        except (ValueError, KeyError, OverflowError, SafetensorError) as error:
            raise damaged(error) from error
        prior, weights = (np.array(values, np.float32) for values in (bundle.prior, bundle.weights))
        self._model = Reranker(prior, Tables(tables, *shape), bases, weights)
        self._feedback = Feedback.of(bundle.actions, bundle.rating_scale)
        self._log = self._log_of(bundle.events)
        self._before = Histories.of(self._log, self._feedback, 1, len(catalogue))
        self._data = Dataset(
            catalogue, self._feedback, IdMap.of(), self._before, Strings.of([]), Rows.empty(0), timed=bundle.timed
        )
        self._first = {result.item: result for result in bundle.first}

    def after(self, events: Sequence[Event]) -> Standing:
        """An event that the bundle already knows of changes nothing."""
        logs = (vars(log).values() for log in (self._log, self._log_of(events)))
        log = Log(*map(np.concatenate, zip(*logs, strict=True)))
        now, before = Histories.of(log, self._feedback, 1, len(self.catalogue)), self._before
        liked_at = np.full(len(self.catalogue), np.nan)
        liked_at[before.liked.columns] = before.times
        whole = Queries(self._data, np.array([-1]), now, [self.bundle.keywords], now.seen)
        fresh = replace(whole, histories=now.where(now.times != liked_at[now.liked.columns]), keywords=[[]])
        withdrawn = before.liked.columns[now.dislikes(before.liked)]
        return Standing(whole, fresh, {self.catalogue.items[item] for item in withdrawn.tolist()})

    def recommend(self, standing: Standing, k: int, texts: Mapping[str, str]) -> list[Recommendation]:
        bundle, query = self.bundle, standing.fresh
        scores = self._model.score(query)
        ranked = scores.top(k)
        ids, titles, items = bundle.shelf.items, bundle.shelf.titles, ranked.columns.tolist()
        results = [
            Recommendation(bundle.user, ids[item], rank, score, titles[item] or ids[item], bundle.model, False)
            for rank, (item, score) in enumerate(ranked.row(0).items(), 1)
        ]
        causes, lifted = self._model.causes(query, scores, 0, ranked.columns), []
        for result, item, found in zip(results, items, causes, strict=True):
            if found:
                lifted.append((result, item, found))
            elif item < bundle.chosen:
                self._add_earlier_reasons(result, standing.withdrawn)
            else:
                result.model, result.fallback = FALLBACK, True
                result.score *= item < bundle.chosen + bundle.popular
                add_fallback(result)
        if lifted:
            Reasons(query, bundle.user).add(*map(list, zip(*lifted, strict=True)))
        return placed_among(results, texts, standing.whole, bundle, self.reader)[:k] if texts else results

    def _add_earlier_reasons(self, result: Recommendation, withdrawn: set[str]) -> None:
        earlier = self._first.get(result.item)
        if earlier and not (withdrawn and any(path and path[0].target in withdrawn for path in earlier.paths)):
            result.reasons, result.evidence = [*earlier.reasons], [*earlier.evidence]
            result.paths = [[*path] for path in earlier.paths]
        else:
            result.reasons, result.paths = [STANDING], [[]]

    def _log_of(self, events: Sequence[Event]) -> Log:
        """Without items that the bundle lacks, or actions that the server has since dropped from its settings."""
        events = [event for event in events if event.action in self.bundle.actions]
        _, items, actions, ratings, times = zip(*events, strict=True) if events else [()] * 5
        numbers = self.catalogue.items.lookup(items)
        return Log.of(np.zeros(len(events), int), numbers, self._feedback.numbers(actions), ratings, times)[
            numbers >= 0
        ]
