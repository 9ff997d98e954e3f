"""Tables that hold only ids: groups' members, and a graph's edges."""

from collections.abc import Callable, Mapping

import polars as pl

from kgrec_ingest.frames import MEMBERSHIPS
from kgrec_ingest.records import Reading
from kgrec_ingest.tables.roles import EDGE_ROLES, GROUP_ROLES, squash
from kgrec_ingest.tables.sources import Table, open_table
from kgrec_ontology.iris import node_iri, property_iri


def read_groups(table: Table, columns: Mapping[str, str] | None = None) -> Reading[pl.DataFrame]:
    """One membership a row, with the schema `frames.MEMBERSHIPS`."""
    grid = open_table(table, GROUP_ROLES, columns)
    if squash(grid.names["user"]) in ("members", "users"):
        grid.refuse(pl.col("user").str.contains("[|,;]"), pl.lit("lists several members; give each a row"))
    return grid.reading(grid.rows.select(MEMBERSHIPS.names()))


def read_edges(table: Table, columns: Mapping[str, str] | None = None) -> Reading[pl.DataFrame]:
    """A head/relation/tail table, with the schema `frames.TRIPLES`."""
    grid = open_table(table, EDGE_ROLES, columns)
    triples = pl.DataFrame(
        {
            "subject": _iris(grid.rows["head"], node_iri),
            "predicate": _iris(grid.rows["relation"], property_iri),
            "object": _iris(grid.rows["tail"], node_iri),
        }
    )
    return grid.reading(triples.with_columns(datatype=pl.lit(""), graph=pl.lit("")))


def _iris(ids: pl.Series, mint: Callable[[str], str]) -> pl.Series:
    distinct = ids.unique()
    return ids.replace_strict(distinct, [mint(id) for id in distinct], return_dtype=pl.String)
