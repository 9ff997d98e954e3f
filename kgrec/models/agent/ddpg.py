"""Deep deterministic policy gradients (Lillicrap et al., 2016), on visits to the simulator."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kgrec.arrays.rows import Rows
from kgrec.errors import WorkspaceError
from kgrec.models.agent.lessons import Lessons
from kgrec.models.agent.networks import Network, centred
from kgrec.models.agent.options import NAME, AgentOptions
from kgrec.models.agent.reactions import NOTHING
from kgrec.models.agent.simulator import Simulator
from kgrec.models.agent.states import States, vectors_of
from kgrec.models.agent.visits import STEPS, Visits, list_reward, picked, picks, pool_scores
from kgrec.models.neural.layers import array

BATCH = 128
ROUND = 50  # updates between two batches of visits
VISITS = 3  # for each update
REPLAYED = 30_000  # the latest steps that are kept
TAU = 0.2  # how fast the target networks follow
NOISE = 2.0  # on average, as a share of the spread of the scores in a pool
ACTOR_RATE = 0.3  # as a share of the critic's
SOFTNESS = 16.0  # of the blend that stands for a pick, in spreads: a sharp one is blind to all but the favourites


class Situations(NamedTuple):
    """States, with their pools and the warm start's weights."""

    likings: ndarray
    evidence: ndarray
    tallies: ndarray
    pools: ndarray
    warm: ndarray

    @property
    def states(self) -> States:
        return States(*self[:3])


class Ddpg:
    """The critic's value is the warm start's estimate of a list's reward, plus all that it learns of the future."""

    def __init__(
        self, warm: Network, actor: Network, critic: Network, lessons: Lessons, options: AgentOptions, seed: int
    ) -> None:
        self._warm, self._lessons, self._options = warm, lessons, options
        self._vectors, self._rng = warm.tastes.vectors, np.random.default_rng(seed)
        self._simulator = Simulator(warm.tastes, lessons, options.state_weight)
        self._actor, self._critic = actor, critic
        self._next_actor, self._next_critic = deepcopy((actor, critic), {id(warm.tastes): warm.tastes})
        self._optimisers = [
            torch.optim.AdamW(network.parameters(), weight_decay=options.decay, fused=True)
            for network in (critic, actor)
        ]
        self._replay: list[ndarray] = []
        first = self._situations(*lessons.beginnings(BATCH, self._rng))
        self._spread = max(
            float(_spreads(pool_scores(first.warm, self._vectors, first.pools), first.pools).mean()), 1e-3
        )

    def train(self, updates: int, advance: Callable[[int], None]) -> None:
        for update in range(updates):
            if not update % ROUND:
                self._explore(VISITS * min(ROUND, updates - update))
            rate = self._options.rate * min(1, 2 * (1 - update / updates))
            rows = self._rng.integers(len(self._replay[0]), size=BATCH)
            shown, rewards, *parts = (part[rows] for part in self._replay)
            before, after = Situations(*parts[: len(parts) // 2]), Situations(*parts[len(parts) // 2 :])
            _descend(self._optimisers[0], self._critic_loss(before, shown, rewards, after), rate)
            if update >= updates // 3:  # until then the critic has nothing to teach
                _descend(self._optimisers[1], self._actor_loss(before), rate * ACTOR_RATE)
            with torch.no_grad():
                for target, network in ((self._next_actor, self._actor), (self._next_critic, self._critic)):
                    for slow, fast in zip(target.parameters(), network.parameters(), strict=True):
                        slow.lerp_(fast, TAU)
            advance(1)

    def _situations(self, reactions: Rows, pools: ndarray) -> Situations:
        states = States.of(self._warm.tastes, reactions)
        return Situations(*states, pools, self._warm.weights(states))

    def _explore(self, count: int) -> None:
        visits = Visits(*self._lessons.beginnings(count, self._rng))
        boldness = self._rng.uniform(0, 2 * NOISE, (count, 1, 1))
        steps, before = [self._replay] if self._replay else [], self._situations(visits.reactions, visits.pools)
        for _ in range(STEPS):
            scores = pool_scores(before.warm + self._actor.weights(before.states), self._vectors, visits.pools)
            # Noise on the weights would try only the items with the longest vectors.
            scores += boldness * _spreads(scores, visits.pools)[:, None, None] * self._rng.standard_normal(scores.shape)
            shown, rewards = visits.show(scores, self._actor.places, self._simulator.audience(before.states))
            after = self._situations(visits.reactions, visits.pools)
            steps.append([shown, list_reward(rewards, self._options.shaping), *before, *after])
            before = after
        self._replay = [np.concatenate(parts)[-REPLAYED:] for parts in zip(*steps, strict=True)]

    def _value(self, critic: Network, at: Situations, lists: Tensor) -> Tensor:
        weights = torch.as_tensor(at.warm) + critic.read(at.states, lists)
        return (weights * lists).sum(dim=2).mean(dim=1)

    def _critic_loss(self, before: Situations, shown: ndarray, rewards: ndarray, after: Situations) -> Tensor:
        discount = self._options.discount
        with torch.no_grad():
            scores = pool_scores(after.warm + self._next_actor.weights(after.states), self._vectors, after.pools)
            following = picked(after.pools, picks(scores, after.pools, self._actor.places))
            future = array(self._value(self._next_critic, after, self._listed(following)))
        # Only differences between values matter, and leaving out their common part keeps them small.
        targets = torch.as_tensor(rewards + discount * (future - future.mean()), dtype=torch.float32)
        return (self._value(self._critic, before, self._listed(shown)) - targets).square().mean()

    def _actor_loss(self, at: Situations) -> Tensor:
        """Picking has no gradient, so the critic is shown a blend of the items that each place nearly picked."""
        pools, offered = self._listed(at.pools), torch.as_tensor(at.pools != NOTHING)[:, None]
        shifts = self._actor.read(at.states) @ pools.mT / self._spread
        scores = (torch.as_tensor(at.warm) @ pools.mT / self._spread + shifts) / SOFTNESS
        chosen = torch.as_tensor(picks(array(scores), at.pools, self._actor.places))
        taken = (chosen[:, :, None] == torch.arange(at.pools.shape[1])).float()
        free = offered & (taken.cumsum(dim=1) == taken)
        lists = scores.masked_fill(~free, -1e4).softmax(dim=2) @ pools
        drift = centred(shifts, offered).square().mean() / offered.float().mean().clamp(min=1e-3)
        value = self._value(self._critic, at, lists).mean() * SOFTNESS / self._spread
        return self._options.anchor * drift - value

    def _listed(self, items: ndarray) -> Tensor:
        return torch.as_tensor(vectors_of(items, self._vectors))


def _spreads(scores: ndarray, pools: ndarray) -> ndarray:
    return np.ma.array(scores[:, 0], mask=pools == NOTHING).std(axis=1).filled(0)


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor, rate: float) -> None:
    if not loss.isfinite():
        raise WorkspaceError(f"training {NAME} gave NaN or infinity: lower the model's `rate` in kgrec.toml")
    group = optimiser.param_groups[0]
    group["lr"] = rate
    optimiser.zero_grad()
    loss.backward(inputs=group["params"])
    optimiser.step()
