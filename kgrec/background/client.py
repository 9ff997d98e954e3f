"""Submitting jobs, and following them."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from kgrec.background.board import REPORT, Board, Input, Job, Request
from kgrec.background.broker import Broker
from kgrec.background.lease import Lease, LeaseLostError
from kgrec.errors import InputError, WorkspaceError
from kgrec.jobs.context import Context
from kgrec.jobs.report import IngestReport, Sync
from kgrec.models import MODELS
from kgrec.stores import BACK_ENDS

if TYPE_CHECKING:
    from kgrec.jobs.adapt import AdaptReport
    from kgrec.jobs.train import TrainReport
    from kgrec_ingest.tables import DateOrder

# Each machine has its own. A job carries all the other settings.
MACHINE_SETTINGS = {*BACK_ENDS, "broker", "retry_seconds", "lease_seconds", "retrain_minutes"}
POLL_SECONDS = 0.2


class Background:
    """A workspace's `background`. Jobs go by their numbers."""

    def __init__(self, context: Context) -> None:
        self._context, self._board = context, Board(context.stores.records)

    def ingest(
        self,
        kind: Input,
        *paths: str | os.PathLike[str],
        columns: Mapping[str, str] | None = None,
        date_order: DateOrder | None = None,
        replace: bool = False,
        sync: Sync = False,
    ) -> int:
        """Returns once the files are in the record store."""
        if kind not in get_args(Input):
            raise InputError(f"kgrec ingests {', '.join(get_args(Input))}, not '{kind}'")
        if not all(isinstance(path, str | os.PathLike) for path in paths):
            raise InputError("a background ingest takes files: write the frame to Parquet or CSV first")
        options = {"columns": dict(columns or {}), "date_order": date_order, "replace": replace, "sync": sync}
        return self._submit(Request(kind, [os.fspath(path) for path in paths], options, str(Path.cwd())))

    def train(self, *models: str, all: bool = False) -> int:
        from kgrec.jobs.train import requested_models

        return self._submit(Request("train", list(requested_models(list(MODELS) if all else models))))

    def adapt(self) -> int:
        return self._submit(Request("adapt", []))

    def jobs(self) -> list[Job]:
        return self._board.jobs()

    def job(self, id: int) -> Job:
        return self._board.job(id)

    def wait(self, id: int, timeout: float | None = None) -> IngestReport | TrainReport | AdaptReport:
        """The job's report, once it is done. If it fails or is cancelled, that is an error."""
        from kgrec.jobs.adapt import AdaptReport
        from kgrec.jobs.train import TrainReport

        started = time.monotonic()
        with self._context.progress(f"Waiting for job {id}", None):
            while not (job := self.job(id)).ending:
                if timeout is not None and time.monotonic() - started > timeout:
                    raise TimeoutError(f"job {id} is still {job.state}: {job.progress}")
                time.sleep(POLL_SECONDS)
        if job.ending != "done":
            raise WorkspaceError(f"job {id} failed: {job.error}" if job.error else f"job {id} was cancelled")
        kind: Any = {"train": TrainReport, "adapt": AdaptReport}.get(job.request.command, IngestReport)
        return msgspec.msgpack.decode(b"".join(self._board.chunks(job, REPORT)), type=kind)

    def cancel(self, id: int) -> None:
        with self._board.editing(id) as job:
            if job.ending:
                raise WorkspaceError(f"job {id} has ended already: it is marked as {job.ending}")
            if job.tasks[-1].holder:
                raise WorkspaceError(f"job {id} is writing its result, and stopping now would leave a part of it")
            job.end("cancelled")

    def retry(self, id: int) -> int:
        """Submit a failed or cancelled job's request as a new job. Its files are read again."""
        job = self.job(id)
        if job.ending not in ("failed", "cancelled"):
            raise WorkspaceError(f"job {id} is {job.state}: only a failed or cancelled job can be retried")
        return self._submit(job.request)

    def _submit(self, request: Request) -> int:
        broker = Broker(self._context)
        with self._board.lock():
            job = add_job(self._context, request)
            lease = Lease(self._board, job, job.tasks[0]) if job.tasks[0].step == "upload" else None
        if lease:
            self._upload(lease)
        broker.dispatch()
        return job.id

    def _upload(self, lease: Lease) -> None:
        try:
            with lease.renewed(self._context.settings.lease_seconds), self._context.progress("Uploading", None):
                from kgrec.background.inputs import upload

                lease.complete(upload(lease))
        except LeaseLostError:
            raise
        except BaseException as error:  # Ctrl-C too: later jobs would wait for this one
            with lease.editing() as (job, task):
                job.give_up(task, str(error) or "its upload was interrupted")
            raise


def add_job(context: Context, request: Request) -> Job:
    """The caller holds the board's lock."""
    board, settings = Board(context.stores.records), msgspec.to_builtins(context.settings)
    carried: dict[str, Any] = {name: value for name, value in settings.items() if name not in MACHINE_SETTINGS}
    job = board.add(request, carried, embedded_stores(context))
    board.save(job)
    return job


def embedded_stores(context: Context) -> list[str]:
    return [location for location in context.stores.locations() if "://" not in location]
