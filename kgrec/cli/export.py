"""kgrec export ..."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kgrec.cli.options import WorkspaceOption, open_workspace

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer(help="Write what the workspace holds to standard output.", no_args_is_help=True)

TableFormat = Annotated[Literal["csv", "json", "jsonl", "parquet"], typer.Option("--format")]


@app.command("annotations")
def annotation_triples(format: TableFormat = "csv", workspace: WorkspaceOption = None) -> None:
    """item, entity, similarity, relation."""
    write_frame(open_workspace(workspace).annotations(), format)


@app.command()
def events(format: TableFormat = "csv", workspace: WorkspaceOption = None) -> None:
    """user, item, action, rating, timestamp."""
    write_frame(open_workspace(workspace).events(), format)


@app.command()
def graph(
    format: Annotated[
        Literal["turtle", "ntriples", "nquads", "trig", "rdfxml", "jsonld"], typer.Option("--format")
    ] = "turtle",
    workspace: WorkspaceOption = None,
) -> None:
    """The knowledge graph, as RDF."""
    open_workspace(workspace).export_graph(sys.stdout.buffer, format)


def write_frame(frame: pl.DataFrame, format: str) -> None:
    import polars as pl

    if format != "parquet":
        frame = frame.with_columns(pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"))
    writers: dict[str, Any] = {"csv": frame.write_csv, "json": frame.write_json, "jsonl": frame.write_ndjson}
    writers.get(format, frame.write_parquet)(sys.stdout.buffer)
