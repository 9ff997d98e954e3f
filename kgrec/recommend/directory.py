"""Finding people and entities by name, and naming the ends of a reason's edges."""

from collections.abc import Iterable
from heapq import nsmallest
from typing import Literal

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.errors import InputError
from kgrec.recommend import filters
from kgrec.recommend.live import View
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import Contributions
from kgrec_ontology import iris


class Named(msgspec.Struct):
    id: str  # an entity's or a relation's is its IRI
    kind: Literal["item", "entity", "user", "group"]
    label: str


class FoundEntity(msgspec.Struct):
    iri: str
    label: str
    items: int


def people(view: View, text: str, k: int) -> list[Named]:
    """The groups, and then the users, whose ids hold the text: up to k of each, the shortest match first."""
    groups, wanted = view.memberships.members, text.casefold()

    def best(ids: Iterable[str]) -> list[str]:
        matching = (id for id in ids if id and wanted in id.casefold())
        return nsmallest(k, matching, key=lambda id: (len(id) * bool(text), id))

    # The view's changed users still include those who were forgotten afterwards.
    new = best(id for id in [*view.changed_users] if id not in view.data.users and id not in groups)
    stored = {*view.records.get(Kind.USER, new), *(event.user for event in view.records.histories(new))}
    users = {*view.data.users, *view.memberships.groups, *stored} - groups.keys()
    return [*(Named(id, "group", id) for id in best(groups)), *(Named(id, "user", id) for id in best(users))]


def entities(view: View, text: str, k: int, user: str | None) -> list[FoundEntity]:
    """Those whose names best match the text; with no text, those with the most items."""
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")
    catalogue = view.data.catalogue
    scores = counts = _item_counts(view, _visible(view, user))
    if text.strip():
        terms = catalogue.weights.vectors([Contributions.of({"": text}, {"": 1}).frequency])
        matches = terms.times(catalogue.entity_text.postings, len(counts))
        scores = np.zeros(len(counts))
        scores[matches.columns] = matches.values * (counts[matches.columns] > 0)
    best = np.lexsort((-counts, -scores))[: min(k, np.count_nonzero(scores))].tolist()
    return [FoundEntity(catalogue.entities[at], catalogue.labels[at], int(counts[at])) for at in best]


def labels(view: View, ids: Iterable[str], user: str | None) -> list[Named]:
    """What is hidden from the user is named as an unknown IRI is: by its last part."""
    catalogue, visible = view.data.catalogue, _visible(view, user)
    counts, links = _item_counts(view, visible), catalogue.entity_links
    is_known = (counts > 0) | (links.rows.lengths > 0)
    relations = [links.relations, catalogue.annotations.relations[visible[catalogue.annotations.rows.rows]]]
    is_known[np.abs(np.concatenate(relations)) - 1] = True

    def named(id: str) -> Named:
        if (item := catalogue.items.number(id)) >= 0 and visible[item]:
            return Named(id, "item", catalogue.title(item))
        entity = catalogue.entities.number(id)
        return Named(
            id, "entity", catalogue.labels[entity] if entity >= 0 and is_known[entity] else iris.local_name(id)
        )

    return list(map(named, ids))


def _visible(view: View, user: str | None) -> ndarray:
    visible = filters.visible_to(view, user)
    return np.ones(len(view.data.catalogue), bool) if visible is None else visible


def _item_counts(view: View, visible: ndarray) -> ndarray:
    catalogue = view.data.catalogue
    annotations = catalogue.annotations.rows
    return np.bincount(annotations.columns[visible[annotations.rows]], minlength=len(catalogue.entities))
