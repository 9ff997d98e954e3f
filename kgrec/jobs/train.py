"""Training models, and publishing them as a snapshot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from kgrec.data.dataset import Dataset
from kgrec.errors import WorkspaceError
from kgrec.jobs import sources
from kgrec.jobs.checkpoints import CheckpointFolder
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.jobs.embed import NO_ENCODER, embed_words
from kgrec.models import ALWAYS, DEFAULT, model_class
from kgrec.models.base import Checkpoints, Training
from kgrec.models.snapshot import Snapshot
from kgrec.stores.protocols import Kind


@dataclass
class TrainReport:
    models: list[str]
    default: str
    users: int
    items: int
    events: int
    seconds: float
    details: str  # what the default model settled on

    def __str__(self) -> str:
        counts = f"{self.events} events, {self.users} users and groups, and {self.items} items"
        default = f"{self.default}, {self.details}" if self.details else self.default
        return f"trained on {counts} in {self.seconds:.1f} s\nthe default model is {default}"


def train(context: Context, models: Sequence[str], checkpoints: CheckpointFolder) -> TrainReport:
    """Train these models, or the default. The first becomes the default, unless that one is among them."""
    requested, started = requested_models(models), time.time()
    require_data(context)
    with context.stores.records.lock("train"):
        snapshot, events = untrained(context, requested)
        training = new_training(context, snapshot.data, requested, checkpoints)
        report = complete(context, snapshot, training, events, started)
        checkpoints.clear()
        return report


def new_training(
    context: Context, data: Dataset, requested: Sequence[str], checkpoints: Checkpoints | None
) -> Training:
    words = partial(embed_words, context)
    return Training(
        data, context.settings, tuple(requested), progress=context.progress, checkpoints=checkpoints, words=words
    )


def requested_models(models: Sequence[str]) -> tuple[str, ...]:
    """In the order of their fitting. The default is first, as it chooses settings for the models that it rests on."""
    for name in models:
        model_class(name)  # refuses an unknown one
    return tuple(sorted(dict.fromkeys(models), key=lambda name: name != DEFAULT)) or (DEFAULT,)


def needs_embeddings(requested: Sequence[str]) -> bool:
    return any(model_class(name).uses_embeddings for name in requested)


def require_data(context: Context) -> None:
    if not context.stores.records.count(Kind.ITEM) and not context.stores.records.count_events():
        raise WorkspaceError("the workspace has no items or events to train on: run `kgrec ingest` first")


def untrained(context: Context, requested: Sequence[str]) -> tuple[Snapshot, int]:
    """A snapshot that lacks only its models, and its number of events. The caller holds the train lock."""
    loaded = load_dataset(context, needs_embeddings(requested))
    encoder = context.settings.encoder if loaded.data.catalogue.embeddings.vectors.size else NO_ENCODER
    id = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
    return Snapshot(id, loaded.data, {}, requested[0], loaded.covers, encoder), len(loaded.log)


def complete(context: Context, snapshot: Snapshot, training: Training, events: int, started: float) -> TrainReport:
    """Fit the models that are still missing, and publish. The caller holds the train lock."""
    records, data, default = context.stores.records, snapshot.data, snapshot.default
    for name in (*training.requested, *ALWAYS):
        with context.progress(f"Training {name}", None):
            training.model(name)
    replace(snapshot, data=replace(data, log=None), models=training.fitted).publish(records)
    records.put(Kind.STATE, {sources.REQUESTED: training.requested})
    return TrainReport(
        sorted(training.fitted),
        default,
        len(data.users),
        len(data.catalogue),
        events,
        time.time() - started,
        training.fitted[default].describe(),
    )
