"""One attempt at a task: its lease, its progress, and the values that it stages for later tasks."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar
from uuid import uuid4
from zipfile import ZipFile

from msgspec import msgpack

from kgrec.background.board import Board, Job, Task
from kgrec.errors import InputError, NotFoundError, WorkspaceError
from kgrec.jobs.context import Advance
from kgrec.stores.protocols import Kind

T = TypeVar("T")

CHUNK_BYTES = 8_000_000  # a record on MongoDB holds 16 MB
BEATS = 10  # renewals in the time of one lease


class LeaseLostError(WorkspaceError):
    """The job was cancelled, or its task was given to another worker."""


class Lease:
    def __init__(self, board: Board, job: Job, task: Task) -> None:
        """Takes the task. The caller holds the board's lock."""
        self.board, self.job, self.task = board, job, task
        task.holder, task.attempts, task.progress = uuid4().hex, task.attempts + 1, ""
        board.save(job)
        self._progress, self._lost = "", False

    @contextmanager
    def editing(self) -> Iterator[tuple[Job, Task]]:
        """The job and the task as they now stand, if this attempt still counts."""
        with suppress(NotFoundError), self.board.editing(self.job.id) as job:
            if task := next((task for task in job.tasks if task.holder == self.task.holder), None):
                yield job, task
                self.job = job
                return
        self._lost = True
        raise self._stopped()

    @contextmanager
    def renewed(self, lease_seconds: float) -> Iterator[None]:
        over = threading.Event()

        def renew() -> None:
            while not over.wait(lease_seconds / BEATS):
                with suppress(WorkspaceError), self.editing() as (_, task):
                    task.renewals, task.progress = task.renewals + 1, self._progress

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    @contextmanager
    def progress(self, stage: str, total: int | None) -> Iterator[Advance]:
        """Each step forward is also where a task that no longer counts stops."""
        outer, done = self._progress, 0

        def advance(more: int) -> None:
            nonlocal done
            if self._lost:
                raise self._stopped()
            done += more
            self._progress = stage if total is None else f"{stage} {done}/{total}"

        advance(0)
        yield advance
        self._progress = outer

    def complete(self, following: list[Task]) -> None:
        with self.editing() as (job, task):
            task.done, task.holder = True, ""
            after = job.tasks.index(task) + 1
            job.tasks[after:after] = following

    def put(self, name: str, value: Any) -> None:
        self._stage(name, BytesIO(msgpack.encode(value)))

    def get(self, name: str, kind: type[T]) -> T:
        return msgpack.decode(b"".join(self.board.chunks(self.job, name)), type=kind)

    def put_files(self, name: str, files: Mapping[str, Path]) -> None:
        """Stage these files, each under the relative path that it is to have."""
        with TemporaryFile() as packed:
            with ZipFile(packed, "w") as archive:
                for member, path in files.items():
                    with _opened(path) as source, archive.open(member, "w", force_zip64=True) as target:
                        copyfileobj(source, target)
            packed.seek(0)
            self._stage(name, packed)

    def get_files(self, name: str, scratch: Path) -> Path:
        with TemporaryFile() as packed:
            packed.writelines(self.board.chunks(self.job, name))
            ZipFile(packed).extractall(scratch / name)
        return scratch / name

    def _stage(self, name: str, content: IO[bytes]) -> None:
        """Each chunk is listed before it is written, and both under the lock, so none outlives its job."""
        with self.editing() as (job, _):
            self.board.unstage(job, job.staged.keys() & {name})  # an earlier attempt's
        while chunk := content.read(CHUNK_BYTES):
            with self.editing() as (job, _):
                job.staged[name] = job.staged.get(name, 0) + 1
                self.board.save(job)
                self.board.records.put(Kind.STAGED, {job.chunk_ids(name)[-1]: chunk})

    def _stopped(self) -> LeaseLostError:
        return LeaseLostError(f"job {self.job.id} was stopped")


def _opened(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from error
