"""The simulator as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from numpy import ndarray

from kgrec.arrays.strings import IdMap
from kgrec.errors import InputError
from kgrec.models.agent.lessons import Lessons
from kgrec.models.agent.options import AgentOptions
from kgrec.models.agent.reactions import NOTHING
from kgrec.models.agent.simulator import Simulator
from kgrec.models.agent.states import MEMORY, States, vectors_of
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.visits import STEPS, Visits, list_reward, pool_scores

MOST_TASTE = 100.0  # a space needs bounds; a real weight is below 1


class VisitEnv(gymnasium.Env[Any, ndarray]):
    """An episode is one visit, by a user at a random moment of the log.

    An action is a weight vector for each place in the list. Each picks its best item among those not shown yet.
    """

    def __init__(self, tastes: Tastes, lessons: Lessons, options: AgentOptions, items: IdMap) -> None:
        self._tastes, self._lessons, self._options, self._items = tastes, lessons, options, items
        self._simulator = Simulator(tastes, lessons, options.state_weight)
        self._visit: Visits | None = None
        self._steps = 0
        size, most = len(tastes.mean), float(np.abs(tastes.vectors).max())
        self.action_space = Box(-1, 1, (options.list_size, size))
        self.observation_space = Dict(
            likings=Box(-most, most, (MEMORY, size)), taste=Box(-MOST_TASTE, MOST_TASTE, (size,))
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, ndarray], dict[str, Any]]:
        super().reset(seed=seed)
        self._visit, self._steps = Visits(*self._lessons.beginnings(1, self.np_random)), 0
        return self._observed(self._visit), {}

    def step(self, action: ndarray) -> tuple[dict[str, ndarray], float, bool, bool, dict[str, Any]]:
        visit, weights = self._visit, np.asarray(action, np.float32)
        if visit is None:
            raise gymnasium.error.ResetNeeded("call reset() before step()")
        if weights.shape != self.action_space.shape or not np.isfinite(weights).all():
            raise InputError(f"an action is an array of finite numbers, of the shape {self.action_space.shape}")
        audience = self._simulator.audience(States.of(self._tastes, visit.reactions))
        shown, rewards = visit.show(
            pool_scores(weights[None], self._tastes.vectors, visit.pools), len(weights), audience
        )
        self._steps += 1
        real = shown != NOTHING
        info = {
            "items": [self._items[item] for item in shown[real]],
            "rewards": np.nan_to_num(rewards[real]).tolist(),
        }
        reward, used_up = float(list_reward(rewards, self._options.shaping)[0]), bool((visit.pools == NOTHING).all())
        return self._observed(visit), reward, used_up, self._steps >= STEPS, info

    def _observed(self, visit: Visits) -> dict[str, ndarray]:
        tastes, states = self._tastes, States.of(self._tastes, visit.reactions)
        taste = (tastes.mixture @ states.evidence[0]).clip(-MOST_TASTE, MOST_TASTE)
        return {"likings": vectors_of(states.likings[0], tastes.vectors), "taste": taste}
