"""The paper's simulator: an item earns what the nearest logged pair of a state and an item earned."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import blocks
from kgrec.errors import WorkspaceError
from kgrec.models.agent.lessons import Lessons
from kgrec.models.agent.reactions import NOTHING
from kgrec.models.agent.states import States, vectors_of
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.visits import Audience

OFFERS = 4  # pairs from each lesson of a log that tells only what was taken, where most earn nothing
RIDGE = 0.1
BLOCK = 32  # users


class NearestPairs:
    """Finds the pair with the highest alpha * cos(states) + (1 - alpha) * cos(items), exactly.

    Of the pairs that share an item only the one with the nearest state can win, so that is found once for a whole list.
    """

    def __init__(self, states: ndarray, items: ndarray, vectors: ndarray, alpha: float) -> None:
        """A pair is a row of `states` and one of the items in the same row of `items`."""
        self._states, self._vectors = alpha * _unit(states), _unit(vectors)
        cells = np.flatnonzero(items != NOTHING)
        self._cells = cells[np.argsort(items.flat[cells], kind="stable")]
        self._rows = self._cells // items.shape[1]
        logged, self._firsts, self._counts = np.unique(items.flat[self._cells], return_index=True, return_counts=True)
        self._logged = (1 - alpha) * self._vectors[logged]

    def __call__(self, states: ndarray, lists: ndarray) -> ndarray:
        """For each item of each state's list, the nearest pair's position in the flattened `items`."""
        nearest = np.empty(lists.shape, int)
        for block in blocks(len(states), BLOCK):
            by_pair = (_unit(states[block]) @ self._states.T).take(self._rows, axis=1)
            by_item = np.maximum.reduceat(by_pair, self._firsts, axis=1)
            best = (self._vectors[lists[block]] @ self._logged.T + by_item[:, None]).argmax(axis=2)
            runs = np.minimum(np.arange(self._counts[best].max()), self._counts[best][..., None] - 1)
            runs += self._firsts[best][..., None]
            within = by_pair[np.arange(len(block))[:, None, None], runs].argmax(axis=2)
            nearest[block] = self._cells[self._firsts[best] + within]
        return nearest


class Simulator:
    """It is made of training events alone.

    A state's vector is what a ridge regression foretells from it of the next rewards. By their raw likings, two states
    would be near for sharing items that make no difference.
    """

    def __init__(self, tastes: Tastes, lessons: Lessons, alpha: float) -> None:
        if not len(lessons):
            raise WorkspaceError("nobody has an event after a liking, so no visit can be simulated: ingest more events")
        pairs = 1 if tastes.graded else OFFERS  # an item after the next one met another state
        items, rewards = lessons.items[:, :pairs], lessons.rewards[:, :pairs]
        self.tastes, self._rewards = tastes, rewards.ravel()
        vectors, features = vectors_of(items, tastes.vectors), self._features(lessons.states)
        surprises = np.einsum("lp,lpd->ld", np.nan_to_num(rewards) - vectors @ tastes.mean, vectors)
        self._usual = features.mean(axis=0)
        features -= self._usual
        gram = features.T @ features
        self._foretelling = np.linalg.solve(gram + np.diag(RIDGE * np.diag(gram) + 1e-3), features.T @ surprises)
        self._nearest = NearestPairs(self._embedded(lessons.states), items, tastes.vectors[:, 1:], alpha)

    def audience(self, states: States) -> Audience:
        return lambda shown: self._rewards[self._nearest(self._embedded(states), shown)]

    def _features(self, states: States) -> ndarray:
        likings = vectors_of(states.likings, self.tastes.vectors).sum(axis=1)
        return np.hstack([likings, self.tastes.mixture @ states.evidence], dtype=float)

    def _embedded(self, states: States) -> ndarray:
        return ((self._features(states) - self._usual) @ self._foretelling).astype(np.float32)


def _unit(vectors: ndarray) -> ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
