"""Training models, and publishing them as a snapshot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from kgrec.errors import WorkspaceError
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.jobs.embed import NO_ENCODER
from kgrec.models import ALWAYS, DEFAULT, model_class
from kgrec.models.base import Training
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


def train(context: Context, models: Sequence[str]) -> TrainReport:
    """Train these models, or the default. The first becomes the default, unless that one is among them."""
    records, started = context.stores.records, time.perf_counter()
    requested = tuple(dict.fromkeys(models)) or (DEFAULT,)
    with_embeddings = any(kind.uses_embeddings for kind in list(map(model_class, requested)))
    if not records.count(Kind.ITEM) and not records.count_events():
        raise WorkspaceError("the workspace has no items or events to train on: run `kgrec ingest` first")
    with records.lock("train"), TemporaryDirectory() as folder:
        loaded = load_dataset(context, with_embeddings)
        data, training = loaded.data, Training(loaded.data, context.settings, requested)
        for name in (*requested, *ALWAYS):
            with context.progress(f"Training {name}", None):
                training.model(name)
        default = DEFAULT if DEFAULT in requested else requested[0]
        encoder = context.settings.encoder if data.catalogue.embeddings.vectors.size else NO_ENCODER
        id = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%fZ")
        Snapshot(id, data, training.fitted, default, loaded.covers, encoder).save(Path(folder))
        records.publish(id, Path(folder), loaded.covers)
    seconds = time.perf_counter() - started
    return TrainReport(
        sorted(training.fitted),
        default,
        len(data.users),
        len(data.catalogue),
        len(loaded.log),
        seconds,
        training.fitted[default].describe(),
    )
