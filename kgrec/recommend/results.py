"""What a query returns."""

from typing import NamedTuple

import msgspec


class Step(NamedTuple):
    """An edge of the graph or the log. Users and items are given by id, entities and relations by IRI."""

    source: str
    relation: str
    target: str


class Hit(msgspec.Struct):
    """An answer to `similar` or `search`."""

    item: str
    rank: int
    score: float
    title: str


class Recommendation(msgspec.Struct):
    user: str
    item: str
    rank: int
    score: float
    title: str
    model: str
    fallback: bool  # the model had nothing more to offer, and this fills the list
    reasons: list[str] = []  # what caused the score, the main cause first
    evidence: list[str] = []  # true and relevant, but not what caused it
    paths: list[list[Step]] = []  # the edges behind each reason, and then behind each piece of evidence
