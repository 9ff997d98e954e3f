"""Correcting annotation for good. A correction is a stated triple, so it outlasts every ingest and training."""

import polars as pl

from kgrec.errors import NotFoundError
from kgrec.jobs import sources
from kgrec.jobs.annotate import annotate, apply_everywhere
from kgrec.jobs.browse import current, entities_named, only_one
from kgrec.jobs.context import Context
from kgrec.jobs.knowledge import DIFFERENT, NOT_ABOUT, statement_frame
from kgrec.jobs.nodes import node_of
from kgrec.jobs.profiles import publish_profiles
from kgrec.stores.frames import among
from kgrec.stores.protocols import Kind


def unmerge(context: Context, name: str) -> tuple[str, str]:
    """Part an entity from the one that it was merged into. Returns their IRIs."""
    graph = context.stores.graph
    with context.knowledge_lock():
        knowledge = current(context.stores)
        named = entities_named(knowledge, name)
        merged = named & knowledge.kept.keys() or {iri for iri, kept in knowledge.kept.items() if kept in named}
        iri = only_one(merged, name, "merged entity")
        parted = statement_frame([(sources.CURATION, iri, DIFFERENT, knowledge.kept[iri], "")])
        graph.replace([], pl.concat([graph.statements([sources.CURATION]), parted]))
        apply_everywhere(context)
    return iri, knowledge.kept[iri]


def block(context: Context, item: str, name: str, undo: bool) -> str:
    """Never link this item to this entity, or with `undo` allow that again. Returns the entity's IRI."""
    stores, node = context.stores, node_of(item)
    with context.knowledge_lock():
        if not (record := stores.records.get(Kind.ITEM, [item])):
            raise NotFoundError(f"there is no item '{item}'")
        knowledge = current(stores)
        named = {knowledge.kept.get(iri, iri) for iri in entities_named(knowledge, name)}
        blocked = named & set(knowledge.blocked.filter(subject=node)["object"])
        if undo:
            iri = only_one(blocked, name, f"entity that is blocked for '{item}'")
        else:  # of several with one name, the one that the item has is meant
            iri = only_one(named & set(stores.annotations.annotations([item])["entity"]) or blocked or named, name)
        variants = [iri, *(merged for merged, kept in knowledge.kept.items() if kept == iri)]
        is_old = (pl.col("subject") == node) & (pl.col("predicate") == NOT_ABOUT) & among("object", variants)
        others = stores.graph.statements([sources.CURATION]).filter(~is_old)
        new = statement_frame([] if undo else [(sources.CURATION, node, NOT_ABOUT, iri, "")])
        stores.graph.replace([sources.CURATION], pl.concat([others, new]))
        publish_profiles(context, annotate(context, [item]), record)
    return iri
