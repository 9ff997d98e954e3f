"""Annotation, stage by stage: concepts, mentions, facts and topics, merges, weights and embeddings."""

from collections.abc import Collection, Sequence
from hashlib import sha256

import polars as pl

from kgrec.jobs import sources
from kgrec.jobs.context import Context
from kgrec.jobs.embed import HAS_TEXT, HAS_WORDS, embed, prose
from kgrec.jobs.facts import extractor_name, settled, text_statements
from kgrec.jobs.knowledge import (
    IS_DERIVED,
    IS_EDGE,
    IS_FACT,
    IS_FROM_TEXT,
    Knowledge,
    Stated,
    description,
    statement_frame,
)
from kgrec.jobs.learned import learned
from kgrec.jobs.mentions import fused, link, name_model
from kgrec.jobs.profiles import publish_profiles, publish_withdrawals
from kgrec.jobs.topics import topic_statements
from kgrec.jobs.weigh import weigh
from kgrec.models.snapshot import Snapshot
from kgrec.recommend.inspect import ANNOTATED_BY
from kgrec.stores.frames import among
from kgrec.stores.protocols import Kind
from kgrec_ingest.entities.concepts import mine_concepts
from kgrec_ingest.frames import TRIPLES
from kgrec_ontology import iris


def refresh(context: Context) -> Knowledge:
    """Annotate everything, but skip a stage if all that it rests on is as it was. Hold the knowledge lock."""
    stores, records = context.stores, context.stores.records
    documents, knowledge = stores.annotations.documents(), Knowledge(stores.graph.statements())
    done, inputs = records.get(Kind.STATE, [sources.READ, sources.WEIGHED]), _for_weighing(knowledge.stated)
    if (weighed := _digest(context, inputs, documents)) == done.get(sources.WEIGHED):
        return knowledge
    read = _digest(context, *_for_reading(knowledge.stated, inputs), documents.filter(HAS_WORDS))
    if read != done.get(sources.READ):
        sources.mark_stale(records)
        with context.progress("Mining concepts", None):
            triggers = [phrase for one in knowledge.ontology.relations.values() for phrase in one.triggers + one.labels]
            concepts = mine_concepts(prose(documents), knowledge.stated.vocabulary, triggers)
        mined = statement_frame(row for concept in concepts for row in description(sources.CONCEPTS, concept))
        knowledge = _read(context, knowledge, IS_DERIVED, mined, documents)
        records.put(Kind.STATE, {ANNOTATED_BY: {stage: [model] for stage, model in _models(context).items()}})
    records.delete(Kind.STATE, [sources.WEIGHED])
    weigh(context, knowledge, documents, None)
    records.put(Kind.STATE, {sources.READ: read, sources.WEIGHED: weighed})
    return knowledge


def annotate(context: Context, items: Sequence[str]) -> Knowledge:
    """Annotate some items, with the concepts and corpus weights as they stand. Hold the knowledge lock."""
    stores, records = context.stores, context.stores.records
    sources.mark_stale(records)
    documents, knowledge = stores.annotations.documents(items), Knowledge(stores.graph.statements())
    outdated = among("source", [sources.FUSION, *(sources.TEXT + item for item in items)])
    knowledge = _read(context, knowledge, outdated, statement_frame([]), documents)
    snapshot = Snapshot.published(records)
    weigh(context, knowledge, documents, snapshot.data.catalogue.weights if snapshot else None)
    used = records.get(Kind.STATE, [ANNOTATED_BY]).get(ANNOTATED_BY, {})
    now = {stage: list(dict.fromkeys([*used.get(stage, []), model])) for stage, model in _models(context).items()}
    records.put(Kind.STATE, {ANNOTATED_BY: now})
    return knowledge


def apply_everywhere(context: Context) -> None:
    """Annotate afresh after a change that any document may feel, and tell running readers."""
    if items := context.stores.records.get(Kind.ITEM):
        publish_profiles(context, refresh(context), items)


def withdraw_text(context: Context, said: pl.DataFrame) -> bool:
    """Follow up the erasure of a document that said this: its names may live on in merges and in other texts' links,
    and its facts in running readers. Returns whether it had names."""
    stores, names = context.stores, set(said.filter(predicate=iris.TYPE)["subject"])
    if not names and said.filter(IS_FACT).is_empty():
        return False
    knowledge = Knowledge(stores.graph.statements())
    publish_withdrawals(context, said, knowledge)
    if names:
        items = set(stores.annotations.annotated_with(knowledge.kept.get(name, name) for name in names)["item"])
        publish_profiles(context, annotate(context, sorted(items)), stores.records.get(Kind.ITEM, items))
    return bool(names)


def _read(
    context: Context, before: Knowledge, outdated: pl.Expr, mined: pl.DataFrame, documents: pl.DataFrame
) -> Knowledge:
    """Put what these documents state, and the merges that follow, in the place of the outdated statements."""
    others = before.restated(outdated, mined)
    with context.progress("Merging", None):
        known = fused(others.restated(IS_FROM_TEXT))
    linked = link(context, known, others, documents)
    said = pl.concat([text_statements(context, known, linked), topic_statements(context, known, documents)])
    after = others.restated(pl.lit(False), said)
    # Texts can only change the merges by bringing names.
    merged = fused(after) if len(after.statements.filter(IS_FROM_TEXT, predicate=iris.TYPE)) else known
    added = pl.concat([mined, merged.statements.filter(source=sources.FUSION), settled(merged, said)])
    after = before.restated(outdated, added)
    after.unmerged, after.vocabulary = merged.unmerged, merged.vocabulary
    publish_withdrawals(context, before.statements.filter(outdated), after)  # first: a rerun could not tell them
    context.stores.graph.replace(before.statements.filter(outdated)["source"].unique(), added)
    embed(context, documents.filter(HAS_TEXT))  # bare titles wait for a model that needs them
    return after


def _models(context: Context) -> dict[str, str]:
    classifier = learned(context.stores.records, "topics")
    return {
        "names": name_model(context),
        "relations": extractor_name(context),
        "topics": classifier.name if classifier else "none",
        "encoder": context.settings.encoder,
    }


def _for_weighing(stated: Stated) -> pl.DataFrame:
    """The triples that annotations rest on: all but the edges between two items."""
    return stated.statements.select(TRIPLES.names()).filter(~(IS_EDGE & pl.all_horizontal(_ends_in(stated.items))))


def _for_reading(stated: Stated, triples: pl.DataFrame) -> list[pl.DataFrame]:
    """Reading the texts needs the entities that have a name, and an item's edges only where they lead to one."""
    entities = stated.vocabulary.entities
    is_nameless = IS_EDGE & pl.any_horizontal(_ends_in(stated.items)) & ~pl.any_horizontal(_ends_in(entities))
    needed = triples.filter(~is_nameless, pl.col("object") != iris.ITEM)
    return [needed, pl.DataFrame([list(entities)], {"entity": pl.String})]


def _ends_in(nodes: Collection[str]) -> list[pl.Expr]:
    return [among("subject", nodes), among("object", nodes)]


def _digest(context: Context, *frames: pl.DataFrame) -> str:
    """Of the models, and of the rows in any order. Another polars may hash otherwise, which costs one annotation."""
    rows = (frame.hash_rows().sort().to_numpy().tobytes() for frame in frames)
    return sha256(b"".join([repr(_models(context)).encode(), *rows])).hexdigest()
