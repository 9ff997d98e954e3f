"""RDF in and out, SPARQL and SHACL, on frames of triples. Nothing here fetches a URL or follows a path."""

from kgrec_ingest.rdf.query import sparql
from kgrec_ingest.rdf.read import RDF_SUFFIXES, read_rdf
from kgrec_ingest.rdf.shacl import Violation, validate
from kgrec_ingest.rdf.write import RDF_FORMATS, to_rdflib, write_rdf

__all__ = [
    "RDF_FORMATS",
    "RDF_SUFFIXES",
    "Violation",
    "read_rdf",
    "sparql",
    "to_rdflib",
    "validate",
    "write_rdf",
]
