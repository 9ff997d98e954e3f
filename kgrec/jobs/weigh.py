"""The (document, instance, similarity) triples."""

import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.jobs.context import Context
from kgrec.jobs.knowledge import Knowledge
from kgrec.stores.frames import ANNOTATIONS
from kgrec.text.tfidf import TermWeights


def weigh(context: Context, knowledge: Knowledge, documents: pl.DataFrame, weights: TermWeights | None) -> None:
    """Store each tag and mention, with the cosine of its document's vector and its instance's."""
    items = documents["item"]
    with context.progress("Weighing", None):
        pairs = pl.concat([knowledge.tags(items), knowledge.mentions(items)])
        pairs = pairs.unique(["item", "entity"], keep="first").sort("item", "entity")
        described = knowledge.document_terms(documents)
        entities = pairs["entity"].unique().sort()
        terms = [document.frequency for document in described]
        entity_terms = [knowledge.entity_terms(knowledge.entity(iri)).frequency for iri in entities]
        weights = (weights or TermWeights.fit(described)).extended(terms)
        rows, columns = items.search_sorted(pairs["item"]), entities.search_sorted(pairs["entity"])
        cells = Rows.from_cells(rows.to_numpy(), columns.to_numpy(), rows.to_numpy(), len(documents), len(entities))
        cosines = weights.vectors(terms).dots_at(weights.vectors(entity_terms), cells)
        similarity = pl.Series(cosines, dtype=pl.Float64).round(6).clip(0, 1)
        context.stores.annotations.replace(items, pairs.with_columns(similarity=similarity).cast(ANNOTATIONS))
