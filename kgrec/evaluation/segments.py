"""Scoring each model on all users, and apart on those cases where models differ most."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.data.metrics import METRICS
from kgrec.evaluation import intervals
from kgrec.evaluation.lists import Lists
from kgrec.evaluation.results import Gain, Result, Segment
from kgrec.models import FALLBACK

Relevant = Mapping[str, Set[str]]  # by user or group: the items to be found, at least one


@dataclass
class Trial:
    """One segment, while models are being scored on it."""

    name: str
    description: str
    relevant: Relevant
    items: Set[str]  # what coverage is a share of
    limited: bool = False  # whether the lists may hold only those items

    def __post_init__(self) -> None:
        self._results: list[Result] = []
        self._ndcg: dict[str, ndarray] = {}

    def score(self, model: str, graph: bool, lists: Lists) -> None:
        found, given = lists.hits(self.relevant), lists.of(self.relevant)
        counts = np.array(list(map(len, self.relevant.values())))
        values = {name: metric(found, counts) for name, metric in METRICS.items()}
        estimates = {name: intervals.mean(by_user) for name, by_user in values.items()}
        shown = [[item for item in listed if item in self.items] for listed in given]
        estimates["coverage"] = intervals.coverage(shown, len(self.items))
        fallbacks = [standing.fallback for listed in given for standing in listed.values()]
        filled = sum(fallbacks) / max(len(fallbacks), 1)
        result = Result(model, graph, estimates, sum(not listed for listed in given), filled)
        self._results.append(result)
        self._ndcg[result.label] = values["ndcg"]

    def finished(self, models: list[str]) -> Segment:
        """With the results in the order of `models`, each followed by its run without the graph."""
        results = sorted(self._results, key=lambda result: (models.index(result.model), not result.graph))
        gains = [
            Gain(ours.label, theirs.label, intervals.difference(self._ndcg[ours.label], self._ndcg[theirs.label]))
            for ours in results
            for theirs in results
            if ours.graph and ours is not theirs and theirs.model in (ours.model, FALLBACK)
        ]
        likings = sum(map(len, self.relevant.values()))
        return Segment(self.name, self.description, len(self.relevant), likings, results, gains)


def trials(relevant: Relevant, active: Set[str], groups: Set[str], items: Set[str], used: Set[str]) -> list[Trial]:
    """`active` users and `used` items are those that the training events mention."""

    def narrowed(to: Callable[[str, str], bool]) -> Relevant:
        kept = {user: {item for item in liked if to(user, item)} for user, liked in relevant.items()}
        return {user: liked for user, liked in kept.items() if liked}

    new_items = items - used
    known = narrowed(lambda user, _: user in active and user not in groups)
    newcomers = narrowed(lambda user, _: user not in active and user not in groups)
    of_new_items = narrowed(lambda _, item: item not in used)
    of_groups = narrowed(lambda user, _: user in groups)
    arrivals = narrowed(lambda _, item: item in new_items)
    return [
        Trial("all", "everyone who liked a held-out item", relevant, items),
        Trial("known users", "users with a training event", known, items),
        Trial("new users", "users with no training event", newcomers, items),
        Trial(
            "new items", "the usual lists, where only items with no training event are hits", of_new_items, new_items
        ),
        Trial("new arrivals", "lists limited to the items with no training event", arrivals, new_items, limited=True),
        *([Trial("groups", "groups' lists, against their own events", of_groups, items)] if of_groups else []),
    ]
