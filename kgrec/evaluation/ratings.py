"""The error of predicted ratings."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.evaluation.holdout import PAIR, Holdout
from kgrec.evaluation.results import RatingError
from kgrec.models.base import Model
from kgrec.recommend.ratings import rating_head

BASELINE = "the mean rating"


def rating_errors(models: Mapping[str, Model], data: Dataset, holdout: Holdout) -> list[RatingError]:
    """For each model with a rating head, and then for the baseline: on held-out ratings of items new to the user."""
    heads = {name: head for name, model in models.items() if (head := rating_head(model))}
    test = holdout.test.drop_nulls("rating").join(holdout.train, PAIR, "anti").sort("timestamp", "rating")
    test = test.unique(PAIR, keep="last").sort(PAIR)
    if not heads or test.is_empty():
        return []
    log, width, askers = data.ratings, len(data.catalogue), test.group_by("user", maintain_order=True).agg(pl.len())
    rated = Rows.from_cells(log.users, log.items, log.ratings, len(data.users), width)
    items = data.catalogue.items.lookup(test["item"])  # an unknown one is asked about as one that came after training
    asked = Rows.of(askers["len"].to_numpy(), np.where(items < 0, width, items), test["rating"].to_numpy(), width + 1)
    predicted = {
        name: head.predict(rated.take(data.users.lookup(askers["user"])), asked) for name, head in heads.items()
    }
    squares = {
        name: float(np.mean(np.square(values - asked.values, dtype=float)))
        for name, values in (predicted | {BASELINE: log.ratings.mean()}).items()
    }
    return [RatingError(name, mse**0.5, mse, len(test)) for name, mse in squares.items()]
