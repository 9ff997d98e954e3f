"""`actor-critic`: an agent that picks each list with the rest of the visit in mind."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.agent import reactions
from kgrec.models.agent.lessons import MOST_LESSONS, Lessons, moments
from kgrec.models.agent.options import NAME, AgentOptions
from kgrec.models.agent.states import POOL, States, pools_after, pools_for
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.visits import Policy, picked, picks, pool_scores
from kgrec.models.base import Basis, Model, Training
from kgrec.models.neural.portable import Portable
from kgrec.models.scores import Scores, listed

# An item's score tells only its place, since each place judges by its own weights.
PLACE_SCORES = 10 / np.arange(10, 10 + POOL, dtype=np.float32)


@dataclass
class ActorCritic(Model):
    """It orders the items that `als` finds likeliest to be taken, by the rewards that they should bring."""

    recall: Model
    tastes: Tastes
    actor: Portable | None  # None if the log had no moment to learn from
    weights: dict[str, dict[str, ndarray]]
    list_size: int
    summary: str
    basis, cost = Basis.USAGE, 400
    parts = (Tastes, Portable)

    @classmethod
    def fit(cls, training: Training) -> Self:
        options = training.options(NAME, AgentOptions)
        tastes, lessons = study(training)
        agent = cls(training.model("als"), tastes, None, {}, options.list_size, "with too few events to learn from")
        return agent._taught(training, lessons, options)

    def adapted(self, training: Training, logged: Rows, new: ndarray) -> Self:
        """Trained on from where it stopped: on the `new` cells of the log, and on older ones lest it forget."""
        rng = np.random.default_rng([training.settings.seed, len(logged.columns)])
        fresh, others = moments(logged, new, rng), moments(logged, ~new, rng)
        if not len(fresh):
            return self
        recall = partial(pools_after, recall=self.recall, data=training.data)
        cells = np.append(fresh[: MOST_LESSONS // 2], others)[:MOST_LESSONS]
        lessons = Lessons.at(cells, logged, self.tastes, recall, rng)
        options = msgspec.structs.replace(training.options(NAME, AgentOptions), list_size=self.list_size)
        return self._taught(training, lessons, options)

    def _taught(self, training: Training, lessons: Lessons, options: AgentOptions) -> Self:
        from kgrec.models.agent.training import train

        if not len(lessons):
            return self
        trained = train(training, self.tastes, lessons, options, earlier=self.weights)
        return replace(self, actor=trained.actor, weights=trained.weights, summary=trained.summary)

    def describe(self) -> str:
        return self.summary

    def score(self, queries: Queries) -> Scores:
        items, known = len(self.tastes.vectors), reactions.known(queries)
        pools = pools_for(queries, self.recall, items)
        scores = policy(self.tastes, self.actor)(known.where(known.columns < items), pools)
        order = picked(pools, picks(scores, pools, POOL))
        return listed(queries, reactions.unpadded(order, np.broadcast_to(PLACE_SCORES, order.shape), items))

    def can_answer(self, queries: Queries) -> ndarray:
        return queries.liked.where(queries.liked.columns < len(self.tastes.vectors)).lengths > 0

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        """The likings that brought an item into the pool."""
        return self.recall.brought(query, items)


def study(training: Training) -> tuple[Tastes, Lessons]:
    """What any actor learns from."""
    rng = np.random.default_rng(training.settings.seed)
    logged = reactions.logged(training.data, rng)
    tastes = Tastes.fit(training, logged)
    recall = partial(pools_after, recall=training.model("als"), data=training.data)
    return tastes, Lessons.at(moments(logged, True, rng), logged, tastes, recall, rng)


def policy(tastes: Tastes, actor: Portable | None) -> Policy:
    """With no actor, every place goes by the most likely taste."""

    def scores(known: Rows, pools: ndarray) -> ndarray:
        if actor is None:
            return pool_scores(tastes.of(known)[:, None], tastes.vectors, pools)
        [weights] = actor(*States.of(tastes, known).inputs(tastes.vectors))
        return pool_scores(weights, tastes.vectors, pools)

    return scores
