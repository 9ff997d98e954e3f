"""A training as tasks: one dataset, each model on whichever worker is free, and one snapshot."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import DecodeError

from kgrec.background.board import REPORT, Task
from kgrec.background.inputs import in_batches
from kgrec.background.lease import Lease
from kgrec.errors import InputError
from kgrec.jobs import train
from kgrec.jobs.adapt import ADAPTED
from kgrec.jobs.context import Context
from kgrec.jobs.embed import HAS_TEXT, HAS_WORDS, NO_ENCODER, embed
from kgrec.models import ALWAYS
from kgrec.models.base import Training
from kgrec.models.snapshot import Snapshot

TITLES_A_BATCH = 1000


@dataclass
class Start:
    time: float
    events: int
    published: str | None  # the snapshot that this training is to replace


@dataclass
class StagedCheckpoints:
    """Staged with the job, so that another worker can resume, and the job's end or a forgetting deletes them."""

    lease: Lease

    def get(self, name: str) -> bytes:
        try:
            return self.lease.get(f"checkpoint {self.lease.task.name} {name}", bytes)
        except (KeyError, DecodeError):  # there is none, or the worker died while it staged one
            return b""

    def put(self, name: str, state: bytes) -> None:
        self.lease.put(f"checkpoint {self.lease.task.name} {name}", state)


def plan(context: Context, lease: Lease, scratch: Path) -> list[Task]:
    """An ingest embeds texts, and leaves bare titles to the first training that needs them."""
    train.require_data(context)
    if context.settings.encoder == NO_ENCODER or not train.needs_embeddings(lease.job.request.arguments):
        return []
    bare = context.stores.annotations.documents().filter(HAS_WORDS, ~HAS_TEXT)
    batches = in_batches(bare["item"].to_list(), TITLES_A_BATCH)
    for part, ids in batches.items():
        lease.put(f"batch {part}", ids)
    return [Task("batch", part) for part in batches]


def embed_titles(context: Context, lease: Lease, scratch: Path) -> None:
    embed(context, context.stores.annotations.documents(lease.get(lease.task.name, list[str])))


def share_dataset(context: Context, lease: Lease, scratch: Path) -> list[Task]:
    requested, started = lease.job.request.arguments, time.time()
    with context.stores.records.lock("train"):
        untrained, events = train.untrained(context, requested)
        lease.put("start", Start(started, events, _published(context)))
    _put(lease, untrained, scratch)
    return [Task("fit", name) for name in _parts(requested)]


def fit(context: Context, lease: Lease, scratch: Path) -> None:
    untrained, training = _begin(context, lease, scratch)
    with context.progress(f"Training {lease.task.part}", None):
        training.model(lease.task.part)
    lease.put(f"chosen by {lease.task.part}", training.chosen)
    _put(lease, replace(untrained, data=None, models=training.fitted), scratch)  # type: ignore[arg-type]


def publish(context: Context, lease: Lease, scratch: Path) -> train.TrainReport:
    untrained, training = _begin(context, lease, scratch)
    for name in _parts(training.requested):
        fitted = Snapshot.load(lease.get_files(f"fit {name}", scratch)).models
        # In one process, a model builds on those before it and on the settings that they chose. Where that
        # would have told, it is put together again below.
        if not fitted.keys() & {*training.fitted, *training.chosen}:
            training.fitted |= fitted
            training.chosen |= lease.get(f"chosen by {name}", dict[str, Any])
    start = lease.get("start", Start)
    with context.stores.records.lock("train"):
        if _published(context) not in (start.published, untrained.id):  # the log that this one needs is gone
            raise InputError("another training published a snapshot from later data meanwhile, and that one stays")
        report = train.complete(context, untrained, training, start.events, start.time)
    lease.put(REPORT, report)
    return report


def _parts(requested: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*requested, *ALWAYS]))


def _begin(context: Context, lease: Lease, scratch: Path) -> tuple[Snapshot, Training]:
    untrained = Snapshot.load(lease.get_files("dataset", scratch))
    return untrained, train.new_training(context, untrained.data, lease.job.request.arguments, StagedCheckpoints(lease))


def _put(lease: Lease, snapshot: Snapshot, scratch: Path) -> None:
    snapshot.save(scratch)
    lease.put_files(lease.task.name, {path.name: path for path in scratch.iterdir() if path.is_file()})


def _published(context: Context) -> str | None:
    folder = context.stores.records.snapshot()
    return folder.name.partition(ADAPTED)[0] if folder else None  # adapting the agent changes no data
