"""The graph as annotation and training see it: merged entities are one node, and items are told apart."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from kgrec.data.profiles import BROADER, MENTIONS
from kgrec.errors import InputError
from kgrec.jobs import sources
from kgrec.jobs.nodes import id_of
from kgrec.stores.frames import STATEMENTS, among
from kgrec.text.tfidf import Contributions
from kgrec_ingest.entities.vocabulary import Entity, Merge, Vocabulary
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyError

SAME_AS = iris.OWL + "sameAs"
DIFFERENT = iris.OWL + "differentFrom"
NARROWER = iris.SKOS + "narrower"
SUBCLASS = iris.RDFS + "subClassOf"
PREFERRED, ALTERNATIVE = iris.SKOS + "prefLabel", iris.SKOS + "altLabel"
FILED_UNDER = iris.CORE + "topic"
AUDIENCE = iris.CORE + "audience"
NOT_ABOUT = iris.CORE + "notAbout"
REFUSED = iris.CORE + "refusedFact"
# These say how the graph is kept, and nothing about what an item or an entity is.
BOOKKEEPING = [iris.TYPE, SAME_AS, DIFFERENT, iris.OWL + "disjointWith", MENTIONS, NOT_ABOUT] + [
    iris.SKOS + name for name in ("inScheme", "topConceptOf", "hasTopConcept", "exactMatch")
]

IS_DERIVED = pl.col("source").str.starts_with(sources.DERIVED)
IS_FROM_TEXT = pl.col("source").str.starts_with(sources.TEXT)
IS_EDGE = (pl.col("datatype") == "") & ~pl.col("predicate").is_in(BOOKKEEPING)
IS_FACT = IS_FROM_TEXT & pl.col("sentence").is_not_null() & (pl.col("predicate") != REFUSED)
_DESCRIBES = pl.col("predicate").is_in([PREFERRED, ALTERNATIVE, iris.TYPE]) & pl.col("sentence").is_null()


def read_ontology(triples: pl.DataFrame, file: str | None = None) -> Ontology:
    try:
        return Ontology.from_triples(triples)
    except OntologyError as error:
        raise InputError(str(error), file) from error


def statement_frame(rows: Iterable[tuple[Any, ...]]) -> pl.DataFrame:
    """From rows of source, subject, predicate, object, datatype, and if they are extracted, sentence and confidence."""
    full = [(*row[1:5], "", row[0], *(row[5:] or (None, None))) for row in rows]
    return pl.DataFrame(full, STATEMENTS, orient="row")


def description(source: str, entity: Entity) -> list[tuple[str, ...]]:
    """The rows for `statement_frame` that state an entity."""
    names = [(PREFERRED, entity.label), *((ALTERNATIVE, alias) for alias in entity.aliases)]
    rows: list[tuple[str, ...]] = [(source, entity.iri, predicate, name, iris.STRING) for predicate, name in names]
    return rows + [(source, entity.iri, iris.TYPE, type, "") for type in entity.types]


@dataclass
class Stated:
    """What the user gave, which stays the same throughout an annotation."""

    statements: pl.DataFrame

    @cached_property
    def ontology(self) -> Ontology:
        return read_ontology(self.statements)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        # Most of a large graph is catalogue rows, which name no entity but repeat the labels of their values.
        predicate = pl.col("predicate")
        is_row = pl.col("source").str.starts_with(sources.COLUMNS)
        labels = self.statements.filter(is_row, predicate=iris.LABEL).unique(["subject", "object"])
        others = self.statements.filter(~is_row | (predicate == iris.TYPE) | predicate.is_first_distinct())
        return Vocabulary.from_triples(pl.concat([others, labels]))

    @cached_property
    def items(self) -> dict[str, str]:
        """Item ids, by IRI."""
        nodes = self.statements.filter(predicate=iris.TYPE, object=iris.ITEM, datatype="")["subject"]
        return {node: id_of(node) for node in nodes}

    def nodes_of(self, items: pl.Series) -> pl.Series:
        return self.item_table.filter(pl.col("item").is_in(items.implode()))["node"]

    def item_id(self, column: str) -> pl.Expr:
        """Null for a node that is no item."""
        return pl.col(column).replace_strict(*self.item_table.get_columns(), default=None, return_dtype=pl.String)

    @cached_property
    def item_table(self) -> pl.DataFrame:
        return pl.DataFrame(
            [list(self.items), list(self.items.values())], {"node": pl.String, "item": pl.String}, orient="col"
        )

    @cached_property
    def restricted(self) -> set[str]:
        """The ids of the items that have an audience."""
        return set(map(id_of, self.statements.filter(predicate=AUDIENCE)["subject"]))


class Knowledge:
    def __init__(self, statements: pl.DataFrame, stated: Stated | None = None) -> None:
        self.statements = statements
        self.stated = stated or Stated(statements.filter(~IS_DERIVED))

    def restated(self, withdrawn: pl.Expr, *added: pl.DataFrame) -> Knowledge:
        """With other derived statements. Nothing is stored."""
        return Knowledge(pl.concat([self.statements.filter(~withdrawn), *added]), self.stated)

    @property
    def ontology(self) -> Ontology:
        return self.stated.ontology

    @cached_property
    def is_private(self) -> pl.Expr:
        """True of what a text with an audience says of entities. That must help nobody's reasons, links or merges."""
        private = among("source", (sources.TEXT + item for item in self.stated.restricted))
        return private & ~pl.col("predicate").is_in([MENTIONS, FILED_UNDER])

    @cached_property
    def merges(self) -> list[Merge]:
        merged = self.statements.filter(source=sources.FUSION)
        return [Merge(*row) for row in merged.select("object", "subject", "sentence").iter_rows()]

    @cached_property
    def kept(self) -> dict[str, str]:
        """For each IRI that was merged away, the one that stands for it."""
        return {merge.merged: merge.kept for merge in self.merges}

    @cached_property
    def unmerged(self) -> Vocabulary:
        return self.stated.vocabulary.extended(self.derived_entities(~self.is_private).values())

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.unmerged.merged(self.merges)

    def derived_entities(self, chosen: pl.Expr) -> dict[str, Entity]:
        """The concepts and names that some of the statements describe."""
        return Vocabulary.from_triples(self.statements.filter(IS_DERIVED, _DESCRIBES, chosen)).entities

    @cached_property
    def blocked(self) -> pl.DataFrame:
        """The links that must not be made: subject, an item's node, and object."""
        blocks = self.stated.statements.filter(predicate=NOT_ABOUT, datatype="")
        return blocks.select("subject", pl.col("object").replace(self.kept))

    def item_ties(self, items: pl.Series) -> pl.DataFrame:
        """Each edge at these items: node, other, relation, outward, item, and `other_item` if that end is one too."""
        ties = self._ties(lambda node, _: node.is_in(self.stated.nodes_of(items).implode()))
        return ties.with_columns(item=self.stated.item_id("node"), other_item=self.stated.item_id("other"))

    @cached_property
    def entity_ties(self) -> pl.DataFrame:
        """Each edge that touches no item, once from either end: node, other, relation, outward."""
        items = self.stated.item_table["node"].implode()
        return self._ties(lambda node, other: ~node.is_in(items) & ~other.is_in(items))

    def tags(self, items: pl.Series) -> pl.DataFrame:
        """The entities that the graph ties these items to: item, entity, relation, as in an annotation."""
        tied = self.item_ties(items).filter(pl.col("other_item").is_null())
        relation = pl.when("outward").then("relation").otherwise("^" + pl.col("relation"))
        tags = tied.sort("item", "other", ~pl.col("outward"), "relation").select(
            "item", entity="other", relation=relation
        )
        return tags.unique(["item", "entity"], keep="first", maintain_order=True)

    def mentions(self, items: pl.Series) -> pl.DataFrame:
        """The entities that these items' texts name, in the same columns."""
        is_theirs = pl.col("subject").is_in(self.stated.nodes_of(items).implode())
        named = self.statements.filter(IS_FROM_TEXT, is_theirs, predicate=MENTIONS)
        return named.select(item=self.stated.item_id("subject"), entity="object", relation="predicate")

    def entity(self, iri: str) -> Entity:
        """An entity or a relation. One that has no label is named by its IRI's last part."""
        if relation := self.ontology.relations.get(iri):
            return Entity(iri, iris.local_name(iri) if iri.startswith(iris.PROPERTY) else relation.labels[0])
        return self.vocabulary.entities.get(iri) or self._private_names.get(iri) or Entity(iri, iris.local_name(iri))

    def entity_terms(self, entity: Entity) -> Contributions:
        attributes = {
            "label": entity.label,
            "aliases": "\n".join(entity.aliases),
            "description": entity.description,
        }
        return Contributions.of(attributes, self.ontology.weights)

    def document_terms(self, documents: pl.DataFrame) -> list[Contributions]:
        tags = self.tags(documents["item"])
        labels = {iri: self.entity(iri).label for iri in tags["entity"].unique()}
        names = pl.col("entity").replace_strict(labels, return_dtype=pl.String)
        tagged = dict(tags.with_columns(names).group_by("item").agg(pl.col("entity").str.join("\n")).iter_rows())
        return [
            Contributions.of({"title": title, "text": text, "tags": tagged.get(item, "")}, self.ontology.weights)
            for item, title, text in documents.iter_rows()
        ]

    @cached_property
    def _private_names(self) -> dict[str, Entity]:
        """Labels only: an IRI is made from its label, so that tells no more than each text that has the name."""
        return self.derived_entities(self.is_private & (pl.col("predicate") != ALTERNATIVE))

    @cached_property
    def _edges(self) -> pl.DataFrame:
        ends = pl.col("subject", "object")
        return (
            self.statements.lazy()
            .filter(IS_EDGE, ~self.is_private, ~pl.any_horizontal(ends.str.starts_with("_:")))
            .select("predicate", ends.replace(self.kept))
            .filter(pl.col("subject") != pl.col("object"))
            .collect()
        )

    def _ties(self, wanted: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> pl.DataFrame:
        """The edges seen from one end, wherever that end and the other are wanted."""
        relation = pl.col("predicate").replace([NARROWER, SUBCLASS], BROADER)
        subject, target, outward = pl.col("subject"), pl.col("object"), pl.col("predicate") != NARROWER
        both = [
            self._edges.filter(wanted(node, other)).select(node=node, other=other, relation=relation, outward=out)
            for node, other, out in ((subject, target, outward), (target, subject, ~outward))
        ]
        return pl.concat(both).join(self.blocked, left_on=["node", "other"], right_on=["subject", "object"], how="anti")
