"""kgrec train, status and forget."""

from typing import Annotated, Literal

import typer

from kgrec.cli.options import WorkspaceOption, open_workspace
from kgrec.cli.output import plain, print_facts
from kgrec.errors import NotFoundError


def train(
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Train this in place of the default.")] = None,
    all: Annotated[bool, typer.Option("--all", help="Train every model.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train on all that is stored, and publish the result to every reader."""
    print(open_workspace(workspace).train(*model or (), all=all))


def status(
    format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Count what the workspace holds, and name its models."""
    print_facts(open_workspace(workspace).status(), format)


def forget(
    kind: Annotated[Literal["user", "item"], typer.Argument(metavar="user|item")],
    id: Annotated[str, typer.Argument(metavar="ID")],
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a user or an item from every store and list."""
    if not open_workspace(workspace).forget(kind, id):
        raise NotFoundError(f"nothing was stored about the {kind} '{id}'")
    print(f"forgot the {kind} {plain(id)}; the next `kgrec train` also deletes the snapshot that held it")
