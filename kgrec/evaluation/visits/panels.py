"""Holding out some users' later reactions, and measuring a policy on them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data import metrics
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Histories
from kgrec.data.queries import Queries
from kgrec.errors import WorkspaceError
from kgrec.models.agent import reactions
from kgrec.models.agent.reactions import NOTHING
from kgrec.models.agent.simulator import Simulator
from kgrec.models.agent.states import States
from kgrec.models.agent.visits import STEPS, Policy, Visits, picked, picks

DEPTH = 20  # of the offline measures
POOL = 80  # the most items that a user is judged on
HELD_SHARE = 0.75  # of a user's reactions
MOST_TESTED = 1500  # users; half as many again are for validation


@dataclass
class Panel:
    """Users, what is known of them, and how they really reacted to a pool of other items."""

    known: Rows
    pools: ndarray
    rewards: ndarray
    list_size: int

    def __len__(self) -> int:
        return len(self.pools)

    def first(self, count: int) -> Panel:
        rows = np.arange(min(count, len(self)))
        return Panel(self.known.take(rows), self.pools[rows], self.rewards[rows], self.list_size)

    def best(self, settings: Iterable[tuple[str, Policy]]) -> tuple[str, Policy]:
        return max(settings, key=lambda setting: self.visit(setting[1]).mean())

    def offline(self, policy: Policy) -> dict[str, ndarray]:
        """The policy ranks each pool once. An item is relevant if it was liked."""
        order = picks(policy(self.known, self.pools), self.pools, POOL)
        liked = self.rewards >= 0
        found, counts = picked(liked, order) > 0, liked.sum(axis=1)
        return {
            "precision": metrics.precision(found[:, :DEPTH], counts),
            "ndcg": metrics.ndcg(found[:, :DEPTH], counts),
            "map": metrics.average_precision(found, counts),
        }

    def visit(self, policy: Policy, simulator: Simulator | None = None) -> ndarray:
        """Each user's mean reward for an item: by their real reactions, unless a simulator is given.

        A visit ends early once half of its pool is shown. If all were, every policy would earn the same.
        """
        visits = Visits(self.known, self.pools)
        steps = np.clip((self.pools != NOTHING).sum(axis=1) // (2 * self.list_size), 1, STEPS)
        total = np.zeros(len(self))
        for step in range(steps.max()):
            audience = simulator.audience(States.of(simulator.tastes, visits.reactions)) if simulator else self._really
            _, rewards = visits.show(policy(visits.reactions, visits.pools), self.list_size, audience)
            total += np.nan_to_num(rewards).mean(axis=1) * (step < steps)
        return total / steps

    def _really(self, shown: ndarray) -> ndarray:
        return np.take_along_axis(self.rewards, (shown[:, :, None] == self.pools[:, None]).argmax(axis=2), axis=1)


def hold_out(data: Dataset, list_size: int) -> tuple[Dataset, Panel, Panel]:
    """The data to train on, a panel for validation and one for the test. Every seed gets the same."""
    rng = np.random.default_rng(0)
    logged = reactions.logged(data, rng)
    counts = np.minimum((logged.lengths * HELD_SHARE).astype(int), POOL)
    eligible = rng.permutation(np.flatnonzero(counts >= 2 * list_size))
    if not (quarter := min(len(eligible) // 4, MOST_TESTED // 2)):
        least = int(np.ceil(2 * list_size / HELD_SHARE))
        raise WorkspaceError(f"judging visits needs at least 4 users with {least} items each: ingest more events")
    counts[~np.isin(np.arange(len(counts)), eligible[: 3 * quarter])] = 0
    held = logged.where(logged.ranks >= logged.spread(logged.lengths - counts))

    events, width = data.events, len(data.catalogue)
    log = events[~np.isin(events.users.astype(np.int64) * width + events.items, held.rows * width + held.columns)]
    rest = replace(data, log=log, histories=Histories.of(log, data.feedback, len(data.users), width))
    graded = reactions.are_graded(reactions.logged(rest, rng))

    def panel(users: ndarray) -> Panel:
        pools, rewards = reactions.padded(held.take(users), POOL)
        for pool, user in zip(pools, users, strict=True) if not graded else ():
            others = rng.choice(width, min(width, 4 * POOL), replace=False)
            others = others[~np.isin(others, logged.columns[logged.span(user)])][: POOL - counts[user]]
            pool[counts[user] :][: len(others)] = others
        order = rng.permuted(np.indices(pools.shape)[1], axis=1)  # so that a tie favours neither time nor truth
        shuffled = (np.take_along_axis(part, order, axis=1) for part in (pools, rewards))
        return Panel(reactions.known(Queries.of(rest, users)), next(shuffled), next(shuffled), list_size)

    return rest, panel(eligible[:quarter]), panel(eligible[quarter : 3 * quarter])
