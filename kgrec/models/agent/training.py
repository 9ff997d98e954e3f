"""Training the agent: a supervised warm start on the log, and then DDPG in the simulator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kgrec.arrays.rows import blocks
from kgrec.models.agent.ddpg import BATCH, Ddpg
from kgrec.models.agent.lessons import Lessons
from kgrec.models.agent.networks import Network, Role, Sum, Transformer, centred
from kgrec.models.agent.options import NAME, AgentOptions
from kgrec.models.agent.reactions import NOTHING
from kgrec.models.agent.simulator import Simulator
from kgrec.models.agent.states import States, vectors_of
from kgrec.models.agent.tastes import Tastes
from kgrec.models.agent.visits import STEPS, Visits, list_reward, pool_scores
from kgrec.models.base import Training
from kgrec.models.neural import loop
from kgrec.models.neural.layers import array
from kgrec.models.neural.portable import Portable

LESSONS_AN_UPDATE = 10  # a small log gives a simulator that is not worth studying for long
LEAST_UPDATES = 50
JUDGES = 4  # one user in this many is kept out of the simulator that DDPG trains in
JUDGED_VISITS = 300
SURE = 3  # standard errors
SLACK = 0.15  # of the rewards' spread: a simulator can err by nearly this much, however many visits are averaged

Weights = dict[str, ndarray]


@dataclass
class Trained:
    warm: Portable  # the policy before DDPG
    reinforced: Portable  # and after
    improved: bool  # whether that one is surely the better
    weights: dict[str, Weights]  # of each network, to go on from
    summary: str

    @property
    def actor(self) -> Portable:
        return self.reinforced if self.improved else self.warm


@dataclass
class WarmStart:
    """Every place learns to tell by how much one item's reward will be above the others'."""

    actor: Network
    lessons: Lessons

    def batches(self, rng: np.random.Generator) -> Sequence[ndarray]:
        order = rng.permutation(len(self.lessons))
        return [order[block] for block in blocks(len(order), BATCH)]

    def loss(self, batch: ndarray) -> Tensor:
        items, rewards = self.lessons.items[batch], torch.as_tensor(np.nan_to_num(self.lessons.rewards[batch]))
        weights = self.actor.read(self.lessons.states.take(batch))
        scores = weights @ torch.as_tensor(vectors_of(items, self.actor.tastes.vectors)).mT
        return centred(scores - rewards[:, None], torch.as_tensor(items != NOTHING)[:, None]).square().mean()


def train(
    training: Training,
    tastes: Tastes,
    lessons: Lessons,
    options: AgentOptions,
    kind: type[Network] = Transformer,
    earlier: Mapping[str, Weights] | None = None,
) -> Trained:
    seed = training.settings.seed
    judging = np.unique(lessons.users, return_inverse=True)[1] % JUDGES == 1
    updates = min(options.updates, len(lessons) // LESSONS_AN_UPDATE)
    with loop.seeded(seed):
        networks = {role: kind(tastes, options.list_size, role) for role in get_args(Role)}
        (warm, actor, critic), improved = networks.values(), False
        for name, weights in (earlier or {}).items():
            networks[name].load_state_dict({key: torch.as_tensor(value) for key, value in weights.items()})
        summary = str(loop.train(NAME, warm, WarmStart(warm, lessons), None, options, training))
        if updates >= LEAST_UPDATES and judging.any() and not training.trial:
            ddpg = Ddpg(warm, actor, critic, lessons.take(np.flatnonzero(~judging)), options, seed)
            with training.progress(f"Visits of {NAME}", updates) as advance:
                ddpg.train(updates, advance)
            improved = _is_better(warm, actor, lessons.take(np.flatnonzero(judging)), options, seed)
            verdict = "which raised the reward" if improved else "which brought no sure gain and were set aside"
            summary += f", and for {updates} updates in the simulator, {verdict}"
        example = lessons.states.take(np.zeros(2, int)).inputs(tastes.vectors)
        kept = {name: {key: array(value) for key, value in net.state_dict().items()} for name, net in networks.items()}
        return Trained(Portable.of(warm, *example), Portable.of(Sum(warm, actor), *example), improved, kept, summary)


def _is_better(warm: Network, actor: Network, lessons: Lessons, options: AgentOptions, seed: int) -> bool:
    """In a simulator of other users: an actor can learn to please the one it trained in."""
    simulator = Simulator(warm.tastes, lessons, options.state_weight)
    beginnings = lessons.beginnings(JUDGED_VISITS, np.random.default_rng(seed))
    discounts = options.discount ** np.arange(STEPS)

    def returns(*networks: Network) -> ndarray:
        visits, total = Visits(*beginnings), np.zeros(JUDGED_VISITS)
        for step in range(STEPS):
            states = States.of(warm.tastes, visits.reactions)
            weights = np.sum([network.weights(states) for network in networks], axis=0)
            scores = pool_scores(weights, warm.tastes.vectors, visits.pools)
            _, rewards = visits.show(scores, warm.places, simulator.audience(states))
            total += discounts[step] * list_reward(rewards, options.shaping)
        return total

    gains = (returns(warm, actor) - returns(warm)) / discounts.sum()
    error = gains.std() / np.sqrt(min(JUDGED_VISITS, len(np.unique(lessons.users))))
    return bool(gains.mean() > max(SURE * error, SLACK * np.nan_to_num(lessons.rewards[:, 0]).std()))
