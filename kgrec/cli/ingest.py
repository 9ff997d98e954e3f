"""kgrec ingest ..."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kgrec.cli.options import BackgroundOption, WorkspaceOption, open_workspace, pairs
from kgrec.cli.output import plain
from kgrec.errors import InputError

if TYPE_CHECKING:
    from kgrec.background.board import Input
    from kgrec.jobs.report import IngestReport, Sync
    from kgrec.workspace import Workspace

SHOWN = 50  # refusals, and withdrawals
REFUSALS_FILE = "refused.txt"

app = typer.Typer(help="Read files into the workspace.", no_args_is_help=True)

Files = Annotated[list[Path], typer.Argument(metavar="FILE...")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column, such as user=reader."),
]
SyncOption = Annotated[bool, typer.Option("--sync", help="Also withdraw what is no longer in these inputs.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="With --sync: list what it would withdraw; change nothing.")]
Force = Annotated[bool, typer.Option("--force", help="With --sync: withdraw even more than half.")]


@app.command()
def documents(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")],
    sync: SyncOption = False,
    dry_run: DryRun = False,
    force: Force = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """PDF, DOCX, HTML, XML, TXT and Markdown: files or folders."""
    _ingest(workspace, background, "documents", paths, sync=_mode(sync, dry_run, force))


def _table_command(kind: Input, help: str) -> None:
    """One of the commands that have no options of their own."""

    @app.command(kind, help=help)
    def command(
        files: Files,
        column: Columns = None,
        sync: SyncOption = False,
        dry_run: DryRun = False,
        force: Force = False,
        background: BackgroundOption = False,
        workspace: WorkspaceOption = None,
    ) -> None:
        _ingest(workspace, background, kind, files, columns=_named(column), sync=_mode(sync, dry_run, force))


_table_command("items", "A catalogue: tables or MARC.")
_table_command("users", "Users' attributes and interest keywords.")
_table_command("graph", "RDF, OWL, SKOS, or a head/relation/tail table.")


@app.command()
def events(
    files: Files,
    column: Columns = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read dates such as 03-04-2021.")
    ] = None,
    sync: SyncOption = False,
    dry_run: DryRun = False,
    force: Force = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """A usage log: user, item, and optionally action, rating, timestamp."""
    mode = _mode(sync, dry_run, force)
    _ingest(workspace, background, "events", files, columns=_named(column), date_order=date_order, sync=mode)


@app.command()
def groups(
    files: Files,
    column: Columns = None,
    replace: Annotated[bool, typer.Option("--replace", help="Drop these groups' other members.")] = False,
    sync: SyncOption = False,
    dry_run: DryRun = False,
    force: Force = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Memberships: group, user."""
    mode = _mode(sync, dry_run, force)
    _ingest(workspace, background, "groups", files, columns=_named(column), replace=replace, sync=mode)


def _named(columns: list[str] | None) -> dict[str, str]:
    return dict(pairs("--column", columns))


def _mode(sync: bool, dry_run: bool, force: bool) -> Sync:
    if (dry_run or force) and not sync:
        raise InputError("--dry-run and --force go with --sync")
    return "dry-run" if dry_run else "force" if force else sync


def _ingest(workspace: Path | None, background: bool, kind: Input, paths: list[Path], **options: Any) -> None:
    ws = open_workspace(workspace, must_exist=False)
    if background:
        print(ws.background.ingest(kind, *paths, **options))
    else:
        finish(ws, getattr(ws, f"ingest_{kind}")(*paths, **options))


def finish(ws: Workspace, report: IngestReport) -> None:
    """Print the report, and fail if nothing could be read."""
    refusals = [f"refused: {plain(refusal)}" for refusal in dict.fromkeys(report.refusals)]
    messages = refusals[:SHOWN] + [plain(note) for note in report.notes]
    if len(refusals) > SHOWN:
        ws.folder.mkdir(parents=True, exist_ok=True)
        (ws.folder / REFUSALS_FILE).write_text("\n".join(refusals) + "\n", "utf-8")
        messages.append(f"all the refusals are in {ws.folder / REFUSALS_FILE}")
    if report.dry_run:
        sys.stdout.writelines(f"{plain(name)}\n" for name in report.withdrawn)
    else:
        messages += [f"withdrawn: {plain(name)}" for name in report.withdrawn[:SHOWN]]
    for message in messages:
        print(message, file=sys.stderr)
    print(report, file=sys.stderr if report.dry_run else sys.stdout)
    if not (report.stored or report.duplicate or report.withdrawn or report.dry_run):
        sys.exit("error: nothing could be read")
