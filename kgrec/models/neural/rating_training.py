"""Training LSGNN's rating head, on its frozen item vectors and on all ratings, the low ones too."""

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from kgrec.arrays.rows import Rows
from kgrec.models.base import Training
from kgrec.models.neural import loop, sequences
from kgrec.models.neural.layers import Drop, array, table, take
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.ratings import CONTEXT, RatingHead
from kgrec.models.neural.schedule import Schedule
from kgrec.models.neural.sequences import Windows

HEADS = 4
HEAD_SIZE = 12
SHRINKAGE = 5.0  # ratings at the mean, which every user and item is given beside their own
RATE = 0.004
TIME = 0.25  # of the model's time budget, on top of it


class RatingNetwork(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.keys, self.drop = nn.Linear(width, HEADS * HEAD_SIZE, bias=False), Drop(0.2)
        self.recency = nn.Parameter(torch.linspace(0, 1.5, HEADS))  # each head's power of the distance
        self.doubt = table(1, HEADS, 0)  # the log weight of "no different from usual"
        self.own = nn.Linear(width, 4)
        self.direct = nn.Parameter(torch.full((HEADS,), 1 / HEADS))
        self.mlp = nn.Sequential(nn.Linear(3 * HEADS + 6, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, asked: Tensor, rated: Tensor, given: Tensor, distances: Tensor) -> Tensor:
        """Users x asked items. `distances` (asked x rated) counts steps back; a rating at 0 or less is not read."""
        queries, keys = (self._heads(items) for items in (asked, rated))
        bias = -self.recency[:, None, None] * distances.clamp(min=1).float().log()
        weights = (queries @ keys.transpose(2, 3) + bias).clamp(max=20).exp() * (distances > 0)
        values = torch.stack([given - rated[:, :, -1], rated[:, :, -1], torch.ones_like(given)], 2)
        sums = (weights @ values[:, None]).permute(0, 2, 3, 1)  # users x asked x values x heads
        totals = sums[:, :, 2] + self.doubt.exp()
        surplus, usual = sums[:, :, 0] / totals, sums[:, :, 1] / totals
        features = torch.cat([surplus, usual, totals.log() / 3, asked[:, :, -2:], self.own(self.drop(asked))], 2)
        return asked[:, :, -1] + surplus @ self.direct + 0.3 * self.mlp(features)[:, :, 0]

    def _heads(self, items: Tensor) -> Tensor:
        return self.keys(items).reshape(items.shape[0], items.shape[1], HEADS, HEAD_SIZE).transpose(1, 2) * 2


class RatingCourse:
    """Foreseeing each rating from the user's earlier ones. `rated` holds standard scores."""

    def __init__(self, network: RatingNetwork, rated: Rows, vectors: ndarray, timed: bool) -> None:
        self.network, self.rated, self.timed = network, rated, timed
        counts, by_item = rated.column_counts(), np.zeros(rated.width)
        for _ in range(5):  # users' and items' biases, by turns
            by_user = rated.reduce(np.add, rated.values - by_item[rated.columns]) / (rated.lengths + SHRINKAGE)
            surplus = rated.values - rated.spread(by_user)
            sums = np.bincount(rated.columns, surplus, rated.width)
            by_item = sums / (counts + SHRINKAGE)
        self.items = torch.as_tensor(np.column_stack([vectors, np.log1p(counts) / 5, by_item])).float()
        # The rating that is to be foreseen must not count towards its item's usual one.
        others = counts[rated.columns] - 1
        without = [np.log1p(others) / 5, (sums[rated.columns] - surplus) / (others + SHRINKAGE)]
        self._without_own = torch.as_tensor(np.column_stack(without)).float()

    def batches(self, rng: np.random.Generator) -> list[Windows]:
        return sequences.windows(self.rated, CONTEXT, self.timed, rng)

    def loss(self, batch: Windows) -> Tensor:
        items, given = (
            take(self.items, self.rated.columns[batch.cells]),
            torch.as_tensor(self.rated.values[batch.cells]),
        )
        asked, places = (
            torch.cat([items[:, :, :-2], take(self._without_own, batch.cells)], 2),
            torch.arange(given.shape[1]),
        )
        errors = self.network(asked, items, given, places[:, None] - places) - given
        return (errors.square() * torch.as_tensor(batch.real)).sum() / sequences.batch_size(len(self.rated.columns))

    def quality(self, hidden: Rows) -> float:
        rated, users, total = self.rated, hidden.rows, 0.0
        for rows, cells in sequences.latest(rated.starts[users + 1], rated.lengths[users].clip(0, CONTEXT)):
            asked, items = take(self.items, hidden.columns[rows, None]), take(self.items, rated.columns[cells])
            found = self.network(
                asked, items, torch.as_tensor(rated.values[cells]), torch.arange(cells.shape[1], 0, -1)[None]
            )
            total -= float(np.square(array(found[:, 0]) - hidden.values[rows]).sum())
        return total / len(users)


def fit_rating_head(name: str, vectors: ndarray, schedule: Schedule, training: Training) -> RatingHead | None:
    """None if there are no ratings."""
    data, seed = training.data, training.settings.seed
    if not len(log := data.ratings):
        return None
    mean, spread = float(log.ratings.mean()), float(log.ratings.std()) or 1.0
    rated = Rows.from_cells(log.users, log.items, (log.ratings - mean) / spread, len(data.users), len(vectors))
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    with loop.seeded(seed):
        network = RatingNetwork(vectors.shape[1] + 2)
        course, validation = RatingCourse(network, rated, vectors, data.has_times), None
        if (hidden := sequences.held_out(rated, data.has_times, np.random.default_rng(seed))) is not None:
            early, targets = RatingCourse(network, rated.where(~hidden), vectors, data.has_times), rated.where(hidden)
            validation = loop.Validation(early, lambda: early.quality(targets))
        own = Schedule(RATE, 0.05, schedule.epochs, schedule.patience, schedule.minutes * TIME)
        loop.train(f"{name}'s rating head", network, course, validation, own, training)
        items = array(course.items)
        exported = Portable.of(network, items[None, :1], items[None, :1], items[:1, :1], np.ones((1, 1), int))
    return RatingHead(exported, items, mean, spread, list(data.feedback.rating_scale or ()))
