"""`bpr`: matrix factorisation by Bayesian personalised ranking (Rendle et al., 2009)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.data.queries import Queries
from kgrec.errors import WorkspaceError
from kgrec.models.base import Basis, Model, Training
from kgrec.models.scores import Factors, Scores

SIZE = 48
EPOCHS = 25
MIN_STEPS = 100_000  # a small log needs more passes
SHUFFLED = 1_000_000  # likings at a time, so that their users' vectors stay in the processor's cache
RATE = 0.08
PENALTY = 0.01


@dataclass
class Bpr(Model):
    """A user's vector is fitted to their history when they ask, so none is stored."""

    vectors: ndarray  # items x SIZE
    folding: ndarray  # SIZE x SIZE: from the sum of a history's vectors to the user's, by ridge regression
    basis, cost = Basis.USAGE, 20

    @classmethod
    def fit(cls, training: Training) -> Self:
        liked, rng = training.data.liked, np.random.default_rng(training.settings.seed)
        owners, used = liked.rows, np.unique(liked.columns)
        users, items = (rng.standard_normal((size, SIZE), np.float32) * 0.1 for size in (len(liked), liked.width))
        for _ in range(min(max(EPOCHS, MIN_STEPS // (len(owners) + 1)), 300) * bool(len(used))):
            for start in range(0, len(owners), SHUFFLED):
                order = start + rng.permutation(min(SHUFFLED, len(owners) - start))
                _descend(users, items, owners[order], liked.columns[order], rng.choice(used, len(order)))
        if not np.isfinite(items).all():
            raise WorkspaceError("training bpr diverged")
        items[liked.column_counts() == 0] = 0
        gram = items.T.astype(float) @ items
        return cls(items, np.linalg.inv(gram + (np.trace(gram) / SIZE + 1e-6) * np.eye(SIZE)).astype(np.float32))

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.liked.dense_times(self.vectors) @ self.folding, self.vectors)


@kernel
def _descend(users: ndarray, items: ndarray, owners: ndarray, liked: ndarray, others: ndarray) -> None:
    rate, keep = np.float32(RATE), np.float32(1 - RATE * PENALTY)
    for step in range(len(owners)):
        user, better, worse = users[owners[step]], items[liked[step]], items[others[step]]
        margin = np.float32(0)
        for at in range(SIZE):
            margin += user[at] * (better[at] - worse[at])
        push = rate / (np.float32(1) + np.exp(margin))
        for at in range(SIZE):
            taste = user[at]
            user[at] = keep * taste + push * (better[at] - worse[at])
            better[at] = keep * better[at] + push * taste
            worse[at] = keep * worse[at] - push * taste
