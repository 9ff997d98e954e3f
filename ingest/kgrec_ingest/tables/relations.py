"""Tables that hold only ids: groups' members, and a graph's edges."""

from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.frames import MEMBERSHIPS
from kgrec_ingest.records import Reading
from kgrec_ingest.tables.grid import Grid
from kgrec_ingest.tables.roles import EDGE_ROLES, GROUP_ROLES, LINK_ROLES, squash
from kgrec_ingest.tables.sources import Table, open_table, path_of
from kgrec_ontology.iris import STRING, node_iri, property_iri


def read_groups(table: Table, columns: Mapping[str, str] | None = None) -> Reading[pl.DataFrame]:
    """One membership a row, with the schema `frames.MEMBERSHIPS`."""
    grid = open_table(table, GROUP_ROLES, columns)
    if squash(grid.names["user"]) in ("members", "users"):
        grid.refuse(pl.col("user").str.contains("[|,;]"), pl.lit("lists several members; give each a row"))
    return grid.reading(grid.rows.select(MEMBERSHIPS.names()))


def read_edges(table: Table, columns: Mapping[str, str] | None = None) -> Reading[pl.DataFrame]:
    """A head/relation/tail table, with the schema `frames.TRIPLES`."""
    path = path_of(table)
    if path and path.suffix == ".link":
        return _read_links(path)
    grid = open_table(table, EDGE_ROLES, columns)
    if path and path.suffix == ".kg" and (links := companion(path)):
        _name_items(grid, open_table(links, LINK_ROLES, None))
    triples = pl.DataFrame(
        {
            "subject": _iris(grid.rows["head"], node_iri),
            "predicate": _iris(grid.rows["relation"], property_iri),
            "object": _iris(grid.rows["tail"], node_iri),
        }
    )
    return grid.reading(triples.with_columns(datatype=pl.lit(""), graph=pl.lit("")))


def companion(path: Path) -> Path | None:
    """RecBole keeps a graph in two files of one name: `.kg`, and `.link`, which says which entities are items."""
    other = {".kg": ".link", ".link": ".kg"}.get(path.suffix)
    return path.with_suffix(other) if other and path.with_suffix(other).is_file() else None


def _name_items(edges: Grid, links: Grid) -> None:
    """Put each item's id in the place of its entity's. An entity's number must not pass for an item's."""
    items = links.rows.select("item", "entity").unique()
    for end in ("head", "tail"):
        id = pl.col(end)
        could_be_item = id.is_in(items["item"].implode()) | id.str.contains(r"^\d+$")
        named = pl.coalesce("#item", pl.when(could_be_item).then("entity " + id), id)
        joined = edges.rows.join(items.rename({"item": "#item", "entity": end}), end, "left", maintain_order="left")
        edges.rows = joined.with_columns(named.alias(end)).drop("#item")


def _read_links(path: Path) -> Reading[pl.DataFrame]:
    """Each item keeps its entity's id, as a value."""
    grid = open_table(path, LINK_ROLES, None)
    if not companion(path):
        raise InputError(f"is of use only with {path.with_suffix('.kg').name}; put the two in one folder", str(path))
    triples = grid.rows.select(
        subject=_iris(grid.rows["item"], node_iri),
        predicate=pl.lit(property_iri("entity id")),
        object="entity",
        datatype=pl.lit(STRING),
        graph=pl.lit(""),
    )
    return grid.reading(triples)


def _iris(ids: pl.Series, mint: Callable[[str], str]) -> pl.Series:
    distinct = ids.unique()
    return ids.replace_strict(distinct, [mint(id) for id in distinct], return_dtype=pl.String)
