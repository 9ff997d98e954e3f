"""Forgetting a user or an item: out of every store at once, and out of the snapshot at the next training."""

import time

import polars as pl

from kgrec.jobs import sources
from kgrec.jobs.context import Context
from kgrec.jobs.nodes import node_of
from kgrec.portraits.groups import forget_member
from kgrec.stores.people import erase_person
from kgrec.stores.protocols import Kind, RecordStore, live_id, marker_id


def forget_user(context: Context, user: str) -> bool:
    records = context.stores.records
    with records.lock("people"):
        erase_person(context.stores.graph, user)
        groups = records.get(Kind.GROUP)
        left = {group: [m for m in members if m != user] for group, members in groups.items() if user in members}
        records.put(Kind.GROUP, left)
        records.delete(Kind.GROUP, [user])
        forget_member(records, user)
        records.delete(Kind.LIVE, [live_id(user, e.item, e.timestamp, e.action) for e in records.histories([user])])
        return _erase(records, Kind.USER, user) or bool(left) or user in groups


def forget_item(context: Context, item: str) -> bool:
    from kgrec.jobs.annotate import withdraw_text

    stores = context.stores
    with context.knowledge_lock():
        sources.mark_stale(stores.records)
        said = stores.graph.statements([sources.TEXT + item])
        stores.graph.erase(node_of(item), [sources.COLUMNS + item, sources.TEXT + item])
        stores.annotations.erase(item)
        for stored in stores.records.get(Kind.ITEM, [item]).values():
            stores.records.delete(Kind.CACHE, [stored["content"]])
        # Other items' profiles name the items that they link to.
        profiles = stores.records.get(Kind.PROFILE)
        for profile in (entry for stored in profiles.values() for entry in stored["items"]):
            profile["links"] = [link for link in profile["links"] if link[0] != item]
        stores.records.put(Kind.PROFILE, profiles)
        found = _erase(stores.records, Kind.ITEM, item)
        if withdraw_text(context, said):  # erasing again clears the disk of what that replaced
            stores.graph.erase(node_of(item), [])
            stores.annotations.erase(item)
        return found


def forgotten(records: RecordStore, kind: Kind, ids: pl.Series) -> dict[str, int]:
    """Which of these were forgotten, and when."""
    if not records.count(Kind.FORGOTTEN):
        return {}
    by_marker = {marker_id(kind, id): id for id in ids.unique()}
    return {by_marker[marker]: moment for marker, moment in records.get(Kind.FORGOTTEN, by_marker).items()}


def _erase(records: RecordStore, kind: Kind, id: str) -> bool:
    records.delete(Kind.ORIGIN, [marker_id(kind, id)])
    found = records.erase(kind, id)
    # Logged after the erasure, so that it also masks a snapshot whose training began before.
    records.put(Kind.FORGOTTEN, {marker_id(kind, id): time.time_ns() // 1000})
    return found
