"""Reading the graph, for the person who runs the workspace: nothing is hidden by audience."""

import json
from typing import Any

import polars as pl

from kgrec.data.profiles import MENTIONS
from kgrec.errors import InputError, NotFoundError
from kgrec.jobs import sources
from kgrec.jobs.knowledge import ALTERNATIVE, IS_FACT, IS_FROM_TEXT, NOT_ABOUT, PREFERRED, REFUSED, Knowledge
from kgrec.jobs.mentions import fused
from kgrec.jobs.nodes import node_of
from kgrec.recommend.inspect import SHOWN
from kgrec.stores import Stores
from kgrec.stores.frames import among, touching
from kgrec.stores.protocols import Kind
from kgrec.text.words import folded
from kgrec_ontology import iris

_SHOWN_APART = [iris.TYPE, iris.LABEL, PREFERRED, ALTERNATIVE, MENTIONS, NOT_ABOUT]


def current(stores: Stores) -> Knowledge:
    """Until there are items, no merges are stored: a graph alone stays as it was given."""
    knowledge = Knowledge(stores.graph.statements())
    return knowledge if stores.records.count(Kind.ITEM) else fused(knowledge)


def merges(stores: Stores) -> pl.DataFrame:
    knowledge = current(stores)

    def label(iri: str) -> str:
        return (knowledge.unmerged.entities.get(iri) or knowledge.entity(iri)).label

    rows = [(label(one.merged), label(one.kept), one.reason, one.merged, one.kept) for one in knowledge.merges]
    return _table(rows, "merged", "into", "reason", "merged_iri", "into_iri").sort("into", "merged", "merged_iri")


def facts(stores: Stores, refused: bool) -> pl.DataFrame:
    """What the documents state, once for each sentence; or what they state that the ontology refuses."""
    knowledge = Knowledge(stores.graph.statements())
    found = knowledge.statements.filter(IS_FROM_TEXT & (pl.col("predicate") == REFUSED) if refused else IS_FACT)
    rows = []
    for row in found.iter_rows(named=True):
        fact = json.loads(row["object"]) if refused else row
        is_value = not refused and row["datatype"] != ""
        words = _in_words(knowledge, fact["subject"], fact["predicate"], fact["object"], is_value)
        item = row["source"].removeprefix(sources.TEXT)
        rows.append((*words, row["confidence"], item, row["sentence"], *([fact["reason"]] if refused else [])))
    table = _table(rows, "subject", "relation", "object", "confidence", "item", "sentence", *["reason"] * refused)
    return table.sort(pl.all())


def entity(stores: Stores, name: str) -> dict[str, Any]:
    """An entity by its IRI or any of its names. Empty if there is none."""
    knowledge = current(stores)
    if not (named := {knowledge.kept.get(iri, iri) for iri in entities_named(knowledge, name)}):
        return {}
    found = knowledge.entity(only_one(named, name))
    merged = sorted(iri for iri, kept in knowledge.kept.items() if kept == found.iri)
    about = knowledge.statements.filter(touching([found.iri, *merged]), pl.col("source") != sources.FUSION)
    items = stores.annotations.annotated_with([found.iri]).sort("similarity", descending=True, maintain_order=True)
    is_annotation = among("subject", map(node_of, items["item"]))
    said: dict[tuple[str, ...], set[str]] = {}
    for row in about.filter(~pl.col("predicate").is_in(_SHOWN_APART), ~is_annotation).iter_rows(named=True):
        words = _in_words(knowledge, row["subject"], row["predicate"], row["object"], row["datatype"] != "")
        said.setdefault(words, set()).update([row["source"].removeprefix(sources.TEXT)] if row["sentence"] else [])
    return {
        "id": found.iri,
        "label": found.label,
        "aliases": list(found.aliases),
        "classes": [_label(knowledge, type) for type in found.types],
        "merged": merged,
        "facts": [
            {"subject": subject, "relation": relation, "object": target, "found in": sorted(texts)[:SHOWN]}
            for (subject, relation, target), texts in sorted(said.items())[: 5 * SHOWN]
        ],
        "items": items.select("item", "similarity").head(SHOWN).to_dicts(),
    }


def entities_named(knowledge: Knowledge, name: str) -> set[str]:
    """The node of this IRI or id; or else those of this name, the ones that spell it so before the rest."""
    for iri in (name, node_of(name)):
        if len(knowledge.statements.filter(touching([iri]))):
            return {iri}
    entities = [*knowledge.unmerged.entities.values(), *knowledge.derived_entities(knowledge.is_private).values()]
    wanted = folded(name)
    named = [one for one in entities if wanted in map(folded, one.names)]
    return {one.iri for one in [one for one in named if one.label == name] or named}


def only_one(found: set[str], name: str, kind: str = "entity") -> str:
    if not found:
        raise NotFoundError(f"there is no {kind} '{name}'")
    if len(found) > 1:
        raise InputError(f"'{name}' could be any of these, so give its IRI: {', '.join(sorted(found)[:SHOWN])}")
    return min(found)


def _in_words(knowledge: Knowledge, subject: str, predicate: str, target: str, is_value: bool) -> tuple[str, ...]:
    return _label(knowledge, subject), _label(knowledge, predicate), target if is_value else _label(knowledge, target)


def _label(knowledge: Knowledge, iri: str) -> str:
    if iri in knowledge.ontology.classes and iri not in knowledge.vocabulary.entities:
        return knowledge.ontology.classes[iri].labels[0]
    return knowledge.stated.items.get(iri) or knowledge.entity(knowledge.kept.get(iri, iri)).label


def _table(rows: list[Any], *columns: str) -> pl.DataFrame:
    return pl.DataFrame(
        rows, {name: pl.Float64 if name == "confidence" else pl.String for name in columns}, orient="row"
    )
