"""kgrec train, status, forget and copy."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kgrec.cli.options import BackgroundOption, WorkspaceOption, open_workspace
from kgrec.cli.output import plain, print_facts
from kgrec.errors import NotFoundError, WorkspaceError


def train(
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Train this in place of the default.")] = None,
    all: Annotated[bool, typer.Option("--all", help="Train every model.")] = False,
    background: BackgroundOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train on all that is stored, and publish the result to every reader."""
    ws = open_workspace(workspace)
    print((ws.background if background else ws).train(*model or (), all=all))


def status(
    format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Check each store, count what the workspace holds, and name its models."""
    ws = open_workspace(workspace)
    if problems := ws.check():
        print_facts({"problems": problems}, format)
        raise WorkspaceError(f"something is wrong with these stores: {', '.join(problems)}")
    print_facts(ws.status(), format)


def copy(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Its kgrec.toml, if any, names its stores.")],
    restore: Annotated[bool, typer.Option("--restore", help="Copy from FOLDER into this workspace.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the whole workspace into an empty one, on any back ends: to move it, back it up or restore it."""
    open_workspace(workspace, must_exist=not restore).copy(folder, restore=restore)
    print(f"copied the workspace {'from' if restore else 'to'} {plain(folder)}")


def forget(
    kind: Annotated[Literal["user", "item"], typer.Argument(metavar="user|item")],
    id: Annotated[str, typer.Argument(metavar="ID")],
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a user or an item from every store and list."""
    if not open_workspace(workspace).forget(kind, id):
        raise NotFoundError(f"nothing was stored about the {kind} '{id}'")
    print(f"forgot the {kind} {plain(id)}; the next `kgrec train` also deletes the snapshot that held it")
