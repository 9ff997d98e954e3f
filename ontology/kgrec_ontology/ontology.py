"""The classes, relations and attribute weights that a graph's triples declare."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import polars as pl

from kgrec_ontology import iris
from kgrec_ontology.iris import CORE, OWL, RDF, RDFS, SKOS, XSD
from kgrec_ontology.triples import COLUMNS, CORE_FILE, IS_NODE, bundled

SH = "http://www.w3.org/ns/shacl#"
TRIGGER = CORE + "trigger"
WEIGHT = CORE + "weight"
SUBCLASS = RDFS + "subClassOf"
EQUIVALENT = OWL + "equivalentClass"

_SUBPROPERTY = RDFS + "subPropertyOf"
_UNION, _FIRST, _REST = OWL + "unionOf", RDF + "first", RDF + "rest"
_SCHEMA_ORG = (iris.SCHEMA, "http://schema.org/")
_DOMAINS = (RDFS + "domain", *(schema + "domainIncludes" for schema in _SCHEMA_ORG))
_RANGES = (RDFS + "range", *(schema + "rangeIncludes" for schema in _SCHEMA_ORG))
_LABELS = [SKOS + "prefLabel", iris.LABEL, SKOS + "altLabel"]  # best first

_CLASS_TYPES = [OWL + "Class", RDFS + "Class"]
_DATA_PROPERTY = OWL + "DatatypeProperty"
_PROPERTY_TYPES = [RDF + "Property", _DATA_PROPERTY] + [
    f"{OWL}{kind}Property"
    for kind in ("Object", "Functional", "InverseFunctional", "Symmetric", "Asymmetric", "Transitive")
]
_ANYTHING = frozenset({iris.THING, "http://schema.org/Thing", OWL + "Thing", RDFS + "Resource"})
_LANGUAGES = (RDF, RDFS, OWL, XSD, SH)  # their terms are not about any domain
# The names that RDF, schema.org and informal ontologies give to kinds of value.
_VALUE_KINDS = frozenset(
    {"literal", "plainliteral", "langstring", "string", "text", "boolean"}
    | {"number", "integer", "float", "date", "datetime", "time", "year"}
)


class OntologyError(ValueError):
    """The triples declare something that kgrec cannot use."""


@dataclass(frozen=True)
class OntologyClass:
    """A class, its names (best first) and its direct superclasses. Equivalents are each other's parents."""

    iri: str
    labels: tuple[str, ...]
    parents: tuple[str, ...]


@dataclass(frozen=True)
class Relation:
    """A property that text can state. Any one class of `domain` or `range` will do; none means anything."""

    iri: str
    labels: tuple[str, ...]
    triggers: tuple[str, ...]
    domain: tuple[str, ...]
    range: tuple[str, ...]
    literal: bool  # its object is a value, such as a number or a date


@dataclass(frozen=True)
class Ontology:
    """The core ontology with a workspace's own. `relations` leaves out the core's bookkeeping properties."""

    classes: dict[str, OntologyClass]
    relations: dict[str, Relation]
    weights: dict[str, float]
    _ancestors: dict[str, frozenset[str]] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_triples(cls, triples: pl.DataFrame) -> "Ontology":
        """Read the declarations among any triples. Raises `OntologyError` for a bad weight."""
        declared = _Declarations(pl.concat([bundled(CORE_FILE), triples.select(COLUMNS)]))
        return cls(declared.classes(), declared.relations(), _weights(triples))

    def ancestors(self, class_iri: str) -> frozenset[str]:
        """The class and every class above it."""
        if class_iri not in self._ancestors:
            self._ancestors[class_iri] = _reachable(
                class_iri, lambda iri: self.classes[iri].parents if iri in self.classes else ()
            )
        return self._ancestors[class_iri]

    def fits(self, types: Iterable[str], allowed: Collection[str]) -> bool:
        """Whether an instance of `types` may stand where a domain or range asks for one of `allowed`."""
        if not allowed or not _ANYTHING.isdisjoint(allowed):
            return True
        return any(not self.ancestors(iri).isdisjoint(allowed) for iri in types)


class _Declarations:
    """The few triples that are about classes and properties, picked out by polars and indexed."""

    def __init__(self, triples: pl.DataFrame) -> None:
        predicate, target = pl.col("predicate"), pl.col("object")
        types = triples.filter(predicate == iris.TYPE, IS_NODE)
        links = [SUBCLASS, _SUBPROPERTY, EQUIVALENT, _UNION, _FIRST, _REST, *_DOMAINS, *_RANGES]
        kinds = [*_CLASS_TYPES, *_PROPERTY_TYPES, OWL + "AnnotationProperty", RDFS + "Datatype"]
        rows = pl.concat(
            [
                triples.filter(pl.when(IS_NODE).then(predicate.is_in(links)).otherwise(predicate == TRIGGER)),
                types.filter(target.is_in(kinds)),
            ]
        )
        self._index: dict[str, dict[str, set[str]]] = defaultdict(dict)
        for subject, name, value in rows.select(COLUMNS[:3]).iter_rows():
            self._index[name].setdefault(subject, set()).add(value)
        self._used_types = set(types["object"].unique())
        self._label_rows = triples.filter(predicate.is_in(_LABELS), ~IS_NODE)

    def classes(self) -> dict[str, OntologyClass]:
        found = self._typed(*_CLASS_TYPES) | self._used_types
        for child, above in self._index[SUBCLASS].items():
            found |= {child, *above}
        for iri in self._properties():
            found.update(self._ends(iri, _DOMAINS), self._ends(iri, _RANGES))
        found = {iri for iri in found if _is_domain_term(iri) and not self._is_value_kind(iri)}
        parents = {iri: self._objects(iri, SUBCLASS, EQUIVALENT) & found for iri in found}
        for iri in found:
            for twin in self._objects(iri, EQUIVALENT) & found:
                parents[twin].add(iri)
        labels = self._labels(found)
        return {iri: OntologyClass(iri, labels[iri], tuple(sorted(parents[iri]))) for iri in sorted(found)}

    def relations(self) -> dict[str, Relation]:
        relations = {}
        for iri, labels in sorted(self._labels(self._properties()).items()):
            targets = self._ends(iri, _RANGES)
            literal = _DATA_PROPERTY in self._objects(iri, iris.TYPE) or (
                bool(targets) and all(map(self._is_value_kind, targets))
            )
            triggers = tuple(sorted({phrase.strip() for phrase in self._objects(iri, TRIGGER)} - {""}))
            relations[iri] = Relation(iri, labels, triggers, self._ends(iri, _DOMAINS), targets, literal)
        return relations

    def _objects(self, subject: str, *predicates: str) -> set[str]:
        return {value for name in predicates for value in self._index[name].get(subject, ())}

    def _typed(self, *kinds: str) -> set[str]:
        return {iri for iri, types in self._index[iris.TYPE].items() if not types.isdisjoint(kinds)}

    def _properties(self) -> set[str]:
        found = self._typed(*_PROPERTY_TYPES).union(*(self._index[name] for name in _DOMAINS + _RANGES))
        found = (found - self._typed(OWL + "AnnotationProperty")).union(self._index[TRIGGER])
        return {iri for iri in found if _is_domain_term(iri) and not iri.startswith(CORE)}

    def _ends(self, iri: str, predicates: tuple[str, ...]) -> tuple[str, ...]:
        """A property's domain or range, or else its nearest super-properties', with unions spelt out."""
        sources = _reachable(
            iri, lambda name: () if self._objects(name, *predicates) else self._objects(name, _SUBPROPERTY)
        )
        members = {
            member
            for source in sources
            for end in self._objects(source, *predicates)
            for member in _reachable(end, lambda node: self._objects(node, _UNION, _FIRST, _REST))
        }
        return tuple(sorted(end for end in members if not end.startswith("_:") and end != RDF + "nil"))

    def _is_value_kind(self, iri: str) -> bool:
        types = self._objects(iri, iris.TYPE)
        if iri.startswith(XSD) or RDFS + "Datatype" in types:
            return True
        is_class = iri in self._used_types or not types.isdisjoint(_CLASS_TYPES)
        return (iri.startswith(_SCHEMA_ORG) or not is_class) and iris.local_name(iri).lower() in _VALUE_KINDS

    def _labels(self, terms: set[str]) -> dict[str, tuple[str, ...]]:
        """Each term's names: preferred before alternative, and English or untagged before the rest."""
        rows = (
            self._label_rows.filter(pl.col("subject").is_in(list(terms)))
            .with_columns(pl.col("object").str.strip_chars())
            .filter(pl.col("object") != "")
            .sort(
                pl.col("predicate") == _LABELS[-1],
                ~pl.col("datatype").str.contains(r"^@en\b|^[^@]"),
                pl.col("predicate") != _LABELS[0],
                "object",
            )
        )
        given = dict(rows.group_by("subject").agg(pl.col("object").unique(maintain_order=True)).iter_rows())
        return {iri: tuple(given.get(iri) or [name_from_iri(iri)]) for iri in terms}


def name_from_iri(iri: str) -> str:
    """Words from a local name: `hasISBNCode` and `has_isbn_code` give "has isbn code"."""
    spaced = re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[_-]", " ", iris.local_name(iri))
    return " ".join(spaced.lower().split())


def _is_domain_term(iri: str) -> bool:
    return not iri.startswith(("_:", *_LANGUAGES))


def _reachable(start: str, neighbours: Callable[[str], Iterable[str]]) -> frozenset[str]:
    seen, waiting = {start}, [start]
    while waiting:
        new = set(neighbours(waiting.pop())) - seen
        seen |= new
        waiting += new
    return frozenset(seen)


def _weights(triples: pl.DataFrame) -> dict[str, float]:
    defaults = {name: min(values) for name, values in _stated_weights(bundled(CORE_FILE)).items()}
    weights = dict(defaults)
    for name, values in _stated_weights(triples).items():
        if name not in defaults:
            raise OntologyError(f"{name} cannot have a weight: use core:{', core:'.join(defaults)}")
        # The graph may hold a copy of the core, whose value is no rival to the user's.
        own = sorted(values - {defaults[name]})
        if len(own) > 1:
            raise OntologyError(f"core:{name} is given the weights {own[0]} and {own[1]}: keep one")
        weights[name] = own[0] if own else defaults[name]
    return weights


def _stated_weights(triples: pl.DataFrame) -> dict[str, set[float]]:
    stated = defaultdict(set)
    rows = triples.filter(pl.col("predicate") == WEIGHT).select(
        "subject", "object", number=pl.col("object").cast(pl.Float64, strict=False).fill_null(math.nan)
    )
    for subject, text, number in rows.iter_rows():
        if not 0 < number <= 1:
            raise OntologyError(f"the weight of {subject} is {text}: it must be above 0 and at most 1")
        stated[subject.removeprefix(CORE)].add(number)
    return stated
