"""Which node of the graph an id stands for."""

import re

import polars as pl

from kgrec_ontology import iris

_PART = r"(?:[\w.~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*"
_IRI = re.compile(rf"(?:https?://[\w.-]+(?::[0-9]+)?(?=[/?#]|$)|urn:(?!kgrec:)){_PART}(?:#{_PART})?")


def node_of(id: str) -> str:
    """An id that is a web address or a URN is its own node, so that what RDF says of it is said of the item."""
    return id if _IRI.fullmatch(id) else iris.node_iri(id)


def id_of(node: str) -> str:
    return iris.node_id(node) or node


def with_own_nodes(triples: pl.DataFrame) -> pl.DataFrame:
    """A table's edges, with the ids that are IRIs as those nodes."""
    ends = pl.concat([triples["subject"], triples.filter(datatype="")["object"]])
    with_scheme = ends.filter(ends.str.contains("%3A", literal=True)).unique()
    return triples.with_columns(pl.col("subject", "object").replace({end: node_of(id_of(end)) for end in with_scheme}))
