"""kgrec portraits."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from kgrec.cli.options import FormatOption, WorkspaceOption, open_workspace
from kgrec.cli.output import plain


def portraits(
    k: Annotated[int | None, typer.Option("-k", min=1, help="How many portraits, if not as proposed.")] = None,
    format: FormatOption = "table",
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page with charts.")] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Sort the users into groups of like taste, and say who each group is."""
    gallery = open_workspace(workspace).portraits(k, report=report)
    if format == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([("user", "portrait"), *gallery.members.items()])
    else:
        print(gallery.to_json() if format == "json" else "\n".join(map(plain, gallery.lines())))
