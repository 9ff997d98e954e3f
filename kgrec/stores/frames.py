"""The columns of the frames that the graph and annotation stores take and give."""

from collections.abc import Iterable

import polars as pl

from kgrec_ingest.frames import TRIPLES

# Only an extracted relation has a sentence and a confidence.
STATEMENTS = pl.Schema([*TRIPLES.items(), ("source", pl.String), ("sentence", pl.String), ("confidence", pl.Float64)])

DOCUMENTS = pl.Schema({"item": pl.String, "title": pl.String, "text": pl.String})

# `relation` is the IRI of the property that ties the two, with "^" in front where it points at the item.
ANNOTATIONS = pl.Schema({"item": pl.String, "entity": pl.String, "relation": pl.String, "similarity": pl.Float64})


def as_statements(triples: pl.DataFrame, source: str | pl.Series) -> pl.DataFrame:
    missing = {name: pl.lit(None, dtype) for name, dtype in STATEMENTS.items() if name not in triples.columns}
    sourced = missing | {"source": pl.lit(source, pl.String)}
    return triples.with_columns(**sourced).select(STATEMENTS.names())


def among(column: str, values: Iterable[str]) -> pl.Expr:
    return pl.col(column).is_in(pl.Series(list(values), dtype=pl.String).implode())


def touching(nodes: Iterable[str]) -> pl.Expr:
    """True of the statements that have one of these nodes as their subject or object."""
    nodes = list(nodes)
    return among("subject", nodes) | (among("object", nodes) & (pl.col("datatype") == ""))
