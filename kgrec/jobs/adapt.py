"""Letting the list agent go on learning from new events, without training anything else again."""

import time
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.dataset import Dataset
from kgrec.data.histories import DISLIKED, LIKED, Histories
from kgrec.errors import NotFoundError
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import numbered_log
from kgrec.jobs.train import new_training
from kgrec.models.agent import reactions
from kgrec.models.agent.model import ActorCritic
from kgrec.models.agent.options import NAME
from kgrec.models.snapshot import Snapshot
from kgrec.stores.protocols import Kind

ADAPTED = "-adapted-to-"  # in a snapshot's id, before the last entry of the change log that the agent learned from


@dataclass
class AdaptReport:
    reactions: int  # since training, of the users who have had events since the agent last learned
    seconds: float

    def __str__(self) -> str:
        if not self.reactions:
            return f"{NAME} has no new events to learn from"
        return f"{NAME} went on learning from {self.reactions} new reactions, in {self.seconds:.1f} s"


def published_agent(context: Context) -> tuple[Snapshot, ActorCritic]:
    snapshot = Snapshot.published(context.stores.records)
    agent = snapshot and snapshot.models.get(NAME)
    if not (snapshot and isinstance(agent, ActorCritic)):
        raise NotFoundError(f"the model '{NAME}' is not trained: run `kgrec train --model {NAME}`")
    return snapshot, agent


def adapt(context: Context) -> AdaptReport:
    """Publish the same snapshot with a further-trained agent. Its data and its place in the change log stay.

    So items keep their numbers, the other models stay as they are, and readers go on applying the same changes.
    """
    records, started = context.stores.records, time.time()
    with records.lock("train"):
        snapshot, agent = published_agent(context)
        trained, _, learned_to = snapshot.id.partition(ADAPTED)
        changes = [c for c in records.changes(int(learned_to or snapshot.covers)) if c.kind == Kind.HISTORY]
        data = _as_now(context, snapshot.data)
        logged = reactions.logged(data, np.random.default_rng(context.settings.seed))
        before = snapshot.data.histories.seen.take(snapshot.data.users.lookup(data.users)).at(logged)
        active = np.isin(logged.rows, data.users.lookup({user for change in changes for user in change.ids}))
        new = active & (before != np.where(logged.values < 0, DISLIKED, LIKED))
        adapted = agent.adapted(new_training(context, data, [NAME], None), logged, new) if new.any() else agent
        if adapted is not agent:
            id = f"{trained}{ADAPTED}{changes[-1].number}"
            replace(snapshot, id=id, models=snapshot.models | {NAME: adapted}).publish(records)
    return AdaptReport(int(new.sum()) * (adapted is not agent), time.time() - started)


def _as_now(context: Context, trained: Dataset) -> Dataset:
    """People's events as they now stand, on the items that the snapshot has."""
    records, items = context.stores.records, list(trained.catalogue.items)
    events = records.events().filter(pl.col("item").is_in(items), ~pl.col("user").is_in(list(records.get(Kind.GROUP))))
    users = events["user"].unique().sort().to_list()
    log, feedback = numbered_log(context, events, users, items)
    feedback = feedback.covering(np.array(trained.feedback.rating_scale or (), float))
    histories = Histories.of(log, feedback, len(users), len(items))
    nobody = Rows.empty(len(users), len(users))
    return Dataset(trained.catalogue, feedback, IdMap.of(users), histories, Strings.of([]), nobody, log=log)
