"""Category mode: ranked values of a column, each with items and with similar values."""

from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.data.catalogue import Catalogue
from kgrec.errors import InputError, NotFoundError
from kgrec.models.neural.tgdl import Tgdl
from kgrec.recommend import filters
from kgrec.recommend.lists import Recommender, Request, trained_model
from kgrec.recommend.live import View
from kgrec.recommend.results import Recommendation
from kgrec.settings import Settings
from kgrec.text.words import folded

MODEL = "tgdl"
SIMILAR = 3


class Category(msgspec.Struct):
    user: str
    category: str
    rank: int
    score: float  # its share of the next item's categories, as the model expects it
    fallback: bool  # nothing is known of the user, so this is its share of everyone's likings
    resources: list[Recommendation]
    similar: list[str]


@dataclass(frozen=True)
class _Among(filters.Filter):
    items: ndarray = field(kw_only=True)

    def mask(self, catalogue: Catalogue) -> ndarray:
        return np.bincount(self.items, minlength=len(catalogue)) > 0


def recommend_categories(
    view: View, id: str, column: str, request: Request, resources: int, settings: Settings
) -> list[Category]:
    """A category is offered only if it has an item that the asker may be given."""
    if resources < 1:
        raise InputError(f"resources must be at least 1, not {resources}")
    name, catalogue = request.model or MODEL, view.data.catalogue
    model = trained_model(view, name)
    learned = model.categories if isinstance(model, Tgdl) else {}
    if folded(column) not in learned:
        raise NotFoundError(
            f"'{name}' has not learned the column '{column}' (it has: {', '.join(learned) or 'none'}): "
            f"list it as `categories` under [models.{MODEL}] in kgrec.toml, and run `kgrec train --model {MODEL}`"
        )
    categories, members = learned[folded(column)], view.memberships.members.get(id, [])
    visible = filters.visible_to(view, *members or [id])
    queries = view.queries([id, *members], None).within(visible)
    shares, informed = categories.shares(queries)
    scores = shares[informed].mean(axis=0) if informed.any() else categories.usual

    items = categories.of_items(catalogue).transposed()
    if (allowed := filters.both(visible, request.filter.mask(catalogue))) is not None:
        items = items.where(allowed[items.columns])
    results: list[Category] = []
    for at in filter(items.lengths.item, np.argsort(-scores, kind="stable").tolist()):
        only = _Among(items=items.columns[items.span(at)])
        recommender = Recommender(view, Request(resources, name, only), settings.consensus_weight)
        if found := next(recommender.for_ids([id])):
            others = [other for other in categories.similar.row(at) if items.lengths[other]][:SIMILAR]
            label, *similar = (_as_written(catalogue, categories.values[each]) for each in (at, *others))
            results.append(Category(id, label, len(results) + 1, float(scores[at]), not informed.any(), found, similar))
        if len(results) == request.k:
            break
    return results


def _as_written(catalogue: Catalogue, value: str) -> str:
    """The catalogue keeps a column's values in lower case, but the graph has their spelling."""
    entities: ndarray = catalogue.names.rows_with([value])
    return next((label for entity in entities.tolist() if folded(label := catalogue.labels[entity]) == value), value)
