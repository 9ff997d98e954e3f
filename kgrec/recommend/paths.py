"""The strongest way in which the graph ties an item to another item, or to a keyword, in words and in edges."""

from typing import NamedTuple

import numpy as np

from kgrec.data.catalogue import Catalogue, Edge
from kgrec.data.profiles import BROADER, MENTIONS
from kgrec.recommend.results import Step

SUBJECT_RELATIONS = frozenset({"tag", "tags", "keyword", "keywords", "subject", "subjects", "topic", "topics"})


class Path(NamedTuple):
    words: str
    steps: list[Step]


class Paths:
    """Paths to one item, which the words call "it"."""

    def __init__(self, catalogue: Catalogue, item: int) -> None:
        self._catalogue, self._item = catalogue, item
        self._about = catalogue.annotations.rows.row(item)

    def from_item(self, other: int) -> Path | None:
        catalogue = self._catalogue
        if link := catalogue.links.find(other, self._item):
            step = self._step(catalogue.items[other], link, catalogue.items[self._item])
            return Path(f"the two are linked by “{catalogue.labels[link.relation]}”", [step])
        theirs = catalogue.annotations.rows.row(other)
        if (shared := self._best(theirs)) is not None:
            (verb, _, there), (our_verb, ours, here) = self._tie(other, shared), self._tie(self._item, shared)
            words = f"both {verb}" if verb == our_verb else f"it {ours}, which ties the two"
            return Path(words, [there, here])
        if bridge := self._bridge(theirs):
            start, end, across = bridge
            (_, that, there), (_, this, here) = self._tie(other, start), self._tie(self._item, end)
            return Path(f"that {that}, this {this}, and {across.words}", [there, *across.steps, here])
        return self.from_terms(catalogue.text.rows.row(other), "both use")

    def from_entities(self, entities: dict[int, float]) -> Path | None:
        if (shared := self._best(entities)) is not None:
            _, this, here = self._tie(self._item, shared)
            return Path(f"it {this}", [here])
        if bridge := self._bridge(entities):
            _, end, across = bridge
            _, this, here = self._tie(self._item, end)
            return Path(f"it {this}, and {across.words}", [*across.steps, here])
        return None

    def from_terms(self, theirs: dict[int, float], lead: str) -> Path | None:
        ours = self._catalogue.text.rows.row(self._item)
        shared = sorted(ours.keys() & theirs.keys(), key=lambda term: -ours[term] * theirs[term])[:2]
        words = " and ".join(f"“{self._catalogue.weights.terms[term]}”" for term in shared)
        return Path(f"{lead} the word{'s' * (len(shared) > 1)} {words}", []) if shared else None

    def _best(self, theirs: dict[int, float]) -> int | None:
        shared = sorted(self._about.keys() & theirs.keys())
        return max(shared, key=lambda entity: self._about[entity] * theirs[entity], default=None)

    def _bridge(self, theirs: dict[int, float]) -> tuple[int, int, Path] | None:
        """An edge, or a common broader topic, between one of their entities and one of the item's."""
        catalogue = self._catalogue
        links, iris, labels = catalogue.entity_links, catalogue.entities, catalogue.labels
        if not len(links.relations):
            return None
        starts = np.array(sorted(theirs, key=lambda entity: -theirs[entity])[:10], int)
        near = catalogue.widening.take(starts)
        pairs = zip(near.spread(starts).tolist(), near.columns.tolist(), near.values.tolist(), strict=True)
        found = [(theirs[a] * weight * self._about[b], a, b) for a, b, weight in pairs if b in self._about]
        for _, start, end in sorted(found, reverse=True):
            if edge := links.find(start, end):
                step = self._step(iris[start], edge, iris[end])
                source, target = (labels[start], labels[end])[:: 1 if edge.outward else -1]
                relation = "comes under" if step.relation == BROADER else f"has the link “{labels[edge.relation]}” to"
                return start, end, Path(f"{source} {relation} {target}", [step])
            broader = iris.number(BROADER)
            for parent in sorted(links.targets(start, broader) & links.targets(end, broader)):
                steps = [Step(iris[child], BROADER, iris[parent]) for child in (start, end)]
                return start, end, Path(f"both come under {labels[parent]}", steps)
        return None

    def _tie(self, item: int, entity: int) -> tuple[str, str, Step]:
        """How an item stands to one of its entities: said of two items, said of one, and as an edge."""
        catalogue = self._catalogue
        edge = catalogue.annotations.find(item, entity)
        assert edge is not None
        step = self._step(catalogue.items[item], edge, catalogue.entities[entity])
        name, relation = catalogue.labels[entity], catalogue.labels[edge.relation]
        if step.relation == MENTIONS and not name.islower():
            return f"mention {name}", f"mentions {name}", step
        if step.relation == MENTIONS or relation in SUBJECT_RELATIONS:
            return f"are about {name}", f"is about {name}", step
        if edge.outward:
            return f"have {relation}: {name}", f"has {relation}: {name}", step
        return f"are linked from {name} by “{relation}”", f"is linked from {name} by “{relation}”", step

    def _step(self, row: str, edge: Edge, column: str) -> Step:
        relation = self._catalogue.entities[edge.relation]
        return Step(row, relation, column) if edge.outward else Step(column, relation, row)
