"""Causes in words. A reason names only what the asker did, and edges that the graph has."""

import numpy as np

from kgrec.data.histories import RATED
from kgrec.data.queries import Groups, Queries, keyword_vectors
from kgrec.models.base import Basis, Cause
from kgrec.recommend.paths import Path, Paths
from kgrec.recommend.results import Recommendation, Step

MAX_REASONS = 2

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
        self._starts: dict[int, Path] = {}

    def add(self, result: Recommendation, item: int, causes: list[Cause]) -> None:
        paths = Paths(self._catalogue, item)
        reasons: dict[str, list[Step]] = {}
        evidence: dict[str, list[Step]] = {}
        for cause in causes:
            if len(reasons) == MAX_REASONS:
                break
            if cause.basis in GENERAL:
                reasons[GENERAL[cause.basis]] = []
                continue
            start = self._starts.get(cause.part) or self._starts.setdefault(cause.part, self._start(cause.part))
            by_graph = cause.basis is Basis.GRAPH
            path = self._path(paths, cause.part) if by_graph or not reasons else None
            if path is not None:
                (reasons if by_graph else evidence)[f"{start.words}; {path.words}"] = start.steps + path.steps
            if path is None or not by_graph:
                reasons[f"{start.words}; {TIES[cause.basis]}"] = [*start.steps]
        if len(self._query.liked.columns) and all(cause.basis in GENERAL for cause in causes):
            part = self._most_alike(item)  # no one liking is the cause, but one may still show why it fits
            if path := self._path(paths, part):
                start = self._start(part)
                evidence[f"{start.words}; {path.words}"] = start.steps + path.steps
        evidence = {words: steps for words, steps in evidence.items() if words not in reasons}
        result.reasons, result.evidence = list(reasons), list(evidence)
        result.paths = [*reasons.values(), *evidence.values()]

    def _most_alike(self, item: int) -> int:
        text = self._catalogue.text.rows
        return int(text.take(np.array([item])).dots_at(text, self._query.liked).argmax())

    def _start(self, part: int) -> Path:
        query = self._query
        if part >= len(query.liked.columns):
            return Path(f"{self._speaker} named “{self._keyword(part)}” as an interest", [])
        item, action = query.liked.columns.item(part), query.data.feedback.actions[query.histories.actions.item(part)]
        deed = DEEDS.get(action) or f"chose to {action}"
        step = Step(self._id, action, self._catalogue.items[item])
        return Path(f"{self._speaker} {deed} “{self._catalogue.title(item)}”", [step])

    def _path(self, paths: Paths, part: int) -> Path | None:
        if part < len(self._query.liked.columns):
            return paths.from_item(self._query.liked.columns.item(part))
        terms, entities = keyword_vectors(self._query.data, [self._keyword(part)])
        return paths.from_entities(entities.row(0)) or paths.from_terms(terms.row(0), "it uses")

    def _keyword(self, part: int) -> str:
        return self._query.keywords[0][part - len(self._query.liked.columns)]


def add_shared_interest(results: list[Recommendation], items: list[int], group: Groups) -> None:
    """Say what each item has of the interests that most members share. One member's alone is never shown."""
    follows = group.members.follows
    followers = np.bincount(follows.columns, minlength=follows.width)
    common = group.membership.times(follows.unit())
    common = common.where(followers[common.columns] >= max(2, (len(follows) + 1) // 2))
    interests = common.row(0)
    for result, item in zip(results, items, strict=True):
        if path := Paths(group.own.data.catalogue, item).from_entities(interests):
            result.evidence.append(f"The group shares an interest: {path.words}")
            result.paths.append(path.steps)


def add_fallback(result: Recommendation) -> None:
    why = "it is popular" if result.score > 0 else "no usage is known for it"
    result.reasons, result.paths = [f"A fallback, not chosen from your interests: {why}"], [[]]
    result.score = 0.0
