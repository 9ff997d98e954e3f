"""What every extractor returns, and the check of a fact against the ontology."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from kgrec_ingest.entities.vocabulary import Entity
from kgrec_ingest.records import Mention
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, Relation, name_from_iri

Span = tuple[int, int]
Types = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Fact:
    """A statement of a text. `datatype` is "" where the object is an entity, as in `frames.TRIPLES`."""

    subject: str
    predicate: str
    object: str
    datatype: str
    sentence: str
    confidence: float
    spans: tuple[Span, Span] | None = field(default=None, compare=False)  # of subject and object in the text


@dataclass(frozen=True)
class RefusedFact:
    """A statement that breaks its relation's domain or range."""

    fact: Fact
    reason: str


@dataclass
class Extraction:
    """One text's facts. `mentions[i]` is where the extractor itself found `entities[i]`."""

    facts: list[Fact] = field(default_factory=list)
    refused: list[RefusedFact] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)


def by_span(spans: Sequence[Span], mentions: Sequence[Mention]) -> Iterator[tuple[Span, list[Mention]]]:
    """Each stretch of a text, such as a sentence, with the mentions that lie wholly inside it."""
    ordered = sorted(mentions, key=lambda mention: (mention.start, mention.end))
    starts = [mention.start for mention in ordered]
    for start, end in spans:
        begun = ordered[bisect_left(starts, start) : bisect_left(starts, end)]
        yield (start, end), [mention for mention in begun if mention.end <= end]


def may_be(ontology: Ontology, types: Sequence[str], allowed: Sequence[str]) -> bool:
    """Whether the types fit, or are only too broad to tell: an "organisation" may well be a company."""
    if ontology.fits(types, allowed):
        return True
    above = {iris.THING}.union(*map(ontology.ancestors, allowed))
    # A name finder says schema:Person, whatever IRI the ontology gives to its own "person".
    namesakes = {_class_name(ontology, iri) for iri in above}
    return all(
        iri in above or (iri.startswith(iris.SCHEMA) and _class_name(ontology, iri) in namesakes) for iri in types
    )


def breach(ontology: Ontology, relation: Relation, subject: Sequence[str], target: Sequence[str] | None) -> str | None:
    """Why arguments of these types cannot stand in the relation, if so. A value's types are None."""
    for role, types, end, allowed in (
        ("subject", subject, "domain", relation.domain),
        ("object", target, "range", relation.range),
    ):
        if types is not None and not may_be(ontology, types, allowed):
            has = " and ".join(sorted(_class_name(ontology, iri) for iri in types))
            needs = " or ".join(_class_name(ontology, iri) for iri in allowed)
            return f'the {end} of "{relation.labels[0]}" is {needs}, but the {role} is of the class {has}'
    return None


def checked(found: Sequence[tuple[Fact, str | None]]) -> Extraction:
    """Facts sorted by whether they have a breach. One that a sentence states twice is kept once."""
    best: dict[tuple[str, ...], tuple[Fact, str | None]] = {}
    for fact, reason in sorted(found, key=lambda pair: (pair[1] is not None, -pair[0].confidence)):
        best.setdefault((fact.subject, fact.predicate, fact.object, fact.sentence), (fact, reason))
    ordered = sorted(best.values(), key=lambda pair: (pair[0].spans, pair[0].predicate))
    return Extraction(
        [fact for fact, reason in ordered if reason is None],
        [RefusedFact(fact, reason) for fact, reason in ordered if reason is not None],
    )


def _class_name(ontology: Ontology, iri: str) -> str:
    label = ontology.classes[iri].labels[0] if iri in ontology.classes else name_from_iri(iri)
    return label.lower().replace("organization", "organisation")


def label_words(label: str) -> str:
    """A label as plain words, even where the ontology writes it as `numberOfPages`."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", label).lower().split())
