"""The strongest way in which the graph ties an item to another item, or to a keyword, in words and in edges."""

from collections.abc import Sequence

import msgspec
import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.data.catalogue import Catalogue, Edge
from kgrec.data.profiles import BROADER, MENTIONS
from kgrec.recommend.results import Step

SUBJECT_RELATIONS = frozenset({"tag", "tags", "keyword", "keywords", "subject", "subjects", "topic", "topics"})


class Path(msgspec.Struct, frozen=True):
    words: str
    steps: list[Step]


class Paths:
    """Paths to items. The words call the item at the end "it"."""

    def __init__(self, catalogue: Catalogue, pairs: Sequence[tuple[int, int]] = ()) -> None:
        """`pairs` are all that `from_item` will be asked for: what each shares is found in one go."""
        self._catalogue, self._about, self._text = catalogue, catalogue.annotations.rows, catalogue.text.rows
        self._entities = _shared(self._about, pairs)
        self._terms = _shared(self._text, [pair for pair, cells in self._entities.items() if cells[0] < 0])
        self._ties: dict[tuple[int, int], tuple[str, str, str, str]] = {}

    def from_entities(self, entities: Rows, item: int) -> Path | None:
        """From those in the first row."""
        ((_, cell, *_),) = entities.shared(self._about, np.array([[0, item]]))
        if cell >= 0:
            _, this, here = self._tie(item, cell)
            return Path(f"it {this}", [here])
        if bridge := self._bridge(entities.row(0), item):
            _, end, across = bridge
            _, this, here = self._tie(item, self._about.cell(item, end))
            return Path(f"it {this}, and {across.words}", [*across.steps, here])
        return None

    def from_terms(self, terms: Rows, item: int) -> Path | None:
        return self._by_words("it uses", terms.shared(self._text, np.array([[0, item]]))[0])

    def from_item(self, other: int, item: int) -> Path | None:
        catalogue, entities = self._catalogue, self._entities[other, item]
        if len(catalogue.links.relations) and (link := catalogue.links.find(other, item)):
            step = self._step(catalogue.items[other], link, catalogue.items[item])
            return Path(f"the two are linked by “{catalogue.labels[link.relation]}”", [step])
        if entities[0] >= 0:
            (verb, _, there), (our_verb, ours, here) = self._tie(other, entities[0]), self._tie(item, entities[1])
            return Path(f"both {verb}" if verb == our_verb else f"it {ours}, which ties the two", [there, here])
        if len(catalogue.entity_links.relations) and (bridge := self._bridge(self._about.row(other), item)):
            start, end, across = bridge
            _, that, there = self._tie(other, self._about.cell(other, start))
            _, this, here = self._tie(item, self._about.cell(item, end))
            return Path(f"that {that}, this {this}, and {across.words}", [there, *across.steps, here])
        return self._by_words("both use", self._terms[other, item])

    def _by_words(self, lead: str, shared: list[int]) -> Path | None:
        _, first, _, second = shared
        if first < 0:
            return None
        term, names = self._text.columns.item, self._catalogue.weights.terms
        if second < 0:
            return Path(f"{lead} the word “{names[term(first)]}”", [])
        return Path(f"{lead} the words “{names[term(first)]}” and “{names[term(second)]}”", [])

    def _bridge(self, theirs: dict[int, float], item: int) -> tuple[int, int, Path] | None:
        """An edge, or a common broader topic, between one of their entities and one of the item's."""
        catalogue = self._catalogue
        links, iris, labels = catalogue.entity_links, catalogue.entities, catalogue.labels
        ours = self._about.row(item)
        starts = np.array(sorted(theirs, key=lambda entity: -theirs[entity])[:10], int)
        near = catalogue.widening.take(starts)
        pairs = zip(near.spread(starts).tolist(), near.columns.tolist(), near.values.tolist(), strict=True)
        found = [(theirs[a] * weight * ours[b], a, b) for a, b, weight in pairs if b in ours]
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

    def _tie(self, item: int, cell: int) -> tuple[str, str, Step]:
        """How an item stands to the entity in one of its cells: said of two items, said of one, and as an edge."""
        key = self._catalogue.annotations.relations.item(cell), self._about.columns.item(cell)
        if key not in self._ties:
            self._ties[key] = self._worded(self._catalogue.annotations.edge(cell), key[1])
        (of_two, of_one, relation, entity), id = self._ties[key], self._catalogue.items[item]
        return of_two, of_one, Step(id, relation, entity) if key[0] > 0 else Step(entity, relation, id)

    def _worded(self, edge: Edge, entity: int) -> tuple[str, str, str, str]:
        """The two wordings, and the IRIs of the relation and the entity."""
        labels, iris = self._catalogue.labels, self._catalogue.entities
        name, relation, iri = labels[entity], labels[edge.relation], iris[edge.relation]
        if iri == MENTIONS and not name.islower():
            words = f"mention {name}", f"mentions {name}"
        elif iri == MENTIONS or relation in SUBJECT_RELATIONS:
            words = f"are about {name}", f"is about {name}"
        elif edge.outward:
            words = f"have {relation}: {name}", f"has {relation}: {name}"
        else:
            words = f"are linked from {name} by “{relation}”", f"is linked from {name} by “{relation}”"
        return *words, iri, iris[entity]

    def _step(self, row: str, edge: Edge, column: str) -> Step:
        relation = self._catalogue.entities[edge.relation]
        return Step(row, relation, column) if edge.outward else Step(column, relation, row)


def _shared(rows: Rows, pairs: Sequence[tuple[int, int]]) -> dict[tuple[int, int], list[int]]:
    return dict(zip(pairs, rows.shared(rows, np.array(pairs, np.int64)), strict=True)) if pairs else {}
