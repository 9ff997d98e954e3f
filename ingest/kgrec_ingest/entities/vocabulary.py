"""The things in a graph that a text can name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from kgrec_ontology import iris
from kgrec_ontology.iris import CORE, DCTERMS, OWL, RDF, RDFS, SKOS

CONCEPT = "urn:kgrec:concept:"  # mined from the texts
NAME = "urn:kgrec:name:"  # found in a text

_SCHEMA = ("https://schema.org/", "http://schema.org/")
_OBO = "http://www.geneontology.org/formats/oboInOwl#"
_SHACL = "http://www.w3.org/ns/shacl#"

# Best first. Broad, narrow and related OBO synonyms name other things, and are left out.
_NAMES = [
    SKOS + "prefLabel",
    iris.LABEL,
    *(schema + "name" for schema in _SCHEMA),
    "http://xmlns.com/foaf/0.1/name",
    iris.TITLE,
    SKOS + "altLabel",
    *(schema + name for schema in _SCHEMA for name in ("alternateName", "legalName")),
    _OBO + "hasExactSynonym",
    _OBO + "hasSynonym",
    SKOS + "hiddenLabel",
]
_DESCRIPTIONS = [
    SKOS + "definition",
    _OBO + "hasDefinition",
    "http://purl.obolibrary.org/obo/IAO_0000115",
    DCTERMS + "description",
    *(schema + "description" for schema in _SCHEMA),
    RDFS + "comment",
    SKOS + "scopeNote",
]
_CLASSES = [OWL + "Class", RDFS + "Class"]
_NOT_ENTITIES = [
    *(CORE + name for name in ("Item", "User", "Group", "Annotation")),
    *(OWL + name for name in ("Ontology", "DeprecatedClass", "Restriction")),
    *(SKOS + name for name in ("ConceptScheme", "Collection", "OrderedCollection")),
    *(_SHACL + name for name in ("NodeShape", "PropertyShape")),
    RDFS + "Datatype",
]
_OF_PROPERTIES = [RDFS + "domain", RDFS + "range", RDFS + "subPropertyOf", CORE + "trigger"]
_PROPERTY_TYPE = r"^http://www\.w3\.org/.*#\w*Property$"
_NAMESPACE = r"^(urn:kgrec:value:[^:]*:|.*[#/:])"
_CODE = re.compile(r"[a-z/]\S*\d\S*|\S*\d{3}\S*|[\W\d]*")
TOPIC_TYPES = frozenset([iris.TOPIC, SKOS + "Concept", *_CLASSES])


@dataclass(frozen=True)
class Entity:
    iri: str
    label: str
    aliases: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    description: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        return (self.label, *self.aliases)


@dataclass(frozen=True)
class Merge:
    """`merged` is another IRI for `kept`."""

    kept: str
    merged: str
    reason: str


@dataclass(frozen=True)
class Vocabulary:
    """Entities by IRI, the nodes other than items that each has an edge with, and each class's parents."""

    entities: dict[str, Entity] = field(default_factory=dict)
    neighbours: dict[str, frozenset[str]] = field(default_factory=dict)
    superclasses: dict[str, frozenset[str]] = field(default_factory=dict)

    @classmethod
    def from_triples(cls, triples: pl.DataFrame) -> "Vocabulary":
        edges = triples.filter(pl.col("datatype") == "").select("subject", "predicate", "object")
        typed = edges.filter(predicate=iris.TYPE)
        links = edges.filter(~pl.col("predicate").is_in([iris.TYPE, OWL + "differentFrom"]))
        subclasses = links.filter(pl.col("predicate") == RDFS + "subClassOf")
        superclasses = _sets(subclasses.filter(~pl.col("object").str.starts_with("_:")))
        hidden = _not_entities(triples, typed) | _structural_classes(typed, links, superclasses)
        links = links.filter(~pl.col("subject").is_in(hidden), ~pl.col("object").is_in(hidden))

        names, descriptions = _literals(triples, _NAMES), _literals(triples, _DESCRIPTIONS)
        types = _sets(typed)
        nodes = pl.concat([edges["subject"], edges["object"]]).unique()
        unlabelled = {*nodes.filter(nodes.str.starts_with(iris.NODE)), *types} - names.keys() - hidden
        names |= {iri: [name] for iri in unlabelled if (name := _name_from_iri(iri))}
        entities = {
            iri: Entity(
                iri,
                names[iri][0],
                tuple(names[iri][1:]),
                tuple(sorted(types.get(iri, ()))),
                descriptions.get(iri, [""])[0],
            )
            for iri in sorted(names.keys() - hidden)
            if not iri.startswith(("_:", CORE, iris.PROPERTY))
        }
        both_ways = pl.concat([links, links.select(subject="object", predicate="predicate", object="subject")])
        return cls(entities, _sets(both_ways.filter(pl.col("subject").is_in(list(entities)))), superclasses)

    def extended(self, entities: Iterable[Entity]) -> "Vocabulary":
        """With more entities. One that is here already stays as it is."""
        added = {entity.iri: entity for entity in entities}
        return Vocabulary(added | self.entities, self.neighbours, self.superclasses)

    def merged(self, merges: Iterable[Merge]) -> "Vocabulary":
        """With one entity for each cluster. What was merged into an item is that item, and leaves."""
        kept = {merge.merged: merge.kept for merge in merges}
        entities = {iri: entity for iri, entity in self.entities.items() if iri not in kept}
        parts = defaultdict(list)
        for iri in sorted(kept.keys() & self.entities.keys()):
            parts[kept[iri]].append(self.entities[iri])
        for iri in parts.keys() & entities.keys():
            entities[iri] = _united([entities[iri], *parts[iri]])
        neighbours: defaultdict[str, set[str]] = defaultdict(set)
        for iri, others in self.neighbours.items():
            neighbours[kept.get(iri, iri)].update(kept.get(other, other) for other in others)
        united = {iri: frozenset(others - {iri}) for iri, others in neighbours.items() if iri in entities}
        return Vocabulary(entities, united, self.superclasses)

    def classes(self, types: Iterable[str]) -> set[str]:
        """The types with all their superclasses."""
        return _ancestors(types, self.superclasses)


def source(iri: str) -> str:
    """The namespace of an IRI: a catalogue's column, the tables' nodes, or one imported vocabulary."""
    match = re.match(_NAMESPACE, iri.rstrip("/"))
    return match[1] if match else ""


def _united(entities: list[Entity]) -> Entity:
    label, *aliases = dict.fromkeys(name for entity in entities for name in entity.names)
    types = sorted({type_ for entity in entities for type_ in entity.types})
    descriptions = dict.fromkeys(entity.description for entity in entities if entity.description)
    return Entity(entities[0].iri, label, tuple(aliases), tuple(types), " ".join(descriptions))


def _sets(edges: pl.DataFrame) -> dict[str, frozenset[str]]:
    return {subject: frozenset(objects) for subject, objects in edges.group_by("subject").agg("object").rows()}


def _literals(triples: pl.DataFrame, predicates: list[str]) -> dict[str, list[str]]:
    """Each subject's values, best first: by predicate, then English or no language, then alphabetically."""
    language = pl.col("datatype")
    values = (
        triples.filter(pl.col("predicate").is_in(predicates), language != "")
        .with_columns(pl.col("object").str.replace_all(r"\s+", " ").str.strip_chars())
        .filter(pl.col("object") != "")
        .sort(
            pl.col("predicate").cast(pl.Enum(predicates)),
            language.str.starts_with("@") & ~language.str.contains("(?i)^@en(-|$)"),
            "object",
        )
        .unique(["subject", "object"], keep="first", maintain_order=True)
    )
    return dict(values.group_by("subject").agg("object").rows())


def _not_entities(triples: pl.DataFrame, typed: pl.DataFrame) -> set[str]:
    type_ = pl.col("object")
    by_type = typed.filter(type_.is_in(_NOT_ENTITIES) | type_.str.contains(_PROPERTY_TYPE))
    deprecated = triples.filter(pl.col("predicate") == OWL + "deprecated", type_.is_in(["true", "1"]))
    properties = triples.filter(pl.col("predicate").is_in(_OF_PROPERTIES))["subject"]
    return {*by_type["subject"], *properties, *deprecated["subject"], *triples["predicate"].unique(), RDF + "nil"}


def _structural_classes(
    typed: pl.DataFrame, links: pl.DataFrame, superclasses: Mapping[str, frozenset[str]]
) -> set[str]:
    """The classes that sort entities ("Company"), as opposed to those that are topics ("Genomics")."""
    constraints = links.filter(pl.col("predicate").is_in([RDFS + "domain", RDFS + "range"]))
    structural = _ancestors({*typed["object"].unique(), *constraints["object"]}, superclasses)
    by_source = defaultdict(set)
    for iri in {*typed.filter(pl.col("object").is_in(_CLASSES))["subject"], *superclasses}:
        by_source[source(iri)].add(iri)
    for classes in by_source.values():
        if 4 * len(classes & structural) >= len(classes):  # a schema, some of whose classes are still empty
            structural |= classes
    return structural


def _ancestors(classes: Iterable[str], superclasses: Mapping[str, frozenset[str]]) -> set[str]:
    found = frontier = set(classes)
    while frontier:
        frontier = {parent for iri in frontier for parent in superclasses.get(iri, ())} - found
        found = found | frontier
    return found


def _name_from_iri(iri: str) -> str:
    """The name of a thing with no label; empty where its id is a code such as e3961."""
    name = iris.node_id(iri) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", iris.local_name(iri))
    return "" if _CODE.fullmatch(name) else " ".join(name.replace("_", " ").split())
