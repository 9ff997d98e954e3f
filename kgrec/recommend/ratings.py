"""Predicted ratings."""

import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.errors import NotFoundError
from kgrec.models.base import Model
from kgrec.models.neural.lsgnn import Lsgnn
from kgrec.models.neural.ratings import RatingHead
from kgrec.recommend import filters
from kgrec.recommend.lists import trained_model
from kgrec.recommend.live import View
from kgrec.stores.protocols import Event

MODEL = "lsgnn"


def rating_head(model: Model) -> RatingHead | None:
    return model.rating_head if isinstance(model, Lsgnn) else None


def predict_rating(view: View, user: str, item: str) -> float:
    """From the user's ratings of other items as they stand now. With none, it is what a newcomer would give."""
    if (head := rating_head(trained_model(view, MODEL))) is None:
        raise NotFoundError(f"'{MODEL}' has no rating head: it needs events with ratings, and then `kgrec train` again")
    items, viewers = view.data.catalogue.items, view.memberships.members.get(user) or [user]
    visible = filters.visible_to(view, *viewers)
    if (number := items.number(item)) < 0 or (visible is not None and not visible[number]):
        raise NotFoundError(f"there is no item '{item}'")
    rated: dict[int, float] = {}
    for event in sorted(view.records.histories([user]), key=_oldest_first):
        if event.rating is not None and (other := items.number(event.item)) not in (-1, number):
            rated.pop(other, None)  # a later rating replaces it, and takes a later place
            rated[other] = event.rating
    return float(head.predict(Rows.from_dicts([rated], len(items)), Rows.one_each(np.array([number]), len(items)))[0])


def _oldest_first(event: Event) -> tuple[float, str]:
    return -np.inf if event.timestamp is None else event.timestamp, event.item
