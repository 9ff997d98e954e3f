"""Items and entities as plain values: how they reach the catalogue, at training and afterwards."""

from typing import NamedTuple

import msgspec

from kgrec_ontology.iris import CORE, SKOS

MENTIONS = CORE + "mentions"
BROADER = SKOS + "broader"


class Tie(NamedTuple):
    """An edge, seen from one of its ends."""

    other: str
    relation: str
    outward: bool
    weight: float = 1.0


class ItemProfile(msgspec.Struct, gc=False):
    id: str
    title: str = ""
    terms: dict[str, float] = {}  # CTF
    annotations: list[Tie] = []  # to entities, weighted by similarity
    links: list[Tie] = []  # to other items
    facets: list[tuple[str, str]] = []  # (column, value), for filters
    audience: list[str] = []
    embedding: bytes = b""  # float32


class EntityProfile(msgspec.Struct, gc=False):
    """An entity, or a relation: both have an IRI and a label."""

    iri: str
    label: str
    aliases: list[str] = []
    terms: dict[str, float] = {}
    links: list[Tie] = []  # to other entities


class Profiles(msgspec.Struct):
    items: list[ItemProfile]
    entities: list[EntityProfile]
