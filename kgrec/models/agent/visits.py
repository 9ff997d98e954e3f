"""Visits: a list is shown, the user reacts to each item, and the next list can draw on that."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.models.agent.reactions import IGNORED, NOTHING, followed_by, unpadded

STEPS = 10  # lists in a visit

# From users' reactions so far and their pools of items, to users x places in the list x pool: the scores.
Policy = Callable[[Rows, ndarray], ndarray]
# From the items shown to each user, to their rewards.
Audience = Callable[[ndarray], ndarray]


def picks(scores: ndarray, pools: ndarray, count: int) -> ndarray:
    """Each place takes its best item that no earlier one took. A longer list goes through the places again.

    Gives positions in the pools, and NOTHING once a pool is used up.
    """
    rows, free = np.arange(len(pools)), pools != NOTHING
    chosen = np.full((len(pools), count), NOTHING)
    for place in range(min(count, pools.shape[1])):
        best = np.where(free, scores[:, place % scores.shape[1]], -np.inf).argmax(axis=1)
        chosen[:, place] = np.where(free[rows, best], best, NOTHING)
        free[rows, best] = False
    return chosen


def picked(pools: ndarray, positions: ndarray) -> ndarray:
    return np.where(positions == NOTHING, NOTHING, np.take_along_axis(pools, positions, axis=1))


def pool_scores(weights: ndarray, vectors: ndarray, pools: ndarray) -> ndarray:
    """From users x places x weights."""
    return weights @ vectors[pools].swapaxes(1, 2)


def list_reward(rewards: ndarray, shaping: float) -> ndarray:
    """The mean of each list's rewards, plus `shaping` times its NDCG against the same items in their best order."""
    rewards = np.nan_to_num(rewards)
    gains, discounts = rewards.clip(0), 1 / np.log2(np.arange(rewards.shape[1]) + 2)
    ideal = -np.sort(-gains, axis=1) @ discounts
    return rewards.mean(axis=1) + shaping * (gains @ discounts) / np.maximum(ideal, 1e-9)


@dataclass
class Visits:
    """A batch of visits, which advance together. No item is shown twice in one."""

    reactions: Rows
    pools: ndarray  # users x items that may still be shown

    def show(self, scores: ndarray, size: int, audience: Audience) -> tuple[ndarray, ndarray]:
        """Show the lists that these scores pick. Gives them, and each item's reward."""
        shown = picked(self.pools, picks(scores, self.pools, size))
        rewards = np.where(shown == NOTHING, IGNORED, audience(shown))
        self.reactions = followed_by(self.reactions, unpadded(shown, rewards, self.reactions.width))
        self.pools = np.where((self.pools[:, :, None] == shown[:, None]).any(axis=2), NOTHING, self.pools)
        return shown, rewards
