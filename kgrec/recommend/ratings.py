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

MODEL = "lsgnn"


def rating_head(model: Model) -> RatingHead | None:
    return model.rating_head if isinstance(model, Lsgnn) else None


def predict_rating(view: View, user: str, item: str) -> float:
    """From the user's ratings of other items as they stand now. With none, it is what a newcomer would give."""
    if (head := rating_head(trained_model(view, MODEL))) is None:
        raise NotFoundError(f"'{MODEL}' has no rating head: it needs events with ratings, and then `kgrec train` again")
    items, viewers = view.data.catalogue.items, view.memberships.members.get(user) or [user]
    visible = filters.both(*(filters.visible(view, filters.clearance(view, viewer)) for viewer in viewers))
    if (number := items.number(item)) < 0 or (visible is not None and not visible[number]):
        raise NotFoundError(f"there is no item '{item}'")
    events = [event for event in view.records.histories([user]) if event.rating is not None and event.item != item]
    events.sort(key=lambda event: (event.timestamp is not None, event.timestamp or 0, event.item))
    latest = {items.number(event.item): event.rating for event in events}
    order = list(dict.fromkeys(items.number(event.item) for event in reversed(events) if event.item in items))[::-1]
    rated = Rows.of([len(order)], order, [latest[other] for other in order], len(items))
    return float(head.predict(rated, Rows.one_each(np.array([number]), len(items)))[0])
