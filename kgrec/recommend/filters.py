"""Which items a list may hold, as masks over the catalogue. None stands for all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.data.catalogue import Catalogue, facet
from kgrec.errors import NotFoundError
from kgrec.recommend.live import View
from kgrec.text.words import folded

ANY_RELATION = "entity"

Where = Mapping[str, object]


@dataclass(frozen=True)
class Filter:
    only: Collection[str] | None = None
    exclude: Collection[str] = ()
    where: Where | None = None
    topic: str | None = None

    def mask(self, catalogue: Catalogue) -> ndarray | None:
        masks = [_matching(catalogue, column, values) for column, values in (self.where or {}).items()]
        if self.topic is not None:
            if not len(_entities(catalogue, [self.topic])):
                raise NotFoundError(f"the graph has no topic or entity '{self.topic}'")
            masks.append(_matching(catalogue, ANY_RELATION, self.topic))
        if self.only is not None:
            masks.append(_mask(catalogue, catalogue.items.lookup(self.only)))
        if self.exclude:
            masks.append(~_mask(catalogue, catalogue.items.lookup(self.exclude)))
        return both(*masks)


def both(*masks: ndarray | None) -> ndarray | None:
    given = [mask for mask in masks if mask is not None]
    return np.logical_and.reduce(given) if given else None


def clearance(view: View, user: str | None) -> frozenset[str]:
    """The audiences that a user or group belongs to."""
    audiences = view.data.catalogue.audiences.names
    if user is None or not len(audiences):
        return frozenset()
    own = [user] if user in view.memberships.members else []
    return frozenset(group for group in (*own, *view.memberships.groups.get(user, ())) if group in audiences)


def visible(view: View, groups: Collection[str]) -> ndarray | None:
    """The items that are not forgotten, and are public or meant for one of these groups."""
    catalogue, masks = view.data.catalogue, []
    if len(catalogue.audiences.names):
        restricted = _mask(catalogue, catalogue.audiences.by_row.rows)
        masks.append(~restricted | _mask(catalogue, catalogue.audiences.rows_with(groups)))
    if view.forgotten_items:
        masks.append(~_mask(catalogue, np.array(view.forgotten_items)))
    return both(*masks)


def visible_to(view: View, *users: str | None) -> ndarray | None:
    """The items that every one of these may see."""
    return both(*(visible(view, clearance(view, user)) for user in users))


def _matching(catalogue: Catalogue, column: str, wanted: object) -> ndarray:
    """Items with any of the values in a column, or tied to the entity of that name by that relation."""
    many = isinstance(wanted, Collection) and not isinstance(wanted, str)
    values = list(map(str, wanted if many and isinstance(wanted, Collection) else [wanted]))
    items = catalogue.facets.rows_with(facet(column, value) for value in values)
    annotations, relations = catalogue.annotations, _named(catalogue, [column]) + 1
    tied = np.isin(np.abs(annotations.relations), relations) | (folded(column) == ANY_RELATION)
    if not tied.any() and facet(column) not in catalogue.facets.names and folded(column) != ANY_RELATION:
        raise NotFoundError(f"no item has a column or relation '{column}'")
    tied &= np.isin(annotations.rows.columns, _entities(catalogue, values))
    return _mask(catalogue, np.concatenate([items, annotations.rows.rows[tied]]))


def _entities(catalogue: Catalogue, names: Sequence[str]) -> ndarray:
    return catalogue.narrower(_named(catalogue, names))


def _named(catalogue: Catalogue, names: Sequence[str]) -> ndarray:
    by_iri = catalogue.entities.lookup(names)
    return np.union1d(catalogue.names.rows_with(map(folded, names)), by_iri[by_iri >= 0])


def _mask(catalogue: Catalogue, items: ndarray) -> ndarray:
    mask = np.zeros(len(catalogue), bool)
    mask[items[items >= 0]] = True
    return mask
