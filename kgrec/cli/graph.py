"""kgrec learn, merges, unmerge, block, facts, validate and sparql."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from kgrec.cli.options import FormatOption, WorkspaceOption, open_workspace
from kgrec.cli.output import plain, print_frame
from kgrec.errors import InputError

EntityArgument = Annotated[str, typer.Argument(metavar="ENTITY", help="Its name or its IRI.")]


def learn(
    skill: Annotated[Literal["names", "relations", "topics"], typer.Argument(metavar="names|relations|topics")],
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Labelled text, as JSON Lines.")] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Drop the model that was learned.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Learn a text model from labelled text or the workspace, and annotate with it."""
    if drop and file:
        raise InputError("--drop takes no file")
    ws = open_workspace(workspace)
    if drop:
        ws.unlearn(skill)
        print(f"dropped the learned model of {skill}")
        return
    report = ws.learn(skill, file)
    for refusal in report.refusals:
        print(f"refused: {plain(refusal)}", file=sys.stderr)
    print(report)


def merges(format: FormatOption = "table", workspace: WorkspaceOption = None) -> None:
    """List the entities that were merged, and why."""
    print_frame(open_workspace(workspace).merges(), format)


def unmerge(entity: EntityArgument, workspace: WorkspaceOption = None) -> None:
    """Undo a merge, for good."""
    merged, kept = open_workspace(workspace).unmerge(entity)
    print(plain(f"{merged} is now apart from {kept}"))


def block(
    item: Annotated[str, typer.Argument(metavar="ITEM")],
    entity: EntityArgument,
    undo: Annotated[bool, typer.Option("--undo", help="Allow the link again.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a wrong link between an item and an entity, for good."""
    iri = open_workspace(workspace).block(item, entity, undo=undo)
    print(plain(f"{item} {'can again be' if undo else 'is no longer'} linked to {iri}"))


def facts(
    refused: Annotated[bool, typer.Option("--refused", help="Those that the ontology refused, and why.")] = False,
    format: FormatOption = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """List the facts found in documents, each with its sentence."""
    print_frame(open_workspace(workspace).facts(refused=refused), format)


def validate(workspace: WorkspaceOption = None) -> None:
    """Check the graph against kgrec's SHACL shapes and your own."""
    violations = open_workspace(workspace).validate()
    for violation in violations:
        print(plain(violation))
    if violations:
        sys.exit(f"error: violations of the graph's shapes: {len(violations)}")
    print("the graph fits its shapes")


def sparql(
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    format: FormatOption = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Answer a read-only SPARQL query."""
    print_frame(open_workspace(workspace).sparql(query), format)
