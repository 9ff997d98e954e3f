"""The graph as annotation and training see it: merged entities are one node, and items are told apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from kgrec.data.profiles import BROADER
from kgrec.errors import InputError
from kgrec.jobs import sources
from kgrec.text.tfidf import Contributions
from kgrec_ingest.entities.vocabulary import Entity, Merge, Vocabulary
from kgrec_ontology import iris
from kgrec_ontology.ontology import Ontology, OntologyError

SAME_AS = iris.OWL + "sameAs"
NARROWER = iris.SKOS + "narrower"
SUBCLASS = iris.RDFS + "subClassOf"
# These say how the graph is kept, and nothing about what an item or an entity is.
BOOKKEEPING = [iris.TYPE, SAME_AS, iris.OWL + "differentFrom", iris.OWL + "disjointWith"] + [
    iris.SKOS + name for name in ("inScheme", "topConceptOf", "hasTopConcept", "exactMatch")
]


def read_ontology(triples: pl.DataFrame, file: str | None = None) -> Ontology:
    try:
        return Ontology.from_triples(triples)
    except OntologyError as error:
        raise InputError(str(error), file) from error


@dataclass
class Knowledge:
    statements: pl.DataFrame

    @cached_property
    def ontology(self) -> Ontology:
        return read_ontology(self.statements)

    @cached_property
    def merges(self) -> list[Merge]:
        merged = self.statements.filter(source=sources.FUSION)
        return [Merge(*row) for row in merged.select("object", "subject", "sentence").iter_rows()]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.from_triples(self.statements).merged(self.merges)

    @cached_property
    def items(self) -> dict[str, str]:
        """Item ids, by IRI."""
        nodes = self.statements.filter(predicate=iris.TYPE, object=iris.ITEM, datatype="")["subject"]
        return {node: id for node in nodes if (id := iris.node_id(node)) is not None}

    @cached_property
    def ties(self) -> pl.DataFrame:
        """Each edge, once from either end: node, other, relation, outward, source; `item` and `other_item`
        are the ends' ids if they are items."""
        kept = {merge.merged: merge.kept for merge in self.merges}
        ends = pl.col("subject", "object")
        edges = (
            self.statements.filter(pl.col("datatype") == "", ~pl.col("predicate").is_in(BOOKKEEPING))
            .filter(~pl.any_horizontal(ends.str.starts_with("_:")))
            .with_columns(ends.replace(kept))
            .filter(pl.col("subject") != pl.col("object"))
        )
        relation = pl.col("predicate").replace([NARROWER, SUBCLASS], BROADER)
        outward = pl.col("predicate") != NARROWER
        both = [
            edges.select(node="subject", other="object", relation=relation, outward=outward, source="source"),
            edges.select(node="object", other="subject", relation=relation, outward=~outward, source="source"),
        ]
        as_item: dict[str, Any] = {"old": self.items, "default": None, "return_dtype": pl.String}
        return pl.concat(both).with_columns(
            item=pl.col("node").replace_strict(**as_item),
            other_item=pl.col("other").replace_strict(**as_item),
        )

    def tags(self, items: pl.Series) -> pl.DataFrame:
        """The entities that the graph ties these items to: item, entity, relation, as in an annotation."""
        tied = self.ties.filter(pl.col("item").is_in(items.implode()), pl.col("other_item").is_null())
        relation = pl.when("outward").then("relation").otherwise("^" + pl.col("relation"))
        tags = tied.sort("item", "other", ~pl.col("outward"), "relation").select(
            "item", entity="other", relation=relation
        )
        return tags.unique(["item", "entity"], keep="first", maintain_order=True)

    def entity(self, iri: str) -> Entity:
        """An entity or a relation. One that has no label is named by its IRI's last part."""
        if relation := self.ontology.relations.get(iri):
            return Entity(iri, iris.local_name(iri) if iri.startswith(iris.PROPERTY) else relation.labels[0])
        return self.vocabulary.entities.get(iri) or Entity(iri, iris.local_name(iri))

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
