"""The lists that the query layer gives, and where they hit once every tie has gone against the model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models import FALLBACK
from kgrec.recommend.lists import Recommender, Request
from kgrec.recommend.live import View


class Standing(NamedTuple):
    """Items of one list tie if these are equal."""

    fallback: bool
    score: float


Listed = dict[str, Standing]  # by item, the best first


class Lists:
    """The answers to one request. Each is worked out once, however many segments it belongs to."""

    def __init__(self, view: View, request: Request, consensus_weight: float) -> None:
        self._view, self._request, self._consensus_weight = view, request, consensus_weight
        self._by_length: dict[int, dict[str, Listed]] = defaultdict(dict)
        self._popularity = _popularity(view)

    def of(self, ids: Iterable[str], length: int | None = None) -> list[Listed]:
        ids, length = list(ids), length or self._request.k
        known = self._by_length[length]
        if missing := [id for id in ids if id not in known]:
            recommender = Recommender(self._view, replace(self._request, k=length), self._consensus_weight)
            for id, results in zip(missing, recommender.for_ids(missing), strict=True):
                # A fallback is shown with a score of 0, but stands where its popularity puts it.
                known[id] = {
                    r.item: Standing(r.fallback, self._popularity[r.item] if r.fallback else r.score) for r in results
                }
        return [known[id] for id in ids]

    def hits(self, relevant: Mapping[str, Set[str]]) -> ndarray:
        """Users x k: whether the item at each rank is relevant."""
        k, lists = self._request.k, dict(zip(relevant, self.of(relevant), strict=True))
        # A tie can run past the end of a list. Where that could cost a hit, a longer list shows how far it runs.
        doubtful = defaultdict(list)
        for id, listed in lists.items():
            if len(listed) == k and any(listed.get(item) == _last(listed) for item in relevant[id]):
                doubtful[2 ** (k + len(relevant[id])).bit_length()].append(id)  # rounded up, to share batches
        for length, ids in doubtful.items():
            for id, longer in zip(ids, self.of(ids, length), strict=True):
                lists[id] = with_whole_tie(lists[id], longer)
        found = np.zeros((len(lists), k), bool)
        for row, (id, listed) in enumerate(lists.items()):
            marks = pessimistic_hits(listed, relevant[id])[:k]
            found[row, : len(marks)] = marks
        return found


def with_whole_tie(listed: Listed, longer: Listed) -> Listed:
    """With the items that tie with the last. They are found by its score in `longer`, whose scale may differ."""
    edge = longer.get(next(reversed(listed)))
    return listed | {
        item: _last(listed) for item, standing in longer.items() if standing == edge and item not in listed
    }


def pessimistic_hits(listed: Listed, relevant: Set[str]) -> Sequence[bool]:
    """Within each tie, the relevant items come last."""
    return [hit for _, tied in groupby(listed, listed.get) for hit in sorted(item in relevant for item in tied)]


def _popularity(view: View) -> dict[str, float]:
    items, nobody = view.data.catalogue.items, Queries.of(view.data, np.array([-1]))
    scores = view.snapshot.models[FALLBACK].score(nobody).at(Rows.repeated(1, np.arange(len(items)), len(items)))
    return dict(zip(items, scores.tolist(), strict=True))


def _last(listed: Listed) -> Standing:
    return next(reversed(listed.values()))
