"""kgrec worker, and kgrec jobs ..."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kgrec.cli.ingest import finish
from kgrec.cli.options import FormatOption, WorkspaceOption, open_workspace
from kgrec.cli.output import print_frame

if TYPE_CHECKING:
    from kgrec.background.board import Job

COLUMNS = ["job", "state", "submitted", "command", "progress", "error"]

app = typer.Typer()

Number = Annotated[int, typer.Argument(metavar="JOB")]


def worker(
    concurrency: Annotated[int, typer.Option(min=1, help="How many tasks at once. They share the cores.")] = 1,
    workspace: WorkspaceOption = None,
) -> None:
    """Run background jobs and scheduled training, until it is stopped."""
    from kgrec.background.worker import work

    ws = open_workspace(workspace, must_exist=False)
    sys.exit(work(ws.folder, ws.settings, concurrency))


@app.callback(invoke_without_command=True)
def jobs(context: typer.Context, format: FormatOption = "table", workspace: WorkspaceOption = None) -> None:
    """List the background jobs, with their progress and errors."""
    import polars as pl

    if not context.invoked_subcommand:
        rows = map(_row, open_workspace(workspace, must_exist=False).background.jobs())
        print_frame(pl.DataFrame(list(rows), COLUMNS, orient="row"), format)


@app.command()
def wait(job: Number, workspace: WorkspaceOption = None) -> None:
    """Wait for a job, and print its report or its error."""
    from kgrec.jobs.report import IngestReport

    ws = open_workspace(workspace, must_exist=False)
    report = ws.background.wait(job)
    if isinstance(report, IngestReport):
        finish(ws, report)
    else:
        print(report)


@app.command()
def cancel(job: Number, workspace: WorkspaceOption = None) -> None:
    """Stop a job that is waiting or running."""
    open_workspace(workspace, must_exist=False).background.cancel(job)
    print(f"cancelled job {job}")


@app.command()
def retry(job: Number, workspace: WorkspaceOption = None) -> None:
    """Submit a failed or cancelled job again, from its files as they now are, and print the new job's number."""
    print(open_workspace(workspace, must_exist=False).background.retry(job))


def _row(job: Job) -> list[Any]:
    request = job.request
    words = [request.command] if request.command in ("train", "adapt") else ["ingest", request.command]
    submitted = datetime.fromtimestamp(job.submitted, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    progress = job.result.partition("\n")[0] if job.ending else job.progress
    return [job.id, job.state, submitted, " ".join(words + request.arguments), progress, job.error]
