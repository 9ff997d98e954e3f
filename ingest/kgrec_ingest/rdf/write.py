"""A frame of triples as an RDF file, or as an rdflib graph."""

from functools import cache
from typing import TYPE_CHECKING, BinaryIO

import polars as pl
import pyoxigraph as ox

from kgrec_ingest.errors import InputError
from kgrec_ontology import iris
from kgrec_ontology.triples import COLUMNS, IS_NODE, to_quads

if TYPE_CHECKING:
    import rdflib

RDF_FORMATS = {
    "turtle": ox.RdfFormat.TURTLE,
    "ntriples": ox.RdfFormat.N_TRIPLES,
    "nquads": ox.RdfFormat.N_QUADS,
    "trig": ox.RdfFormat.TRIG,
    "rdfxml": ox.RdfFormat.RDF_XML,
    "jsonld": ox.RdfFormat.JSON_LD,
}

PREFIXES = {
    "rdf": iris.RDF,
    "rdfs": iris.RDFS,
    "owl": iris.OWL,
    "xsd": iris.XSD,
    "skos": iris.SKOS,
    "dcterms": iris.DCTERMS,
    "schema": iris.SCHEMA,
    "core": iris.CORE,
    "id": iris.NODE,
    "property": iris.PROPERTY,
    "pack": "urn:kgrec:packaging:",
}


def write_rdf(triples: pl.DataFrame, out: BinaryIO, format: str) -> None:
    """Write each distinct statement, sorted. A format that would lose something is refused first."""
    if format not in RDF_FORMATS:
        raise InputError(f"'{format}' is not an RDF format: use one of {', '.join(RDF_FORMATS)}")
    if not RDF_FORMATS[format].supports_datasets and (name := triples["graph"].max()):
        raise InputError(f"{format} cannot hold named graphs such as <{name!s}>: use trig, nquads or jsonld")
    if format == "rdfxml":
        _write_rdfxml(triples, out)
    else:
        # In JSON-LD a prefix would also capture any IRI whose scheme is spelt like it.
        prefixes = None if format == "jsonld" else PREFIXES
        ox.serialize(to_quads(triples), out, RDF_FORMATS[format], prefixes=prefixes)


def _write_rdfxml(triples: pl.DataFrame, out: BinaryIO) -> None:
    # Oxigraph writes these without complaint, as XML that no parser accepts.
    predicate, value = pl.col("predicate"), pl.col("object")
    element = pl.when(predicate == iris.TYPE, IS_NODE, ~value.str.starts_with("_:")).then(value)
    unfit = triples.filter(
        ~element.otherwise(predicate).str.contains(r"[\p{L}_][\p{L}\d_.-]*$")
        | value.str.contains(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
    )
    if not unfit.is_empty():
        raise InputError(
            f"rdfxml cannot hold <{unfit['predicate'][0]}> of <{unfit['subject'][0]}>, since a property or "
            "class must end in an XML name and text must have no control characters: use turtle"
        )
    document = ox.serialize(to_quads(triples), format=ox.RdfFormat.RDF_XML, prefixes=PREFIXES) or b""
    out.write(document.replace(b"\r", b"&#13;"))  # a bare one would be read back as a line feed


def to_rdflib(triples: pl.DataFrame) -> "rdflib.Graph":
    """The triples of all graphs, named ones too, as one graph. Literals keep their lexical forms."""
    import rdflib

    @cache
    def term(value: str, datatype: str = "") -> rdflib.term.Identifier:
        if not datatype:
            return rdflib.BNode(value[2:]) if value.startswith("_:") else rdflib.URIRef(value)
        if datatype.startswith("@"):  # rdflib has no place for a writing direction, as in @ar--rtl
            return rdflib.Literal(value, lang=datatype[1:].partition("--")[0])
        return rdflib.Literal(value, datatype=None if datatype == iris.STRING else datatype, normalize=False)

    graph = rdflib.Graph()
    for prefix, namespace in PREFIXES.items():
        graph.bind(prefix, namespace)
    for subject, predicate, value, datatype in triples.select(COLUMNS[:4]).iter_rows():
        graph.add((term(subject), term(predicate), term(value, datatype)))
    return graph
