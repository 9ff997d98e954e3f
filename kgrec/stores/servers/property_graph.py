"""How RDF is shown as a property graph: the labels, types and names that a person sees in the Neo4j Browser.

These are only ever derived. The IRIs and literals are kept beside them, and those are what is read back.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

from kgrec_ontology import iris

NAMING = [iris.SKOS + "prefLabel", iris.LABEL, iris.TITLE, iris.SCHEMA + "name"]
RESERVED = {"key", "iri", "workspace", "name", "literals"}
LONGEST_SHOWN = 1000  # characters


class Literal(NamedTuple):
    """A statement whose object is a literal, with all the sources that make it."""

    predicate: str
    object: str
    datatype: str
    graph: str
    sentence: str | None
    confidence: float | None
    sources: list[str]


@cache
def relationship_type(predicate: str) -> str:
    return "IS_A" if predicate == iris.TYPE else "_".join(_words(predicate)).upper() or "RELATED_TO"


def labels(iri: str, types: Collection[str]) -> list[str]:
    """A node's classes. A value from a catalogue's column has none, and goes by that column."""
    if not types and iri.startswith(iris.VALUE):
        types = [iri.rpartition(":")[0]]
    return sorted({_label(type) for type in types} - {""})


def properties(iri: str, literals: Iterable[Literal]) -> dict[str, Any]:
    """The node's name, and one value, in English if there is one, of each of its other attributes."""
    shown: dict[str, str] = {}
    for literal in sorted(literals, key=_preference):
        shown.setdefault(_property(literal.predicate), literal.object[:LONGEST_SHOWN])
    shown.pop("", None)
    return shown | {"name": shown.get("name") or (iris.local_name(iri) or iri)[:LONGEST_SHOWN]}


def _preference(literal: Literal) -> tuple[bool, int, str, str]:
    is_foreign = literal.datatype.startswith("@") and literal.datatype.partition("-")[0] != "@en"
    rank = NAMING.index(literal.predicate) if literal.predicate in NAMING else len(NAMING)
    return is_foreign, rank, literal.predicate, literal.object


@cache
def _label(type: str) -> str:
    label = "Document" if type == iris.ITEM else "".join(word.capitalize() for word in _words(type))
    return "" if label.startswith("Kgrec") else label


@cache
def _property(predicate: str) -> str:
    name = "_".join(_words(predicate)).lower()
    return "name" if predicate in NAMING or name == "name" else "" if name in RESERVED else name


def _words(iri: str) -> list[str]:
    """The ASCII words of an IRI's last part: "hasProduct" has two."""
    name = unicodedata.normalize("NFKD", iris.local_name(iri)).encode("ascii", "ignore").decode()
    return re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name[:100])
