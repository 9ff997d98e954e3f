"""The items, their text and their graph, as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.likeness import Embeddings, Features
from kgrec.data.profiles import BROADER, MENTIONS, EntityProfile, ItemProfile, Profiles, Tie
from kgrec.text.tfidf import TermWeights
from kgrec.text.words import folded


class Edge(msgspec.Struct, frozen=True):
    relation: int  # in `Catalogue.entities`
    outward: bool
    weight: float


@dataclass
class Edges:
    """Weighted edges that remember their relation and direction."""

    rows: Rows
    relations: ndarray  # by cell: 1 + the relation's number, negated for an edge that points at the row

    def find(self, row: int, column: int) -> Edge | None:
        cell = self.rows.cell(row, column)
        return self.edge(cell) if cell >= 0 else None

    def edge(self, cell: int) -> Edge:
        code = self.relations.item(cell)
        return Edge(abs(code) - 1, code > 0, self.rows.values.item(cell))

    def targets(self, row: int, relation: int) -> set[int]:
        span = self.rows.span(row)
        return set(self.rows.columns[span][self.relations[span] == relation + 1].tolist())

    def only(self, relation: int, outward: bool) -> Rows:
        return self.rows.where((self.relations == (relation + 1) * (1 if outward else -1)) & (relation >= 0))

    def with_rows(self, rows: ndarray, height: int, ties: Sequence[list[Tie]], ends: IdMap, names: IdMap) -> Edges:
        flat = [tie for row in ties for tie in row]
        columns = ends.lookup(tie.other for tie in flat)
        new = Rows.of([len(row) for row in ties], columns, [tie.weight for tie in flat], len(ends))
        codes = (names.lookup(tie.relation for tie in flat) + 1) * [1 if tie.outward else -1 for tie in flat]
        known = columns >= 0
        coded = self.rows.with_values(self.relations).with_rows(rows, new.with_values(codes).where(known), height)
        return Edges(self.rows.with_rows(rows, new.where(known), height), coded.values.astype(np.int32))


@dataclass
class Tags:
    """Strings that each stand for a set of rows."""

    names: IdMap
    by_row: Rows

    def rows_with(self, names: Iterable[str]) -> ndarray:
        return self.by_row.rows[np.isin(self.by_row.columns, self.names.lookup(names))]

    def with_rows(self, rows: ndarray, height: int, tags: Sequence[list[str]]) -> Tags:
        flat = [tag for row in tags for tag in row]
        names = _grown(self.names, flat)
        new = Rows.of([len(row) for row in tags], names.lookup(flat), np.ones(len(flat)), len(names))
        return Tags(names, self.by_row.with_rows(rows, new, height))


@dataclass
class Catalogue:
    """Never changed in place: `updated` gives a new one, which is also how the first is built."""

    weights: TermWeights
    items: IdMap
    titles: Strings
    text: Features  # items x terms, at length 1
    alike_in_text: Rows  # items x items: the nearest few, by the square of the cosine
    annotations: Edges  # items x entities: the similarity
    about: Features  # the same cells, for retrieval
    links: Edges  # items x items
    neighbours: Features  # items x (items, then entities): an item's place in the graph, at length 1
    walks: Rows  # items x items: the nearest few by those neighbours, where hubs count for little
    embeddings: Embeddings  # no columns until a model needs them
    facets: Tags  # of items: `facet(column, value)`, and `facet(column)`
    audiences: Tags  # of items: groups
    entities: IdMap  # and relations
    labels: Strings
    names: Tags  # of entities: labels and aliases, folded
    entity_text: Features  # entities x terms
    entity_links: Edges  # entities x entities
    widening: Rows  # entities x entities: how far an interest in one carries to another

    @classmethod
    def empty(cls, weights: TermWeights) -> Catalogue:
        ids, strings, rows = IdMap.of(), Strings.of([]), Rows.empty(0)
        features, edges, tags = Features(rows, rows), Edges(rows, np.empty(0, np.int32)), Tags(ids, rows)
        items = (ids, strings, features, rows, edges, features, edges, features, rows, Embeddings.empty(), tags, tags)
        return cls(weights, *items, ids, strings, tags, features, edges, rows)

    def __len__(self) -> int:
        return len(self.items)

    def title(self, item: int) -> str:
        return self.titles[item] or self.items[item]

    def including(self, ids: Iterable[str]) -> Catalogue:
        """With these items too, of which nothing is known."""
        return replace(self, items=self.items.extended(ids))

    def updated(self, profiles: Profiles) -> Catalogue:
        described: list[ItemProfile | EntityProfile] = [*profiles.items, *profiles.entities]
        grown = replace(self, weights=self.weights.extended(profile.terms for profile in described))
        return grown._with_entities(profiles.entities)._with_items(profiles.items)

    def narrower(self, entities: ndarray) -> ndarray:
        """These entities and all that lie below them."""
        children = self.entity_links.only(self.entities.number(BROADER), outward=False)
        while len(more := np.union1d(entities, children.take(entities).columns)) > len(entities):
            entities = more
        return entities

    def _with_entities(self, profiles: list[EntityProfile]) -> Catalogue:
        entities = _grown(self.entities, [entity.iri for entity in profiles])
        rows, height = entities.lookup(entity.iri for entity in profiles), len(entities)
        text = self.weights.vectors([entity.terms for entity in profiles])
        links = self.entity_links.with_rows(rows, height, [entity.links for entity in profiles], entities, entities)
        names = [[folded(name) for name in (entity.label, *entity.aliases)] for entity in profiles]
        return replace(
            self,
            entities=entities,
            labels=_set(self.labels, rows, [entity.label for entity in profiles], height),
            names=self.names.with_rows(rows, height, names),
            entity_text=self.entity_text.with_rows(rows, text, height),
            entity_links=links,
            widening=_widening(links, entities.number(BROADER)),
        )

    def _with_items(self, profiles: list[ItemProfile]) -> Catalogue:
        items = _grown(self.items, [item.id for item in profiles])
        rows, height, entities = items.lookup(item.id for item in profiles), len(items), self.entities
        vectors = self.weights.vectors([item.terms for item in profiles])
        text = self.text.with_rows(rows, vectors, height)
        alike = text.nearest(self.alike_in_text.with_values(np.sqrt(self.alike_in_text.values)), rows, 50)
        annotations = self.annotations.with_rows(rows, height, [p.annotations for p in profiles], entities, entities)
        links = self.links.with_rows(rows, height, [item.links for item in profiles], items, entities)
        neighbours = Features.of(_neighbours(links.rows, annotations, entities))
        facets = [[facet(*part) for pair in item.facets for part in (pair, pair[:1])] for item in profiles]
        return replace(
            self,
            items=items,
            titles=_set(self.titles, rows, [item.title for item in profiles], height),
            text=text,
            alike_in_text=alike.with_values(alike.values**2),
            annotations=annotations,
            about=replace(self.about.with_rows(rows, annotations.rows.take(rows), height), rows=annotations.rows),
            links=links,
            neighbours=neighbours,
            walks=neighbours.nearest(self.walks, rows, 80, hub_damping=0.7),
            embeddings=self.embeddings.with_rows(rows, height, [item.embedding for item in profiles]),
            facets=self.facets.with_rows(rows, height, facets),
            audiences=self.audiences.with_rows(rows, height, [item.audience for item in profiles]),
        )


def facet(*column_and_value: str) -> str:
    return "\n".join(map(folded, column_and_value))


def _grown(ids: IdMap, more: list[str]) -> IdMap:
    return ids.extended(more) if len(ids) else IdMap.of(sorted(set(more)))


def _set(strings: Strings, rows: ndarray, values: list[str], height: int) -> Strings:
    updated = strings.updated(dict(zip(rows.tolist(), values, strict=True)))
    return updated.packed(height) if len(rows) == height else updated


def _widening(links: Edges, broader: int) -> Rows:
    """Halve an interest at each step: up the hierarchy as far as it goes, then along one more edge."""
    up = links.only(broader, outward=True).shares()
    climbed = level = Rows.identity(len(up))
    for _ in range(6):  # past this, less than a hundredth is left
        level = level.times(up.with_values(up.values / 2), 20)
        climbed = Rows.summed([climbed, level], 20)
    degrees = np.maximum(links.rows.lengths, 1)
    step = links.rows.with_values(0.5 / np.sqrt(links.rows.spread(degrees) * degrees[links.rows.columns]))
    widened = Rows.summed([climbed, climbed.times(step.top(20), 20)], 20)
    return widened.with_values(np.minimum(widened.values, 1))


def _neighbours(links: Rows, annotations: Edges, entities: IdMap) -> Rows:
    """Stated edges only, the rarer neighbour counting for more. A linked item is its own neighbour too."""
    stated = annotations.rows.where(annotations.relations != entities.number(MENTIONS) + 1)
    height, linked = len(links), np.flatnonzero(links.lengths)
    rows = np.concatenate([links.rows, linked, stated.rows])
    columns = np.concatenate([links.columns, linked, stated.columns + height])
    rarity = np.log((1 + height) / (1 + np.bincount(columns))) + 1
    return Rows.from_cells(rows, columns, rarity[columns], height, height + stated.width).unit()
