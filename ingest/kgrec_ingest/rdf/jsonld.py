"""JSON-LD, with a refusal for each statement that the standard would drop in silence."""

import re
from itertools import accumulate

import polars as pl
import pyoxigraph as ox

from kgrec_ontology.triples import from_quads

MAX_DEPTH = 200  # Oxigraph's time and memory grow with the square of the depth

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([\[\]{}])')


def parse_jsonld(content: bytes, base: str) -> tuple[pl.DataFrame, list[str]]:
    """The document's triples, and why each dropped statement was dropped. Raises `SyntaxError`."""
    brackets = b"".join(_STRING_OR_BRACKET.findall(content))
    if max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0) > MAX_DEPTH:
        raise SyntaxError(f"it is nested more than {MAX_DEPTH} levels deep")
    try:
        triples = from_quads(ox.parse(content, ox.RdfFormat.JSON_LD, base_iri=base))
    except SyntaxError as error:
        if "LoadDocumentCallback" in error.msg:  # Oxigraph's only way to fetch, and it is given none
            error.msg = "its @context is in another document, which kgrec does not fetch: paste it in"
        raise
    # A lenient parse keeps unmapped keys and malformed IRIs.
    stated = list(ox.parse(content, ox.RdfFormat.JSON_LD, base_iri=base, lenient=True))
    dropped = [] if len(stated) == len(triples) else [quad for quad in stated if not _is_valid(quad)]
    return triples, [
        f"'{quad.predicate.value}' has no IRI in the @context, or a malformed IRI or language with it"
        for quad in dropped
    ]


def _is_valid(quad: ox.Quad) -> bool:
    try:
        return bool(list(ox.parse(f"{quad} .", ox.RdfFormat.N_QUADS)))
    except SyntaxError:
        return False
