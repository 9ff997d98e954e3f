"""The job records: what was asked for, which tasks are left, and who holds them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import msgspec

from kgrec.errors import NotFoundError
from kgrec.stores.protocols import Kind, RecordStore

Input = Literal["documents", "items", "events", "users", "groups", "graph"]
Command = Literal[Input, "train", "adapt"]
Step = Literal["upload", "plan", "batch", "dataset", "fit", "finish"]
Ending = Literal["done", "failed", "cancelled"]

PEOPLE = ("events", "users", "groups")
FIRST_STEPS: dict[Command, list[Step]] = {"train": ["plan", "dataset"], "adapt": []}  # an ingest's is its upload
MOST_ATTEMPTS = 3
KEPT_JOBS = 100
REPORT = "report"  # the one staged value that outlives its job's end


class Task(msgspec.Struct, omit_defaults=True):
    step: Step
    part: str = ""  # a batch's number, or a model's name
    done: bool = False
    sent: bool = False
    attempts: int = 0
    holder: str = ""  # who has the lease
    renewals: int = 0
    progress: str = ""

    @property
    def name(self) -> str:
        return f"{self.step} {self.part}".strip()


class Request(msgspec.Struct):
    command: Command
    arguments: list[str]  # paths as the user typed them, or models
    options: dict[str, Any] = {}
    folder: str = ""  # what the paths are relative to


class Job(msgspec.Struct):
    id: int
    request: Request
    settings: dict[str, Any]  # the submitter's, of those that shape results
    embedded: list[str]  # the submitter's stores that are files, which a worker has to share
    submitted: float = msgspec.field(default_factory=time.time)
    tasks: list[Task] = []
    staged: dict[str, int] = {}  # name -> chunks
    ending: Ending | None = None
    result: str = ""
    error: str = ""  # while the job goes on, its last failed attempt's

    @property
    def state(self) -> str:
        return self.ending or ("running" if any(t.attempts for t in self.tasks if t.step != "upload") else "waiting")

    @property
    def progress(self) -> str:
        running = [f"{task.name}: {task.progress}".removesuffix(": ") for task in self.tasks if task.holder]
        return "; ".join([f"{sum(task.done for task in self.tasks)} of {len(self.tasks)} tasks", *running])

    def begin(self) -> None:
        steps = FIRST_STEPS.get(self.request.command, ["upload"])
        self.tasks, self.ending = [*map(Task, steps), Task("finish")], None

    def ready(self) -> list[Task]:
        """A step's tasks run side by side, once the steps before it are done."""
        left = [task for task in self.tasks if not task.done]
        return [task for task in left if task.step == left[0].step != "upload" and not task.holder]

    def end(self, ending: Ending, error: str = "") -> None:
        self.ending, self.error, self.tasks = ending, error, []

    def give_up(self, task: Task, error: str, for_good: bool = False) -> None:
        """End an attempt. Only the submitter has the files, so nobody else can take an upload over."""
        task.holder, task.sent, self.error = "", False, error
        if for_good or task.step == "upload":
            self.end("failed", error)
        elif task.attempts >= MOST_ATTEMPTS:
            self.end("failed", f"{error} (the task '{task.name}' was tried {task.attempts} times)")

    def chunk_ids(self, name: str) -> list[str]:
        return [f"{self.id}/{name}/{number}" for number in range(self.staged.get(name, 0))]


class Board:
    """Every change is made under `lock`."""

    def __init__(self, records: RecordStore) -> None:
        self.records = records

    def lock(self) -> Any:
        return self.records.lock("jobs")

    def jobs(self) -> list[Job]:
        return sorted(msgspec.convert(list(self.records.get(Kind.JOB).values()), list[Job]), key=lambda job: job.id)

    def job(self, id: int) -> Job:
        if not (stored := self.records.get(Kind.JOB, [str(id)])):
            raise NotFoundError(f"there is no job {id}")
        return msgspec.convert(stored[str(id)], Job)

    def current(self) -> Job | None:
        """Jobs take turns in the order of their numbers, so a training sees the ingests that were asked for first."""
        return next((job for job in self.jobs() if not job.ending), None)

    def add(self, request: Request, settings: dict[str, Any], embedded: list[str]) -> Job:
        """A new job, which the caller saves."""
        jobs = self.jobs()
        for old in [job for job in jobs if job.ending][:-KEPT_JOBS]:
            self.remove(old)
        job = Job(jobs[-1].id + 1 if jobs else 1, request, settings, embedded)
        job.begin()
        return job

    @contextmanager
    def editing(self, id: int) -> Iterator[Job]:
        with self.lock():
            job = self.job(id)
            yield job
            self.save(job)

    def save(self, job: Job) -> None:
        """The record comes first, so that what a kill leaves staged is deleted when the job is next saved."""
        self.records.put(Kind.JOB, {str(job.id): msgspec.to_builtins(job)})
        if job.ending and (unwanted := job.staged.keys() - ({REPORT} if job.ending == "done" else set())):
            self.unstage(job, unwanted)
            self.save(job)
            if job.request.command in PEOPLE and self.records.count(Kind.FORGOTTEN):
                self.records.erase(Kind.USER, "")  # nobody; but it clears the disk of files that named the forgotten

    def remove(self, job: Job) -> None:
        self.unstage(job, set(job.staged))
        self.records.delete(Kind.JOB, [str(job.id)])

    def unstage(self, job: Job, names: set[str]) -> None:
        for name in names:
            for id in job.chunk_ids(name):  # one by one, as a store may read what it deletes
                self.records.delete(Kind.STAGED, [id])
            del job.staged[name]

    def chunks(self, job: Job, name: str) -> Iterator[bytes]:
        return (self.records.get(Kind.STAGED, [id])[id] for id in job.chunk_ids(name))
