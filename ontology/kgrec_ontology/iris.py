"""The IRIs that kgrec relies on, and those that it mints. Minting is deterministic."""

import re
from unicodedata import normalize
from urllib.parse import quote, unquote

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
SKOS = "http://www.w3.org/2004/02/skos/core#"
DCTERMS = "http://purl.org/dc/terms/"
SCHEMA = "https://schema.org/"

CORE = "urn:kgrec:core:"
NODE = "urn:kgrec:id:"
VALUE = "urn:kgrec:value:"
PROPERTY = "urn:kgrec:property:"

TYPE = RDF + "type"
LABEL = RDFS + "label"
STRING = XSD + "string"
TITLE = DCTERMS + "title"
ITEM = CORE + "Item"
TOPIC = CORE + "Topic"
PERSON = SCHEMA + "Person"
ORGANISATION = SCHEMA + "Organization"
PLACE = SCHEMA + "Place"
THING = SCHEMA + "Thing"


def node_iri(id: str) -> str:
    """An item, or a node of a head/relation/tail table: one id is one node, whichever came first."""
    return NODE + quote(id, safe="")


def node_id(iri: str) -> str | None:
    """The id that `node_iri` was given, or None for any other IRI."""
    return unquote(iri[len(NODE) :]) if iri.startswith(NODE) else None


def value_iri(column: str, value: str) -> str:
    """The entity behind a value in a catalogue's column. Case and spacing make no difference."""
    return f"{VALUE}{quote(column, safe='')}:{quote(' '.join(normalize('NFC', value.casefold()).split()), safe='')}"


def property_iri(name: str) -> str:
    """The property behind a catalogue's column or a table's relation."""
    return PROPERTY + quote(name, safe="")


def local_name(iri: str) -> str:
    """The last part of an IRI: the name of a thing that has no label."""
    return unquote(re.split(r"[#/:]", iri.rstrip("#/"))[-1])
