"""RDF as a property graph.

A node holds the statements that it is the subject of, exactly and with their sources, as JSON. Its name, labels,
other properties and relationships follow from those.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

import polars as pl
from msgspec import json

from kgrec.stores.frames import STATEMENTS
from kgrec_ontology import iris

NAMING = [iris.SKOS + "prefLabel", iris.LABEL, iris.TITLE, iris.SCHEMA + "name"]
RESERVED = {"key", "iri", "workspace", "statements"}
LONGEST_SHOWN = 1000  # characters

# The JSON is a list of [*SHARED, objects, sources]: each of the sources states each of the objects.
SHARED = ["predicate", "datatype", "graph", "sentence", "confidence"]
RELATIONSHIPS = pl.Schema(
    dict.fromkeys(["subject", "type", "object", "source", "sentence"], pl.String) | {"confidence": pl.Float64}
)


def encode(statements: pl.DataFrame) -> dict[str, str]:
    """Each subject's JSON. The same statements always give the same text."""
    # Sorted once, as groups keep their rows' order: list.sort() takes 30 times as long if polars has several threads.
    by_source = statements.sort("source", "object").group_by("subject", *SHARED, "source", maintain_order=True)
    stated = by_source.agg("object").with_columns(pl.col("object").list.unique(maintain_order=True))
    groups = stated.group_by("subject", *SHARED, "object").agg("source")
    fields = pl.concat_str([as_json(name) for name in (*SHARED, "object", "source")], separator=",")
    texts = groups.select("subject", text="[" + fields + "]").sort("text")
    return dict(texts.group_by("subject").agg("[" + pl.col("text").str.join(",") + "]").iter_rows())


def as_json(column: str) -> pl.Expr:
    """Polars writes only objects as JSON, so each value is cut out of one."""
    return pl.struct(v=column).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")


def decode(texts: Iterable[tuple[str, str | None]]) -> pl.DataFrame:
    """The statements in pairs of a subject and its JSON."""
    rows: list[tuple[Any, ...]] = []
    owners, all_objects, all_sources = [], [], []
    for subject, text in texts:
        for *shared, objects, sources in json.decode(text or "[]"):
            owners += [len(rows)] * (len(objects) * len(sources))
            all_objects += objects * len(sources)
            all_sources += [source for source in sources for _ in objects]
            rows.append((subject, *shared))
    frame = pl.DataFrame(rows, {name: STATEMENTS[name] for name in ("subject", *SHARED)}, orient="row")
    repeated = frame[pl.Series(owners, dtype=pl.UInt32)]
    ends = {"object": pl.Series(all_objects, dtype=pl.String), "source": pl.Series(all_sources, dtype=pl.String)}
    return repeated.with_columns(**ends).select(STATEMENTS.names())


def relationships(statements: pl.DataFrame) -> pl.DataFrame:
    """One for each triple between nodes, whatever its sources; but one for each sentence that it was found in."""
    edges = statements.filter(datatype="")
    types = {predicate: _type(predicate) for predicate in edges["predicate"].unique()}
    typed = edges.with_columns(
        type=pl.col("predicate").replace_strict(types, return_dtype=pl.String),
        source=pl.when(pl.col("sentence").is_not_null()).then("source"),
    )
    return typed.select(RELATIONSHIPS.names()).unique()


def labels(nodes: Iterable[str], statements: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """Each node's classes. A value from a catalogue's column has none, and goes by that column."""
    classes = dict(statements.filter(predicate=iris.TYPE, datatype="").group_by("subject").agg("object").iter_rows())
    return {
        node: _labels(*classes.get(node, [node.rpartition(":")[0]] if node.startswith(iris.VALUE) else []))
        for node in nodes
    }


def properties(nodes: Iterable[str], statements: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """Each node's name, and one value, in English if there is one, of each of its other attributes."""
    datatype, predicate = pl.col("datatype"), pl.col("predicate")
    literals = statements.filter(datatype != "").unique(["subject", "predicate", "object", "datatype"])
    is_foreign = datatype.str.starts_with("@") & ~datatype.str.contains("^@en(-|$)")
    rank = predicate.replace_strict(NAMING, range(len(NAMING)), default=len(NAMING))
    best_last = literals.sort(is_foreign, rank, "predicate", "object", descending=True)
    shown: dict[str, dict[str, str]] = {node: {} for node in nodes}
    for subject, iri, value in best_last["subject", "predicate", "object"].iter_rows():
        if subject in shown and value and (name := _property(iri)):
            shown[subject][name] = value[:LONGEST_SHOWN]
    for node, own in shown.items():
        if "name" not in own:
            own["name"] = (iris.local_name(node) or node)[:LONGEST_SHOWN]
    return shown


def _type(predicate: str) -> str:
    return "IS_A" if predicate == iris.TYPE else "_".join(_words(predicate)).upper() or "RELATED_TO"


@cache
def _labels(*classes: str) -> tuple[str, ...]:
    names = {"Document" if iri == iris.ITEM else "".join(map(str.capitalize, _words(iri))) for iri in classes}
    return tuple(sorted(name for name in names if name and not name.startswith("Kgrec")))


@cache
def _property(predicate: str) -> str:
    name = "name" if predicate in NAMING else "_".join(_words(predicate)).lower()
    return "" if name in RESERVED else name


def _words(iri: str) -> list[str]:
    """The words of an IRI's last part: "hasProduct" has two. They hold only ASCII letters and digits."""
    name = unicodedata.normalize("NFKD", iris.local_name(iri)).encode("ascii", "ignore").decode()
    return re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name[:100])
