"""kgrec ingest ..."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kgrec.cli.options import BackgroundOption, WorkspaceOption, open_workspace, pairs
from kgrec.cli.output import plain

if TYPE_CHECKING:
    from kgrec.background.board import Input
    from kgrec.jobs.report import IngestReport
    from kgrec.workspace import Workspace

SHOWN_REFUSALS = 50
REFUSALS_FILE = "refused.txt"

app = typer.Typer(help="Read files into the workspace.", no_args_is_help=True)

Files = Annotated[list[Path], typer.Argument(metavar="FILE...")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column, such as user=reader."),
]


@app.command()
def documents(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")],
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """PDF, DOCX, HTML, XML, TXT and Markdown: files or folders."""
    _ingest(workspace, background, "documents", paths)


@app.command()
def items(
    files: Files, column: Columns = None, background: BackgroundOption = False, workspace: WorkspaceOption = None
) -> None:
    """A catalogue: tables or MARC."""
    _ingest(workspace, background, "items", files, columns=dict(pairs("--column", column)))


@app.command()
def events(
    files: Files,
    column: Columns = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read dates such as 03-04-2021.")
    ] = None,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """A usage log: user, item, and optionally action, rating, timestamp."""
    _ingest(workspace, background, "events", files, columns=dict(pairs("--column", column)), date_order=date_order)


@app.command()
def users(
    files: Files, column: Columns = None, background: BackgroundOption = False, workspace: WorkspaceOption = None
) -> None:
    """Users' attributes and interest keywords."""
    _ingest(workspace, background, "users", files, columns=dict(pairs("--column", column)))


@app.command()
def groups(
    files: Files,
    column: Columns = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop these groups' other members.")] = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Memberships: group, user."""
    _ingest(workspace, background, "groups", files, columns=dict(pairs("--column", column)), replace=replace)


@app.command()
def graph(
    files: Files, column: Columns = None, background: BackgroundOption = False, workspace: WorkspaceOption = None
) -> None:
    """RDF, OWL, SKOS, or a head/relation/tail table."""
    _ingest(workspace, background, "graph", files, columns=dict(pairs("--column", column)))


def _ingest(workspace: Path | None, background: bool, kind: Input, paths: list[Path], **options: Any) -> None:
    ws = open_workspace(workspace, must_exist=False)
    if background:
        print(ws.background.ingest(kind, *paths, **options))
    else:
        finish(ws, getattr(ws, f"ingest_{kind}")(*paths, **options))


def finish(ws: Workspace, report: IngestReport) -> None:
    """Print the report, and fail if nothing could be read."""
    refusals = [f"refused: {plain(refusal)}" for refusal in dict.fromkeys(report.refusals)]
    messages = refusals[:SHOWN_REFUSALS] + [plain(note) for note in report.notes]
    if len(refusals) > SHOWN_REFUSALS:
        ws.folder.mkdir(parents=True, exist_ok=True)
        (ws.folder / REFUSALS_FILE).write_text("\n".join(refusals) + "\n", "utf-8")
        messages.append(f"all the refusals are in {ws.folder / REFUSALS_FILE}")
    for message in messages:
        print(message, file=sys.stderr)
    print(report)
    if not report.stored + report.duplicate:
        sys.exit("error: nothing could be read")
