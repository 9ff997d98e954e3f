"""RDF/XML, read as XML by libxml2 and then as RDF by Oxigraph.

Oxigraph alone expands nested entities without limit, reads only UTF-8, and gives no line numbers.
So it is handed plain elements, with no document type left.
"""

import io
from contextlib import suppress
from itertools import islice

import polars as pl
import pyoxigraph as ox
from lxml import etree

from kgrec_ontology.iris import OWL
from kgrec_ontology.triples import from_quads


def parse_rdfxml(content: bytes, base: str) -> pl.DataFrame:
    """The document's triples. Raises `SyntaxError`, with the line."""
    root = parse_xml(content)
    if root.find(f"{{{OWL}}}Declaration") is not None:
        raise SyntaxError("this is OWL/XML; save the ontology as RDF/XML or Turtle")
    plain = etree.tostring(root, encoding="utf-8")
    try:
        return from_quads(ox.parse(plain, ox.RdfFormat.RDF_XML, base_iri=base))
    except SyntaxError as error:
        error.lineno = next(islice(root.iter(), _failing_element(plain, base), None)).sourceline
        raise


def parse_xml(content: bytes) -> etree._Element:
    """The root element. Entities expand only within libxml2's limit, and never from outside the document."""
    # A strict parse would refuse a namespace that is an IRI but no URI, so the errors are judged here.
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True, recover=True
    )
    root = etree.fromstring(content, parser)
    for error in parser.error_log.filter_from_errors():
        if error.type != etree.ErrorTypes.WAR_NS_URI:
            raise SyntaxError(error.message.strip(), (None, error.line, None, None))
    return root


class _TagByTag(io.BytesIO):
    """Hands over no more than one tag at a time, so that its position shows where a parser stopped."""

    def read(self, size: int | None = -1) -> bytes:
        start = self.tell()
        ahead = super().read(size)
        tag = ahead[: ahead.find(b">") + 1] or ahead
        self.seek(start + len(tag))
        return tag


def _failing_element(plain: bytes, base: str) -> int:
    """The place, in document order, of the last element that Oxigraph opens before it fails."""
    source = _TagByTag(plain)
    with suppress(SyntaxError):
        for _ in ox.parse(source, ox.RdfFormat.RDF_XML, base_iri=base):
            pass
    return plain.count(b"<", 0, source.tell()) - plain.count(b"</", 0, source.tell()) - 1
