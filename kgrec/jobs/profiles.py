"""Gathering, from the three stores, what the catalogue holds of each item and entity."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import polars as pl

from kgrec.data.profiles import BROADER, EntityProfile, ItemProfile, Profiles, Tie
from kgrec.jobs import sources
from kgrec.jobs.context import Context
from kgrec.jobs.embed import embed
from kgrec.jobs.knowledge import IS_FACT, Knowledge
from kgrec.models.snapshot import Snapshot
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import Contributions

WITHDRAWALS = ""  # the PROFILE record that holds only entities; no item has this id, and it sorts first


def item_profiles(
    context: Context, knowledge: Knowledge, records: Mapping[str, Any], documents: pl.DataFrame
) -> tuple[list[ItemProfile], list[Contributions]]:
    annotations = context.stores.annotations.annotations(documents["item"])
    relation = pl.col("relation")
    about = _ties(
        annotations.select(
            "item",
            "entity",
            relation.str.strip_prefix("^"),
            outward=~relation.str.starts_with("^"),
            weight="similarity",
        )
    )
    linked = knowledge.item_ties(documents["item"])
    links = _ties(_one_a_pair(linked.select("item", "other_item", "relation", "outward").drop_nulls()))
    described = knowledge.document_terms(documents)
    profiles = []
    for id, terms in zip(documents["item"], described, strict=True):
        record = records[id]
        facets = [
            *record["attributes"].items(),
            *((c, v) for c, values in record["links"].items() for v in values),
        ]
        profiles.append(
            ItemProfile(id, record["title"], terms.frequency, about[id], links[id], facets, record["audience"])
        )
    return profiles, described


def entity_profiles(knowledge: Knowledge, items: list[ItemProfile], also: Iterable[str] = ()) -> list[EntityProfile]:
    """These items' entities and relations, those entities' neighbours, and all that lies above any of them."""
    ties = knowledge.entity_ties
    wanted = {tie.other for item in items for tie in item.annotations}.union(also)
    wanted |= set(ties.filter(pl.col("node").is_in(list(wanted)))["other"])
    up = ties.filter(relation=BROADER, outward=True)
    while above := set(up.filter(pl.col("node").is_in(list(wanted)))["other"]) - wanted:
        wanted |= above
    ties = _one_a_pair(ties.filter(pl.col("node").is_in(list(wanted))))
    links = _ties(ties)
    relations = {tie.relation for item in items for tie in (*item.annotations, *item.links)} | set(ties["relation"])
    profiles = [EntityProfile(iri, knowledge.entity(iri).label) for iri in sorted(relations - wanted)]
    for entity in map(knowledge.entity, sorted(wanted)):
        terms = knowledge.entity_terms(entity).frequency
        profiles.append(EntityProfile(entity.iri, entity.label, list(entity.aliases), terms, links[entity.iri]))
    return profiles


def publish_profiles(context: Context, knowledge: Knowledge, records: Mapping[str, Any]) -> None:
    """Tell running readers of these items, so that they count without another training."""
    stores = context.stores
    snapshot = Snapshot.published(stores.records)
    if not records or not (snapshot or stores.records.get(Kind.STATE, [sources.TRAINING])):
        return
    documents = stores.annotations.documents(records)
    items, _ = item_profiles(context, knowledge, records, documents)
    vectors = embed(context, documents, snapshot.encoder) if snapshot else {}
    entities = {entity.iri: entity for entity in entity_profiles(knowledge, items)}
    published = {}
    for item in items:
        item.embedding = vectors.get(item.id, b"")
        own = Profiles([item], [entities[iri] for iri in sorted(_reach(item, entities))])
        published[item.id] = msgspec.to_builtins(own, builtin_types=[bytes])
    stores.records.put(Kind.PROFILE, published)


def publish_withdrawals(context: Context, earlier: pl.DataFrame, knowledge: Knowledge) -> None:
    """Tell running readers which facts among the earlier statements are gone, so that no reason rests on one."""
    records, triple = context.stores.records, ["subject", "predicate", "object"]
    if (facts := earlier.filter(IS_FACT, datatype="")).is_empty() or not records.snapshot():
        return
    gone = facts.join(knowledge.statements.filter(~knowledge.is_private), on=triple, how="anti")
    if not (ends := {*gone["subject"], *gone["object"]} & knowledge.vocabulary.entities.keys()):
        return
    fresh = {entity.iri: msgspec.to_builtins(entity) for entity in entity_profiles(knowledge, [], ends)}
    changes = records.changes(0)  # publishing a snapshot drops all that it covers
    live = records.get(Kind.PROFILE, {id for change in changes if change.kind == Kind.PROFILE for id in change.ids})
    for profiles in live.values():
        profiles["entities"] = [fresh.get(entity["iri"], entity) for entity in profiles["entities"]]
    told = {entity["iri"]: entity for entity in live.get(WITHDRAWALS, {}).get("entities", ())}
    records.put(Kind.PROFILE, live | {WITHDRAWALS: {"items": [], "entities": list((told | fresh).values())}})


def _reach(item: ItemProfile, entities: Mapping[str, EntityProfile]) -> set[str]:
    """An item's entities, the topics above them, and the relations that those use."""
    found = frontier = {tie.other for tie in item.annotations}
    relations = {tie.relation for tie in (*item.annotations, *item.links)}
    while frontier:
        ties = [tie for iri in frontier for tie in entities[iri].links]
        relations |= {tie.relation for tie in ties}
        frontier = {tie.other for tie in ties if tie.relation == BROADER and tie.outward} - found
        found = found | frontier
    return found | relations


def _one_a_pair(ties: pl.DataFrame) -> pl.DataFrame:
    """Of several edges between two nodes, the hierarchy's, or else the first outward one."""
    ends = ties.columns[:2]
    ordered = ties.sort(*ends, pl.col("relation") != BROADER, ~pl.col("outward"), "relation")
    return ordered.unique(ends, keep="first", maintain_order=True)


def _ties(rows: pl.DataFrame) -> dict[str, list[Tie]]:
    ties = defaultdict(list)
    for node, *tie in rows.iter_rows():
        ties[node].append(Tie(*tie))
    return ties
