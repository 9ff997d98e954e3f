"""What every worker also does between tasks: it takes back dead workers' tasks, and keeps to the schedule."""

import time
from collections import Counter
from pathlib import Path
from shutil import rmtree

from kgrec.background.board import REPORT, Board, Job, Request
from kgrec.background.broker import Broker
from kgrec.background.client import add_job
from kgrec.background.lease import BEATS
from kgrec.jobs import sources
from kgrec.jobs.context import Context
from kgrec.models import DEFAULT
from kgrec.stores.protocols import Kind


class Keeper:
    """A lease has run out once it has gone unrenewed for `BEATS` rounds, so no clocks have to agree, and an outage
    of the record store costs no lease."""

    def __init__(self, context: Context, scratch: Path) -> None:
        self._context, self._scratch = context, scratch
        self._board, self.broker = Board(context.stores.records), Broker(context)
        self._rounds: Counter[tuple[str, int]] = Counter()

    def round(self) -> None:
        folders = list(self._scratch.glob("*"))  # first: a task has its lease before it has its folder
        with self._board.lock():
            jobs = self._board.jobs()
            leases = [(task.holder, task.renewals) for job in jobs for task in job.tasks if task.holder]
            self._rounds = Counter({lease: self._rounds[lease] + 1 for lease in leases})
            for job in jobs:
                if self._take_back(job) or (job.ending and job.staged.keys() - {REPORT}):
                    self._board.save(job)
            if self._is_training_due(jobs):
                records = self._context.stores.records
                models = records.get(Kind.STATE, [sources.REQUESTED]).get(sources.REQUESTED, [DEFAULT])
                add_job(self._context, Request("train", models))
        holders = {holder for holder, _ in leases}
        for folder in folders:
            if folder.name not in holders:  # a killed worker's
                rmtree(folder, ignore_errors=True)
        self.broker.dispatch(again=True)

    def _take_back(self, job: Job) -> bool:
        lapsed = [task for task in job.tasks if self._rounds[task.holder, task.renewals] > BEATS]
        for task in lapsed:
            if not job.ending:
                job.give_up(task, f"the process that ran '{task.name}' died or stalled")
        return bool(lapsed)

    def _is_training_due(self, jobs: list[Job]) -> bool:
        minutes, records = self._context.settings.retrain_minutes, self._context.stores.records
        last = max((job.submitted for job in jobs if job.request.command == "train"), default=0)
        if not minutes or time.time() - last < 60 * minutes:
            return False
        if any(job.request.command == "train" and not job.ending for job in jobs):
            return False
        # Publishing drops the changes that it covers. Before the first snapshot, new items are not logged.
        kinds = {change.kind for change in records.changes(0)}
        if Kind.SNAPSHOT in kinds:
            return len(kinds) > 1
        return bool(records.count(Kind.ITEM) or records.count_events())
