"""kgrec evaluate."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from kgrec.cli.options import KOption, WorkspaceOption, open_workspace
from kgrec.errors import InputError


def evaluate(
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Test this in place of the default.")] = None,
    split: Annotated[
        Literal["time", "leave-last", "random"],
        typer.Option(help="Hold out all after one moment, each user's last item, or a random fifth."),
    ] = "time",
    k: KOption = 10,
    format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    visits: Annotated[
        bool, typer.Option("--visits", help="Test actor-critic and its baselines, offline and over visits.")
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Test models on held-out events. What is served does not change."""
    if visits and (model or report or split != "time" or k != 10):
        raise InputError("--visits has its own models, split and lists: leave out --model, --split, -k and --report")
    ws = open_workspace(workspace)
    evaluation = ws.evaluate_visits() if visits else ws.evaluate(*model or (), split=split, k=k, report=report)
    print(evaluation.to_json() if format == "json" else evaluation)
