"""kgrec recommend, similar, search and show."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from kgrec.cli.options import Format, FormatOption, KOption, UserOption, WorkspaceOption, open_workspace, pairs
from kgrec.cli.output import plain, print_facts, print_frame, print_results
from kgrec.errors import InputError

if TYPE_CHECKING:
    from kgrec.recommend.categories import Category

CATEGORY_COLUMNS = ("user", "category", "rank", "score", "resources", "similar")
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
    categories: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rank this column's values for ID, each with items.")
    ] = None,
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
    if categories is not None:
        if id is None or include_seen or diversity or strategy != "consensus":
            raise InputError("--categories needs an ID, and takes no --include-seen, --diversity or --strategy")
        with kernels.sparing_compilation():
            _print_categories(ws.recommend_categories(id, categories, k, **choices), format)
        return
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


def _print_categories(categories: list["Category"], format: Format) -> None:
    if format == "json":
        print_results(categories, format, ())
    elif format == "csv":
        import polars as pl

        rows = [
            (c.user, c.category, c.rank, c.score, "|".join(r.item for r in c.resources), "|".join(c.similar))
            for c in categories
        ]
        print_frame(pl.DataFrame(rows, CATEGORY_COLUMNS, orient="row"), format)
    else:
        for category in categories:
            print(f"{category.rank:>3}. {plain(category.category)}  {category.score:.3f}")
            if category.fallback:
                print("     why:  A fallback, not chosen from your interests: it is popular")
            for resource in category.resources:
                print(f"     item: {plain(resource.title)}  [{plain(resource.item)}]")
            if category.similar:
                print(f"     similar: {plain(', '.join(category.similar))}")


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
