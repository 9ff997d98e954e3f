"""Reading an RDF file into a frame of triples."""

import codecs
import hashlib
import re
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pyoxigraph as ox

from kgrec_ingest.documents.files import MEGABYTE, read_bytes
from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf.jsonld import parse_jsonld
from kgrec_ingest.rdf.rdfxml import parse_rdfxml
from kgrec_ingest.records import Reading, Refusal
from kgrec_ontology.triples import IS_NODE, from_quads

_FORMATS = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".jsonld": ox.RdfFormat.JSON_LD,
    **dict.fromkeys([".rdf", ".rdfs", ".owl", ".xml"], ox.RdfFormat.RDF_XML),
}
# For `name.lower().endswith(RDF_SUFFIXES)`.
RDF_SUFFIXES = tuple(suffix + packing for packing in ("", ".gz") for suffix in _FORMATS)

MAX_BYTES = 1024 * MEGABYTE  # after unpacking

# Relative IRIs resolve as if all files lay in one folder, which says nothing of this machine.
_FOLDER = "kgrec://file/"

_DEEP_TRIPLE_TERMS = re.compile(rb"(?:\)>>(?:\s|#[^\r\n]*+)*+){100}")


def read_rdf(path: str | Path) -> Reading[pl.DataFrame]:
    """The file's statements as `frames.TRIPLES`, in its order. A syntax error refuses the whole file."""
    path = Path(path)
    packed = path.suffix.lower() == ".gz"
    name = Path(path.stem if packed else path.name)
    format = _FORMATS.get(name.suffix.lower())
    if format is None:
        raise InputError(f"an RDF file's name must end in one of {', '.join(_FORMATS)}", str(path))
    content = read_bytes(path, MAX_BYTES)
    try:
        triples, causes = _parse(content.removeprefix(codecs.BOM_UTF8), format, _FOLDER + quote(name.name))
    except SyntaxError as error:
        raise InputError(f"cannot be read as {format.name}: {error.msg}", str(path), error.lineno) from None
    causes += [
        f"a value of <{predicate}> is an RDF 1.2 triple term, which kgrec does not store"
        for predicate in triples.filter(pl.col("object").is_null())["predicate"]
    ]
    return Reading(
        _name_blank_nodes(triples.drop_nulls("object"), content),
        [Refusal(str(path), None, cause) for cause in causes],
    )


def _parse(content: bytes, format: ox.RdfFormat, base: str) -> tuple[pl.DataFrame, list[str]]:
    if format == ox.RdfFormat.JSON_LD:
        return parse_jsonld(content, base)
    if format == ox.RdfFormat.RDF_XML:
        return parse_rdfxml(content, base), []
    if b")>>" in content and _DEEP_TRIPLE_TERMS.search(content):  # they overflow Oxigraph's stack
        raise SyntaxError("its triple terms are nested 100 or more levels deep")
    return from_quads(ox.parse(content, format, base_iri=base)), []


def _name_blank_nodes(triples: pl.DataFrame, content: bytes) -> pl.DataFrame:
    """Replace the parser's random labels with the content's hash and a count, in order of appearance."""
    blank = {column: pl.col(column).str.starts_with("_:") for column in ("subject", "object", "graph")}
    blank["object"] &= IS_NODE
    old = pl.concat([triples.filter(where)[column] for column, where in blank.items()])
    old = old.unique(maintain_order=True)
    if old.is_empty():
        return triples
    stem = f"_:b{hashlib.sha256(content).hexdigest()[:24]}n"
    new = stem + pl.int_range(len(old), eager=True).cast(pl.String)
    return triples.with_columns(
        pl.when(where).then(pl.col(column).replace(old, new)).otherwise(column).alias(column)
        for column, where in blank.items()
    )
