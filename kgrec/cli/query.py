"""kgrec recommend, similar, search and show."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from kgrec.cli.options import FormatOption, KOption, UserOption, WorkspaceOption, open_workspace, pairs
from kgrec.cli.output import print_facts, print_results
from kgrec.errors import InputError

HIT_COLUMNS = ("item", "rank", "score", "title")

Model = Annotated[str | None, typer.Option(metavar="NAME", help="A trained model, in place of the default.")]
Only = Annotated[Path | None, typer.Option(metavar="FILE", help="The allowed item ids, one a line.")]
Exclude = Annotated[Path | None, typer.Option(metavar="FILE", help="Item ids to leave out, one a line.")]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Only items with this value, or entity=NAME.")
]
Topic = Annotated[str | None, typer.Option(metavar="NAME", help="Only items about this topic or one below it.")]


def recommend(
    id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A user or a group.")] = None,
    members: Annotated[str | None, typer.Option(metavar="A,B", help="A group given on the spot.")] = None,
    history: Annotated[str | None, typer.Option(metavar="I,J", help="A visitor's items, oldest first.")] = None,
    users_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Users or groups, one a line.")] = None,
    k: KOption = 10,
    model: Model = None,
    only: Only = None,
    exclude: Exclude = None,
    where: Where = None,
    topic: Topic = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Let seen items back.")] = False,
    diversity: Annotated[float, typer.Option(min=0, max=1, help="Trade score for variety.")] = 0,
    strategy: Annotated[
        Literal["consensus", "average", "least-misery"],
        typer.Option(help="How members' scores are combined."),
    ] = "consensus",
    reasons: Annotated[bool, typer.Option("--reasons", help="Add reasons to CSV, which is slower.")] = False,
    format: FormatOption = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Recommend items, and say why."""
    from kgrec.arrays import kernels

    if sum(given is not None for given in (id, members, history, users_file)) != 1:
        raise InputError("give one of: ID, --members, --history or --users-file")
    ws = open_workspace(workspace)
    choices = _choices(model, only, exclude, where, topic)
    choices |= {"include_seen": include_seen, "diversity": diversity, "strategy": strategy}
    choices["reasons"] = reasons or format != "csv"
    columns = ["user", *HIT_COLUMNS, "model"] + ["reasons"] * reasons
    if users_file:
        print_results(ws.recommend_many(users_file, k, **choices), format, columns)
        return
    with kernels.sparing_compilation():
        results = ws.recommend(id, k, members=_listed(members), history=_listed(history), **choices)
    print_results(results, format, columns)


def similar(
    item: Annotated[str, typer.Argument(metavar="ITEM")],
    k: KOption = 10,
    model: Model = None,
    only: Only = None,
    exclude: Exclude = None,
    where: Where = None,
    topic: Topic = None,
    user: UserOption = None,
    format: FormatOption = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """List the items most like one item."""
    from kgrec.arrays import kernels

    with kernels.sparing_compilation():
        hits = open_workspace(workspace).similar(item, k, user=user, **_choices(model, only, exclude, where, topic))
    print_results(hits, format, HIT_COLUMNS)


def search(
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
    k: KOption = 10,
    user: UserOption = None,
    format: FormatOption = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Find items by words, entities and meaning."""
    from kgrec.arrays import kernels

    with kernels.sparing_compilation():
        hits = open_workspace(workspace).search(" ".join(text), k, user=user)
    print_results(hits, format, HIT_COLUMNS)


def show(
    id: Annotated[str, typer.Argument(metavar="ID")],
    format: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    workspace: WorkspaceOption = None,
) -> None:
    """Show an item, user or group by its id, or an entity by its name or IRI."""
    print_facts(open_workspace(workspace).show(id), format)


def _choices(
    model: str | None, only: Path | None, exclude: Path | None, where: list[str] | None, topic: str | None
) -> dict[str, Any]:
    wanted = defaultdict(list)
    for column, value in pairs("--where", where):
        wanted[column].append(value)
    return {"model": model, "only": only, "exclude": exclude, "where": wanted, "topic": topic}


def _listed(ids: str | None) -> list[str] | None:
    """Commas separate ids. As in CSV, an id that holds one is quoted."""
    import csv

    return None if ids is None else [id for id in next(csv.reader([ids], skipinitialspace=True)) if id]
