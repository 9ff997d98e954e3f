"""What a worker does with a task that it is sent."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from typing import Any

import msgspec

from kgrec.background import adapting, ingesting, training
from kgrec.background.board import Board
from kgrec.background.broker import Broker
from kgrec.background.client import embedded_stores
from kgrec.background.lease import Lease, LeaseLostError
from kgrec.errors import InputError, KgrecError, WorkspaceError
from kgrec.jobs.context import Context
from kgrec.settings import Settings

# Each returns the tasks that follow from it, if any; a job's last one returns its report.
STEPS: dict[tuple[str, str], Callable[[Context, Lease, Path], Any]] = {
    ("documents", "batch"): ingesting.prepare_documents,
    ("documents", "finish"): ingesting.store_documents,
    ("items", "plan"): ingesting.plan_items,
    ("items", "batch"): ingesting.prepare_items,
    **{(command, "finish"): ingesting.store_tables for command in ("items", "events", "users", "groups", "graph")},
    ("train", "plan"): training.plan,
    ("train", "batch"): training.embed_titles,
    ("train", "dataset"): training.share_dataset,
    ("train", "fit"): training.fit,
    ("train", "finish"): training.publish,
    ("adapt", "finish"): adapting.adapt_agent,
}

logger = logging.getLogger("kgrec")


def run(context: Context, scratch: Path, job: int, task: str) -> None:
    """Do the task, unless it is done or taken, and send those that it makes ready."""
    if lease := _take(Board(context.stores.records), job, task):
        own = scratch / lease.task.holder
        try:
            with suppress(LeaseLostError), lease.renewed(context.settings.lease_seconds):
                _attempt(context, lease, own)
        finally:
            rmtree(own, ignore_errors=True)
        Broker(context).dispatch()


def _take(board: Board, id: int, name: str) -> Lease | None:
    with board.lock():
        job = board.current()
        if job and job.id == id and (task := next((task for task in job.ready() if task.name == name), None)):
            return Lease(board, job, task)
    return None


def _attempt(context: Context, lease: Lease, scratch: Path) -> None:
    step = STEPS[lease.job.request.command, lease.task.step]
    try:
        scratch.mkdir(parents=True)
        result = step(_as_submitted(context, lease), lease, scratch)
    except Exception as error:
        with lease.editing() as (job, task):
            logger.error("job %d: '%s' failed", job.id, task.name, exc_info=True)
            is_ours = isinstance(error, KgrecError)
            is_lasting = is_ours and not isinstance(error, WorkspaceError)  # a server may come back
            job.give_up(task, str(error) if is_ours else f"{type(error).__name__}: {error}", is_lasting)
        return
    if lease.task.step == "finish":
        with lease.editing() as (job, _):
            job.result = str(result)
            job.end("done")
    else:
        lease.complete(result or [])


def _as_submitted(context: Context, lease: Lease) -> Context:
    if embedded_stores(context) != lease.job.embedded:
        raise InputError("a worker has other stores than the job's submitter: name servers for all three on both")
    settings = msgspec.convert(msgspec.to_builtins(context.settings) | lease.job.settings, Settings)
    return Context(context.stores, settings, lease.progress)
