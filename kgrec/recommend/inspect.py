"""Looking at what the stores hold, for the person who runs the workspace."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec

from kgrec.errors import NotFoundError
from kgrec.models.snapshot import Snapshot
from kgrec.recommend.audience import Audience
from kgrec.stores import Stores
from kgrec.stores.protocols import Kind
from kgrec_ingest.microseconds import from_microseconds
from kgrec_ontology import iris

if TYPE_CHECKING:
    import polars as pl

SHOWN = 20  # rows of each long list
ANNOTATED_BY = "annotated by"  # a STATE record: for each stage, the models that made the stored annotations
LAST_EVALUATION = "last evaluation"  # a STATE record, as JSON
LABELS = [iris.SKOS + "prefLabel", iris.LABEL, iris.TITLE, iris.SCHEMA + "name"]


class Deed(msgspec.Struct):
    item: str
    title: str
    action: str
    rating: float | None
    timestamp: str | None


class Profile(msgspec.Struct):
    """What a user or a group may know of itself."""

    id: str
    is_group: bool
    interests: list[str]
    groups: list[str]
    latest_events: list[Deed]


def status(stores: Stores) -> dict[str, Any]:
    records, snapshot = stores.records, Snapshot.published(stores.records)
    return {
        "items": records.count(Kind.ITEM) - records.count(Kind.WITHDRAWN),
        "withdrawn items": records.count(Kind.WITHDRAWN),
        "user profiles": records.count(Kind.USER),
        "groups": records.count(Kind.GROUP),
        "events": records.count_events(),
        "triples": stores.graph.count(),
        "annotations": stores.annotations.count(),
        "annotated by": records.get(Kind.STATE, [ANNOTATED_BY]).get(ANNOTATED_BY, {}),
        "snapshot": snapshot and snapshot.id,
        "models": sorted(snapshot.models) if snapshot else [],
        "default model": snapshot and snapshot.default,
        "changes since training": snapshot and len(records.changes(snapshot.covers)) - 1,
    }


def show(stores: Stores, id: str, entity: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """All that goes by this id: an item, a user and a group can share one. Failing those, the entity."""
    found = {"item": _item(stores, id), **_person(stores, id)}
    if not any(found.values()):
        found["entity"] = entity()
    if not any(found.values()):
        raise NotFoundError(f"there is no item, user, group or entity '{id}'")
    return {kind: {"id": id, **facts} for kind, facts in found.items() if facts}


def profile(stores: Stores, id: str) -> Profile:
    """Empty for someone who is not known yet. Events about items that have left their audience are left out."""
    ((kind, facts),) = (_person(stores, id) or {"user": {}}).items()
    events = facts.get("latest events", [])
    items = Audience(stores.records, id).items(event["item"] for event in events)
    deeds = [Deed(title=items[e["item"]]["title"] or e["item"], **e) for e in events if e["item"] in items]
    interests = stores.records.get(Kind.USER, [id]).get(id, {}).get("interests", [])
    return Profile(id, kind == "group", interests, facts.get("groups", []), deeds)


def _item(stores: Stores, id: str) -> dict[str, Any]:
    if not (record := stores.records.get(Kind.ITEM, [id]).get(id)):
        return {}
    annotations = stores.annotations.annotations([id]).sort("similarity", descending=True, maintain_order=True)
    names = labels(stores, annotations["entity"].to_list())
    return {
        "title": record["title"],
        "columns": record["attributes"] | record["links"],
        "audience": record["audience"],
        "text": stores.annotations.documents([id])["text"].item(),
        "annotations": [
            {
                "entity": entity,
                "label": names[entity],
                "relation": iris.local_name(relation),
                "similarity": score,
            }
            for _, entity, relation, score in annotations.iter_rows()
        ],
    }


def _person(stores: Stores, id: str) -> dict[str, dict[str, Any]]:
    groups = stores.records.get(Kind.GROUP)
    events = sorted(stores.records.histories([id]), key=lambda event: event.timestamp or 0, reverse=True)
    latest = [
        {"item": e.item, "action": e.action, "rating": e.rating, "timestamp": _time(e.timestamp)}
        for e in events[:SHOWN]
    ]
    activity = {"events": len(events), "latest events": latest}
    if id in groups:
        return {"group": {"members": groups[id], **activity}}
    record = stores.records.get(Kind.USER, [id]).get(id, {})
    joined = [group for group, members in groups.items() if id in members]
    return {"user": {**record, "groups": joined, **activity}} if record or joined or events else {}


def labels(stores: Stores, nodes: list[str]) -> dict[str, str]:
    import polars as pl

    named = stores.graph.about(nodes).filter(pl.col("predicate").is_in(LABELS))
    ranked = named.sort(pl.col("predicate").cast(pl.Enum(LABELS)), "object", descending=True)
    return {node: iris.local_name(node) for node in nodes} | dict(ranked.select("subject", "object").iter_rows())


def events(stores: Stores) -> pl.DataFrame:
    import polars as pl

    stored = stores.records.events().sort("timestamp", maintain_order=True)
    return stored.with_columns(pl.col("timestamp").cast(pl.Datetime("us", "UTC")), pl.col("action").replace("", None))


def _time(microseconds: int | None) -> str | None:
    return None if microseconds is None else from_microseconds(microseconds).isoformat()
