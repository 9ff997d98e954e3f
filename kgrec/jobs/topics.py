"""Filing untagged documents under topics with the learned classifier, and that classifier's embeddings."""

from typing import Any

import polars as pl

from kgrec.errors import WorkspaceError
from kgrec.jobs import sources
from kgrec.jobs.cache import cached
from kgrec.jobs.context import Advance, Context
from kgrec.jobs.embed import HAS_WORDS, prose
from kgrec.jobs.knowledge import FILED_UNDER, Knowledge, statement_frame
from kgrec.jobs.learned import Learned, learned
from kgrec.jobs.nodes import node_of
from kgrec_ingest.entities.fusion import lists_topics
from kgrec_ingest.entities.vocabulary import TOPIC_TYPES


def topic_tags(knowledge: Knowledge, items: pl.Series) -> pl.DataFrame:
    """The tags that say what an item is about, unlike its author or its language: item, entity."""
    vocabulary = knowledge.vocabulary
    tags = knowledge.tags(items).filter(pl.col("entity").is_in(list(vocabulary.entities)))
    relations = [relation for relation in tags["relation"].unique() if lists_topics(relation)]
    entities = map(vocabulary.entities.__getitem__, tags["entity"].unique())
    topics = [entity.iri for entity in entities if vocabulary.classes(entity.types) & TOPIC_TYPES]
    return tags.filter(pl.col("relation").is_in(relations) | pl.col("entity").is_in(topics)).select("item", "entity")


def topic_statements(context: Context, known: Knowledge, documents: pl.DataFrame) -> pl.DataFrame:
    rows = []
    if model := learned(context.stores.records, "topics"):
        untagged = documents.join(topic_tags(known, documents["item"]), on="item", how="anti", maintain_order="left")
        for item, (topics, _) in classified(context, model, untagged).items():
            for topic, chance in topics:
                if topic in known.unmerged.entities:  # it may have left the graph since the learning
                    rows.append((sources.TEXT + item, node_of(item), FILED_UNDER, topic, "", None, round(chance, 3)))
    return statement_frame(rows)


def lstm_vectors(context: Context) -> dict[str, bytes]:
    """The classifier's pooled state for each item that has any words, as float32."""
    with context.knowledge_lock():
        if not (model := learned(context.stores.records, "topics")):
            raise WorkspaceError("the workspace has no LSTM embeddings yet: run `kgrec learn topics`")
        results = classified(context, model, context.stores.annotations.documents())
    return {item: vector for item, (_, vector) in results.items()}


def classified(context: Context, model: Learned, documents: pl.DataFrame) -> dict[str, Any]:
    def classify(missing: pl.DataFrame, advance: Advance) -> list[Any]:
        from kgrec.text.topics import TopicClassifier

        classifier, texts = TopicClassifier.from_bytes(model.read(context.stores.records)), prose(missing)
        results = list(zip(classifier.predict(texts), (row.tobytes() for row in classifier.embed(texts)), strict=True))
        advance(len(texts))
        return results

    worded = documents.filter(HAS_WORDS)
    results = cached(context, "Filing under topics", [model.name] * len(worded), worded, classify)
    return dict(zip(worded["item"], results, strict=True))
