"""Causes in words. A reason names only what the asker did, and edges that the graph has."""

import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.data.histories import RATED
from kgrec.data.queries import Groups, Queries, keyword_vectors
from kgrec.models.base import Basis, Cause
from kgrec.recommend.paths import Path, Paths
from kgrec.recommend.results import Recommendation, Step

MAX_REASONS = 2

Sentences = dict[str, list[Step]]  # each with the edges behind it

DEEDS = {
    "": "had",
    RATED: "liked",
    "download": "downloaded",
    "share": "shared",
    "comment": "commented on",
    "collect": "collected",
    "click": "clicked on",
    "browse": "browsed",
}
TIES = {
    Basis.GRAPH: "the graph leads from it to this",
    Basis.MEANING: "the two are close in meaning",
    Basis.USAGE: "usage patterns tie the two together",
    Basis.SEQUENCE: "the two are used around the same time",
}
GENERAL = {
    Basis.NEIGHBOURS: "It suits people with similar interests",
    Basis.ATTRIBUTES: "It suits people with a profile like yours",
    Basis.MEMBERS: "It scores well across the group's members",
    Basis.GROUPS: "It suits groups like this one",
    Basis.POPULARITY: "It is popular",
    Basis.PATTERN: "Items like it are often chosen, though nothing in particular leads to it",
    Basis.TREND: "It is popular lately",
}


class Reasons:
    """Explains the items of one list."""

    def __init__(self, query: Queries, id: str, speaker: str = "You") -> None:
        self._query, self._id, self._speaker = query, id, speaker
        self._catalogue = query.data.catalogue
        self._liked: list[int] = query.liked.columns.tolist()
        self._starts: dict[int, Path] = {}
        self._stated: dict[int, tuple[Rows, Rows]] = {}

    def add(self, results: list[Recommendation], items: list[int], causes: list[list[Cause]]) -> None:
        liked, explained = self._liked, list(zip(results, items, causes, strict=False))
        ends = [(cause.part, item) for _, item, own in explained for cause in own if cause.part >= 0]
        traced = {item for _, item in ends}
        backers = self._backers([item for item in items if item not in traced])
        ends += [(part, item) for item, part in backers.items()]
        paths = Paths(self._catalogue, [(liked[part], item) for part, item in ends if part < len(liked)])
        for result, item, own in explained:
            reasons, evidence = self._worded(paths, item, own)
            if item in backers and (path := self._path(paths, backers[item], item)):
                evidence[path.words] = path.steps
            result.reasons, result.evidence = list(reasons), list(evidence)
            result.paths = [*reasons.values(), *evidence.values()]

    def _worded(self, paths: Paths, item: int, causes: list[Cause]) -> tuple[Sentences, Sentences]:
        """The reasons, and the evidence."""
        reasons: Sentences = {}
        evidence: Sentences = {}
        for cause in causes:
            basis, part = cause.basis, cause.part
            if len(reasons) == MAX_REASONS:
                break
            if part < 0:
                reasons[GENERAL[basis]] = []
                continue
            by_graph = basis is Basis.GRAPH
            path = self._path(paths, part, item) if by_graph or not reasons else None
            if path and by_graph:
                reasons[path.words] = path.steps
                evidence.pop(path.words, None)
                continue
            if path:
                evidence[path.words] = path.steps
            start = self._start(part)
            reasons[f"{start.words}; {TIES[basis]}{cause.detail}"] = [*start.steps]
        return reasons, evidence

    def _backers(self, items: list[int]) -> dict[int, int]:
        """Where no one liking is the cause, the one most like the item may still show why it fits."""
        if not items or not self._liked:
            return {}
        text, liked = self._catalogue.text.rows, self._query.liked
        likeness = text.take(np.array(items)).dots_at(text, Rows.repeated(len(items), liked.columns, 0))
        return dict(zip(items, likeness.reshape(len(items), -1).argmax(axis=1).tolist(), strict=True))

    def _start(self, part: int) -> Path:
        if part not in self._starts:
            self._starts[part] = self._deed(part) if part < len(self._liked) else self._interest(part)
        return self._starts[part]

    def _interest(self, part: int) -> Path:
        return Path(f"{self._speaker} named “{self._keyword(part)}” as an interest", [])

    def _deed(self, part: int) -> Path:
        query, item = self._query, self._liked[part]
        action = query.data.feedback.actions[query.histories.actions.item(part)]
        deed = DEEDS.get(action) or f"chose to {action}"
        step = Step(self._id, action, self._catalogue.items[item])
        return Path(f"{self._speaker} {deed} “{self._catalogue.title(item)}”", [step])

    def _path(self, paths: Paths, part: int, item: int) -> Path | None:
        """From the asker, by way of a liking or a keyword."""
        if part < len(self._liked):
            onward = paths.from_item(self._liked[part], item)
        else:
            if part not in self._stated:
                self._stated[part] = keyword_vectors(self._query.data, [self._keyword(part)])
            terms, entities = self._stated[part]
            onward = paths.from_entities(entities, item) or paths.from_terms(terms, item)
        if onward is None:
            return None
        start = self._start(part)
        return Path(f"{start.words}; {onward.words}", start.steps + onward.steps)

    def _keyword(self, part: int) -> str:
        return self._query.keywords[0][part - len(self._liked)]


def add_shared_interest(results: list[Recommendation], items: list[int], group: Groups) -> None:
    """Say what each item has of the interests that most members share. One member's alone is never shown."""
    follows = group.members.follows
    followers = np.bincount(follows.columns, minlength=follows.width)
    common = group.membership.times(follows.unit())
    common = common.where(followers[common.columns] >= max(2, (len(follows) + 1) // 2))
    paths = Paths(group.own.data.catalogue)
    for result, item in zip(results, items, strict=True):
        if path := paths.from_entities(common, item):
            result.evidence.append(f"The group shares an interest: {path.words}")
            result.paths.append(path.steps)


def add_fallback(result: Recommendation) -> None:
    why = "it is popular" if result.score > 0 else "no usage is known for it"
    result.reasons, result.paths = [f"A fallback, not chosen from your interests: {why}"], [[]]
    result.score = 0.0
