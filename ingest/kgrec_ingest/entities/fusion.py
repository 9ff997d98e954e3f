"""Finds the IRIs that stand for one thing. A wrong merge is worse than a missed one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import polars as pl

from kgrec_ingest.entities import lexicon
from kgrec_ingest.entities.forms import legal_form, proper_names, split_qualifier, without_legal_form
from kgrec_ingest.entities.vocabulary import CONCEPT, NAME, TOPIC_TYPES, Merge, Vocabulary, source
from kgrec_ingest.entities.words import fold, is_acronym, name_key, split
from kgrec_ontology import iris
from kgrec_ontology.iris import OWL, SKOS

__all__ = ["Merge", "find_merges", "lists_topics"]

_STATED = {OWL + "sameAs": "owl:sameAs", SKOS + "exactMatch": "skos:exactMatch"}
_MINTED = (iris.NODE, iris.VALUE, NAME, CONCEPT)  # in the order in which they are kept
_UNTELLING_TYPES = TOPIC_TYPES | {iris.THING, OWL + "Thing", OWL + "NamedIndividual", iris.RDFS + "Resource"}
_KINDS = {
    "person": {"person", "human"},
    "organisation": {"organisation", "organization", "company", "corporation"},
    "place": {"place", "location", "city", "country"},
}
_TOPIC_COLUMNS = {"tag", "keyword", "subject", "topic", "theme", "category", "genre", "about"}
_SYMBOLS = re.compile(r"[<>≤≥+%$€£]|(?<!\w)-(?=\d)|(?<=\d)\W(?=\d)|\d+")
_MOST_NAMESAKES = 40  # a name that more entities share is ambiguous without looking


@dataclass
class _Cluster:
    """IRIs that are one thing, and what that rules out."""

    members: list[str]
    kept: tuple[int, bool, int, str]  # the least of its members' ranks, which ends with the IRI
    types: set[str]
    different: set[str]
    vocabularies: set[str]
    columns: set[str]
    legal_forms: set[str]

    @property
    def is_item(self) -> bool:
        return self.kept[0] == 0


class _Bearer(NamedTuple):
    """An entity, and its name that others share."""

    iri: str
    name: str
    is_label: bool
    qualified: bool  # "Mercury (planet)" makes "Mercury" ambiguous, but is not called that


def find_merges(vocabulary: Vocabulary, triples: pl.DataFrame) -> list[Merge]:
    """One merge for each IRI that gives way to another: stated matches first, then shared names."""
    fusion = _Fusion(vocabulary, triples)
    for predicate, reason in _STATED.items():
        for a, b in _pairs(triples, predicate):
            if predicate == OWL + "sameAs" or source(a) == source(b) or not fusion.share_a_vocabulary(a, b):
                fusion.join(a, b, reason)
    for bearers in _namesakes(vocabulary):
        fusion.join_namesakes(bearers)
    return fusion.merges()


def _pairs(triples: pl.DataFrame, predicate: str) -> list[tuple[str, str]]:
    pairs = triples.filter(predicate=predicate, datatype="").select("subject", "object")
    return sorted(set(pairs.filter(~pl.any_horizontal(pl.all().str.starts_with("_:"))).rows()))


def _namesakes(vocabulary: Vocabulary) -> Iterator[list[_Bearer]]:
    """The groups of entities that share a name; those that share a label come first."""
    groups: defaultdict[tuple[str, ...], dict[str, _Bearer]] = defaultdict(dict)
    for entity in vocabulary.entities.values():
        for name in entity.names:
            bare, qualifier = split_qualifier(name)
            for form in dict.fromkeys([name, bare]):
                letters = "".join(name_key(without_legal_form(form)))
                if len(letters) > 2 or not letters.isascii():  # shorter names are codes
                    qualified = form != name and not is_acronym(qualifier)
                    bearer = _Bearer(entity.iri, form, name == entity.label, qualified)
                    groups[letters, *_SYMBOLS.findall(form)].setdefault(entity.iri, bearer)
    shared = (sorted(group.values()) for group in groups.values() if 1 < len(group) <= _MOST_NAMESAKES)
    yield from sorted(shared, key=lambda group: (sum(not bearer.is_label for bearer in group), group))


@cache
def _column(namespace: str) -> str:
    """One name for related columns: "Author" and "authors"; "tags" and "keywords"."""
    column = " ".join(name_key(iris.local_name(namespace.removesuffix(":"))))
    return "topic" if column in _TOPIC_COLUMNS else column


def lists_topics(property: str) -> bool:
    """Whether a property or a column says what a thing is about, as "tags" and dcterms:subject do."""
    return _column(property) == "topic"


class _Fusion:
    def __init__(self, vocabulary: Vocabulary, triples: pl.DataFrame) -> None:
        self._vocabulary = vocabulary
        self._proper = proper_names(vocabulary)
        self._items = set(triples.filter(predicate=iris.TYPE, object=iris.ITEM)["subject"])
        # Of a tag's spellings, the usual one is kept.
        self._uses = dict(triples.filter(datatype="").group_by("object").len().rows())
        self._disjoint = set(_pairs(triples, OWL + "disjointWith"))
        self._different = defaultdict(set)
        for a, b in _pairs(triples, OWL + "differentFrom"):
            self._different[a].add(b)
            self._different[b].add(a)
        self._clusters: dict[str, _Cluster] = {}
        self._reasons: list[tuple[str, str]] = []

    def join(self, a: str, b: str, reason: str) -> None:
        """Unite two clusters, unless they are two items, cannot be of one class, or were told apart."""
        small, large = sorted((self._cluster(a), self._cluster(b)), key=lambda cluster: len(cluster.members))
        if small is large or (small.is_item and large.is_item) or self._are_disjoint(small, large):
            return
        if any(self._clusters.get(other) is large for other in small.different):
            return
        self._reasons.append((max(small.kept, large.kept)[-1], reason))
        large.members += small.members
        large.kept = min(large.kept, small.kept)
        large.types |= small.types
        large.different |= small.different
        large.vocabularies |= small.vocabularies
        large.columns |= small.columns
        large.legal_forms |= small.legal_forms
        self._clusters.update(dict.fromkeys(small.members, large))

    def share_a_vocabulary(self, a: str, b: str) -> bool:
        """Whether joining them would unite two entities that one imported vocabulary lists apart."""
        return not self._cluster(a).vocabularies.isdisjoint(self._cluster(b).vocabularies)

    def join_namesakes(self, bearers: list[_Bearer]) -> None:
        """Two are one if they could be, and no third could be one of them but not the other."""
        bearers = sorted(bearers, key=lambda bearer: self._cluster(bearer.iri).kept)
        could_be = {bearer: {bearer} for bearer in bearers}
        for a, b in combinations(bearers, 2):
            if self._could_be_one(a, b):
                could_be[a].add(b)
                could_be[b].add(a)
        for a, b in combinations(bearers, 2):
            sure = could_be[a] == could_be[b] and (a.is_label or b.is_label) and not (a.qualified or b.qualified)
            if sure and self._could_be_one(a, b):  # an earlier pair may have changed that
                self.join(a.iri, b.iri, f'same name: "{a.name}" and "{b.name}"')

    def merges(self) -> list[Merge]:
        merges = [Merge(self._clusters[iri].kept[-1], iri, reason) for iri, reason in self._reasons]
        return sorted(merges, key=lambda merge: (merge.kept, merge.merged))

    def _cluster(self, iri: str) -> _Cluster:
        if iri not in self._clusters:
            entity = self._vocabulary.entities.get(iri)
            minted = next((rank for rank, prefix in enumerate(_MINTED, 2) if iri.startswith(prefix)), 0)
            # An IRI that has no label here cannot be shown, so it never stands for one that has.
            rank = 0 if iri in self._items else (minted or 1) if entity else 2 + len(_MINTED)
            ending = legal_form(entity.label) if entity else ""
            merit = len(entity.label) if entity and iri.startswith(NAME) else self._uses.get(iri, 0)  # the fuller name
            self._clusters[iri] = _Cluster(
                members=[iri],
                kept=(rank, not ending, -merit if minted else 0, iri),
                types=set(entity.types if entity else ()) - _UNTELLING_TYPES,
                different=set(self._different.get(iri, ())),
                vocabularies={source(iri)} if entity and not minted else set(),
                columns={_column(source(iri))} if iri.startswith(iris.VALUE) else set(),
                legal_forms={ending} - {""},
            )
        return self._clusters[iri]

    def _could_be_one(self, a: _Bearer, b: _Bearer) -> bool:
        first, second = self._cluster(a.iri), self._cluster(b.iri)
        if first is second:
            return True
        if first.is_item or second.is_item or self.share_a_vocabulary(a.iri, b.iri):
            return False
        if b.iri in self._vocabulary.neighbours.get(a.iri, ()):  # a city that is in its namesake county
            return False
        for own, other in ((first.columns, second.columns), (first.legal_forms, second.legal_forms)):
            if own and other and own.isdisjoint(other):
                return False
        return self._types_agree(first, second) and self._spellings_agree(a, b) and self._spellings_agree(b, a)

    def _spellings_agree(self, name: _Bearer, other: _Bearer) -> bool:
        """ "Roberts" is not "Robert", "CAT" is no cat, and the topic "apple" is not the name "Apple"."""
        words, others = (split(without_legal_form(bearer.name)) for bearer in (name, other))
        if name.iri in self._proper and other.iri in self._proper:
            return "".join(map(fold, words)) == "".join(map(fold, others))
        if not all(word.islower() and lexicon.is_ordinary(word) for word in others):
            return True
        if is_acronym(name.name) and len(name.name) <= 3:
            return False
        return name.iri not in self._proper or not self._cluster(name.iri).types or other.iri.startswith(_MINTED[:2])

    def _types_agree(self, a: _Cluster, b: _Cluster) -> bool:
        """One has no class, or has a class of the other's, or a found name's rough kind is the other's."""
        if not a.types or not b.types:
            return True
        if self._are_disjoint(a, b):
            return False
        for own, other in ((a, b), (b, a)):
            if _class_names(own.types) & _class_names(self._vocabulary.classes(other.types)):
                return True
            if own.kept[-1].startswith(NAME) and self._kinds(own) & self._kinds(other):
                return True
        return False

    def _are_disjoint(self, a: _Cluster, b: _Cluster) -> bool:
        if not a.types or not b.types:
            return False
        kinds, other_kinds = self._kinds(a), self._kinds(b)
        if kinds and other_kinds and kinds.isdisjoint(other_kinds):
            return True
        own, other = self._vocabulary.classes(a.types), self._vocabulary.classes(b.types)
        return any((x, y) in self._disjoint or (y, x) in self._disjoint for x in own for y in other)

    def _kinds(self, cluster: _Cluster) -> set[str]:
        names = _class_names(self._vocabulary.classes(cluster.types))
        return {kind for kind, words in _KINDS.items() if words & names}


def _class_names(classes: set[str]) -> set[str]:
    """Two ontologies' "Company" classes are taken to be one."""
    return {iris.local_name(iri).lower().replace("ization", "isation") for iri in classes}
