"""Forgetting a user in the jobs' records and in all that they have staged."""

import re
import warnings

from msgspec import msgpack

from kgrec.background.board import PEOPLE, REPORT, Board, Job
from kgrec.errors import KgrecWarning
from kgrec.jobs.report import IngestReport
from kgrec.stores.protocols import Kind, RecordStore

PEOPLE_LOCK = "people in the background"  # held by a task while it stores events, users or groups
QUOTED = 60  # characters of a cell that a refusal shows


def forget_in_jobs(records: RecordStore, user: str) -> bool:
    """Call once the stores have forgotten the user. Returns whether a job has stored something of theirs since."""
    if not records.count(Kind.JOB):
        return False
    board = Board(records)
    with records.lock(PEOPLE_LOCK):
        found = records.erase(Kind.USER, user)
        with board.lock():
            for job in board.jobs():
                _forget(board, job, user)
        records.erase(Kind.USER, user)  # clears the disk of what was just deleted
    return found


def _forget(board: Board, job: Job, user: str) -> None:
    if job.request.command == "train" and not job.ending:  # it starts again, from a dataset without them
        board.unstage(job, set(job.staged))
        job.begin()
    elif job.request.command in PEOPLE:
        if not job.ending:  # a user's rows cannot be cut out of a file of any format
            job.end("failed", "its files were deleted when a user was forgotten: retry it")
            warnings.warn(f"job {job.id} was stopped, since {job.error}", KgrecWarning, stacklevel=1)
        whole_or_cut = rf"{re.escape(user)}|{re.escape(user[:QUOTED])}"
        if re.search(rf"(?<![^\W_])(?:{whole_or_cut})(?![^\W_])", _words(board, job)):  # not inside a longer word
            board.remove(job)
            return
    board.save(job)


def _words(board: Board, job: Job) -> str:
    """All that a job's record and report may have taken from its files and their names."""
    words = [*job.request.arguments, job.error]
    if job.ending == "done":
        report = msgpack.decode(b"".join(board.chunks(job, REPORT)), type=IngestReport)
        words += [refusal.cause for refusal in report.refusals]
    return "\n".join(words)
