"""Options that several commands take, and the workspace that they name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import kgrec

if TYPE_CHECKING:
    from kgrec.workspace import Workspace


def _choose_workspace(folder: Path | None) -> Path | None:
    """The option works before the command and after it."""
    if folder:
        os.environ["KGREC_WORKSPACE"] = str(folder)
    return folder


WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        callback=_choose_workspace,
        metavar="FOLDER",
        help=f"The workspace. [default: $KGREC_WORKSPACE, or ./{kgrec.DEFAULT_FOLDER}]",
    ),
]
Format = Literal["table", "csv", "json"]
FormatOption = Annotated[Format, typer.Option("--format")]
KOption = Annotated[int, typer.Option("-k", min=1, help="How many items.")]
BackgroundOption = Annotated[bool, typer.Option("--background", help="Leave it to the workers; print the job number.")]
UserOption = Annotated[str | None, typer.Option(help="Also show the items in this user's audience.")]


def open_workspace(folder: Path | None, must_exist: bool = True) -> Workspace:
    from kgrec.cli.progress import progress_bar
    from kgrec_ingest.entities.spacy_import import spare_torch

    workspace = kgrec.open(folder, progress=progress_bar)
    if must_exist and not workspace.folder.exists():
        raise kgrec.WorkspaceError(
            f"there is no workspace at {workspace.folder}: name one with --workspace, or make it with `kgrec ingest`"
        )
    if not workspace.settings.names.startswith("spacy:"):
        spare_torch()
    return workspace


def pairs(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """NAME=VALUE options."""
    for text in given or ():
        if "=" not in text:
            raise kgrec.InputError(f"{option} takes NAME=VALUE, not '{text}'")
    return [(name, value) for name, _, value in (text.partition("=") for text in given or ())]
