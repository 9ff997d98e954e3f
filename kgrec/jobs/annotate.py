"""Annotation: the (document, instance, similarity) triples, and the parts of the graph that text gives."""

from collections.abc import Sequence

import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.data.profiles import MENTIONS
from kgrec.jobs import sources
from kgrec.jobs.context import Context
from kgrec.jobs.embed import embed, prose
from kgrec.jobs.knowledge import SAME_AS, Knowledge
from kgrec.models.snapshot import Snapshot
from kgrec.stores.frames import ANNOTATIONS, as_statements
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import TermWeights
from kgrec_ingest.entities.concepts import mine_concepts
from kgrec_ingest.entities.fusion import find_merges
from kgrec_ingest.entities.linking import Linker
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ingest.frames import TRIPLES
from kgrec_ontology import iris


def refresh(context: Context) -> Knowledge:
    """Annotate everything, unless nothing has changed since that was last done."""
    if context.stores.records.get(Kind.STATE, [sources.ANNOTATED]):
        return Knowledge(context.stores.graph.statements())
    return annotate(context, None)


def annotate(context: Context, items: Sequence[str] | None) -> Knowledge:
    """Annotate some items, with the concepts and corpus weights as they stand; or all, with those made anew.

    The caller holds the knowledge lock.
    """
    stores = context.stores
    documents = stores.annotations.documents(items)
    texts, statements = prose(documents), stores.graph.statements()
    with context.progress("Linking", None):
        if items is None:
            stated = statements.filter(~pl.col("source").str.starts_with(sources.DERIVED))
            concepts = mine_concepts(texts, Vocabulary.from_triples(stated))
            statements = _restate(context, statements, sources.CONCEPTS, _describe(concepts))
        statements = _restate(context, statements, sources.FUSION, _merges(statements))
        knowledge = Knowledge(statements)
        mentions = Linker(knowledge.vocabulary).link(texts) if any(texts) else [[] for _ in texts]
    with context.progress("Weighing", None):
        mentioned = [(item, m.entity) for item, found in zip(documents["item"], mentions, strict=True) for m in found]
        pairs = pl.DataFrame(mentioned, {"item": pl.String, "entity": pl.String}, orient="row")
        pairs = pl.concat([knowledge.tags(documents["item"]), pairs.with_columns(relation=pl.lit(MENTIONS))])
        pairs = pairs.unique(["item", "entity"], keep="first").sort("item", "entity")
        snapshot = None if items is None else Snapshot.published(stores.records)
        weights = snapshot.data.catalogue.weights if snapshot else None
        stores.annotations.replace(documents["item"], _weighed(knowledge, documents, pairs, weights))
    embed(context, documents.filter(pl.col("text") != ""))  # bare titles wait for a model that needs them
    if items is None:
        stores.records.put(Kind.STATE, {sources.ANNOTATED: {"encoder": context.settings.encoder}})
    return knowledge


def _weighed(
    knowledge: Knowledge, documents: pl.DataFrame, pairs: pl.DataFrame, weights: TermWeights | None
) -> pl.DataFrame:
    """The pairs, which are sorted by item, with the cosine of each document's vector and its instance's."""
    described = knowledge.document_terms(documents)
    entities = pairs["entity"].unique().sort()
    terms = [document.frequency for document in described]
    entity_terms = [knowledge.entity_terms(knowledge.entity(iri)).frequency for iri in entities]
    weights = (weights or TermWeights.fit(described)).extended(terms)
    rows, columns = documents["item"].search_sorted(pairs["item"]), entities.search_sorted(pairs["entity"])
    cells = Rows.from_cells(rows.to_numpy(), columns.to_numpy(), rows.to_numpy(), len(documents), len(entities))
    cosines = weights.vectors(terms).dots_at(weights.vectors(entity_terms), cells)
    similarity = pl.Series(cosines, dtype=pl.Float64).round(6).clip(0, 1)
    return pairs.with_columns(similarity=similarity).cast(ANNOTATIONS)


def _restate(context: Context, statements: pl.DataFrame, source: str, triples: pl.DataFrame) -> pl.DataFrame:
    """Replace what a source states, in the store and in `statements`."""
    stated = as_statements(triples, source)
    context.stores.graph.replace([source], stated)
    return pl.concat([statements.filter(pl.col("source") != source), stated])


def _describe(entities: list[Entity]) -> pl.DataFrame:
    rows = []
    for entity in entities:
        rows.append((entity.iri, iris.SKOS + "prefLabel", entity.label, iris.STRING, ""))
        rows += [(entity.iri, iris.SKOS + "altLabel", alias, iris.STRING, "") for alias in entity.aliases]
        rows += [(entity.iri, iris.TYPE, type, "", "") for type in entity.types]
    return pl.DataFrame(rows, TRIPLES, orient="row")


def _merges(statements: pl.DataFrame) -> pl.DataFrame:
    unmerged = statements.filter(pl.col("source") != sources.FUSION)
    merges = find_merges(Vocabulary.from_triples(unmerged), unmerged)
    rows = [(merge.merged, SAME_AS, merge.kept, "", "", merge.reason) for merge in merges]
    return pl.DataFrame(rows, {**TRIPLES, "sentence": pl.String}, orient="row")
