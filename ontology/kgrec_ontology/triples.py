"""Oxigraph's quads to a frame of triples, and back.

Both ways go through canonical N-Quads, so that no Python code runs for each triple. That form has
one space between terms, no space or quote inside an IRI, and only escapes that JSON has too.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import polars as pl
import pyoxigraph as ox

from kgrec_ontology import iris

COLUMNS = ["subject", "predicate", "object", "datatype", "graph"]

CORE_FILE = Path(__file__).with_name("core.ttl")
PACKAGING_FILE = Path(__file__).with_name("packaging.ttl")
SHAPES_FILE = Path(__file__).with_name("shapes.ttl")

IS_NODE = pl.col("datatype") == ""


@cache
def bundled(path: Path) -> pl.DataFrame:
    """The triples of one of this package's Turtle files."""
    return from_quads(ox.parse(path=path))


def from_quads(quads: Iterable[ox.Quad] | Iterable[ox.Triple]) -> pl.DataFrame:
    """A row for each quad, in order. An RDF 1.2 triple term fits no column: its `object` is null."""
    nquads = ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b""
    line, rest, text, term = (pl.col(name) for name in ("line", "rest", "text", "term"))
    parts = _split(pl.read_lines(nquads, name="line"), line, " ", "subject", "predicate", "rest")
    # With the inner quotes spelt another way, the two that remain enclose the literal.
    respelt = rest.str.replace_many(["\\\\", '\\"'], ["\\u005C", "\\u0022"])
    parts = _split(parts, respelt, '"', "node", "text", "tail")
    parts = _split(parts, pl.coalesce("tail", "node"), " ", "term", "graph", "end")
    return parts.select(
        subject=_bare(pl.col("subject")),
        predicate=_bare(pl.col("predicate")),
        object=pl.when(~rest.str.starts_with("<<")).then(
            pl.coalesce(('"' + text + '"').str.json_decode(pl.String), _bare(term))
        ),
        datatype=pl.when(text.is_null())
        .then(pl.lit(""))
        .when(term == "")
        .then(pl.lit(iris.STRING))
        .otherwise(_bare(term.str.strip_prefix("^^"))),
        graph=pl.when(pl.col("end").is_null()).then(pl.lit("")).otherwise(_bare(pl.col("graph"))),
    )


def to_quads(triples: pl.DataFrame) -> Iterable[ox.Quad]:
    """The distinct rows as quads, sorted, so that what is made of them does not depend on row order."""
    datatype, graph = pl.col("datatype"), pl.col("graph")
    text = pl.col("object").str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"])
    tag = pl.when(datatype.str.starts_with("@")).then(datatype).otherwise("^^<" + datatype + ">")
    line = pl.concat_str(
        _term(pl.col("subject")),
        _term(pl.col("predicate")),
        pl.when(IS_NODE).then(_term(pl.col("object"))).otherwise('"' + text + '"' + tag),
        pl.when(graph == "").then(graph).otherwise(_term(graph)),
        pl.lit(".\n"),
        separator=" ",
    )
    rows = triples.select(COLUMNS).unique().sort("graph", *COLUMNS[:4])
    return ox.parse(rows.select(line.str.join("")).item(), ox.RdfFormat.N_QUADS)


def _split(frame: pl.DataFrame, text: pl.Expr, separator: str, *names: str) -> pl.DataFrame:
    """Add the text's parts as columns. Unnesting in the expression would split again for each part."""
    parts = text.str.splitn(separator, len(names)).struct.rename_fields(names)
    return frame.with_columns(parts=parts).unnest("parts")


def _bare(term: pl.Expr) -> pl.Expr:
    return term.str.strip_chars("<>")


def _term(node: pl.Expr) -> pl.Expr:
    return pl.when(node.str.starts_with("_:")).then(node).otherwise("<" + node + ">")
