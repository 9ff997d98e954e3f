"""Ingesting events, users and groups."""

from collections.abc import Mapping, Sequence

import polars as pl

from kgrec.jobs.context import Context
from kgrec.jobs.forget import forgotten
from kgrec.jobs.origins import note_origin
from kgrec.jobs.report import IngestReport
from kgrec.portraits.groups import forget_member
from kgrec.stores.frames import STATEMENTS
from kgrec.stores.people import GROUPS, USERS, state_groups, state_users
from kgrec.stores.protocols import Kind
from kgrec_ingest.records import Reading, Refusal, User
from kgrec_ingest.tables import DateOrder, Table, read_events

Columns = Mapping[str, str] | None


def read_log(context: Context, table: Table, columns: Columns, date_order: DateOrder | None) -> Reading[pl.DataFrame]:
    actions, scale = context.settings.action_weights, context.settings.rating_scale
    return read_events(table, columns, actions=actions, rating_scale=scale, date_order=date_order)


def store_events(context: Context, name: str, reading: Reading[pl.DataFrame], live: bool = False) -> IngestReport:
    """`live` events are in no export, so no sync withdraws them."""
    records, events = context.stores.records, reading.records
    if since := forgotten(records, Kind.USER, events["user"]):  # what they do from then on is new
        forgotten_at = pl.col("user").replace_strict(since, default=None, return_dtype=pl.Int64)
        events = events.filter(forgotten_at.is_null() | (pl.col("timestamp") > forgotten_at))
    if since := forgotten(records, Kind.ITEM, events["item"]):
        back = {item: since[item] for item in records.get(Kind.ITEM, since)}
        forgotten_at = pl.col("item").replace_strict(back, default=None, return_dtype=pl.Int64)
        events = events.filter(~pl.col("item").is_in(list(since)) | (pl.col("timestamp") > forgotten_at))
    stored = records.add_events(events, live) if len(events) else 0
    refusals = reading.refusals + _blocked(name, len(reading.records) - len(events))
    return IngestReport(stored, len(events) - stored, refusals)


def store_users(context: Context, name: str, reading: Reading[list[User]]) -> IngestReport:
    records = context.stores.records
    with records.lock("people"):
        gone = _gone(context, pl.Series([user.id for user in reading.records], dtype=pl.String))
        users = [user for user in reading.records if user.id not in gone]
        merged = records.get(Kind.USER, [user.id for user in users])
        note_origin(records, Kind.USER, [user.id for user in users], merged)
        for user in users:
            stored = merged.setdefault(user.id, {"interests": [], "attributes": {}})
            attributes = stored["attributes"] | user.attributes
            stored["attributes"] = {column: value for column, value in attributes.items() if value}
            if user.interests is not None:
                stored["interests"] = [" ".join(keyword.split()) for keyword in user.interests]
        state_users(context.stores.graph, {id: user["interests"] for id, user in merged.items()})
        changed = len(records.put(Kind.USER, merged))
    return IngestReport(
        changed, len(users) - changed, reading.refusals + _blocked(name, len(reading.records) - len(users))
    )


def withdraw_users(context: Context, ids: Sequence[str]) -> None:
    """Their attributes and interests. Their events and memberships are in other exports."""
    records = context.stores.records
    with records.lock("people"):
        context.stores.graph.replace([USERS + id for id in ids], STATEMENTS.to_frame())
        for id in ids:
            forget_member(records, id)
        records.delete(Kind.USER, ids)


def store_groups(context: Context, name: str, reading: Reading[pl.DataFrame], replace: bool) -> IngestReport:
    records = context.stores.records
    with records.lock("people"):
        rows = reading.records.filter(~pl.col("user").is_in(list(_gone(context, reading.records["user"]))))
        given = {group: set(users) for group, users in rows.group_by("group").agg("user").iter_rows()}
        stored = records.get(Kind.GROUP, given)
        note_origin(records, Kind.GROUP, given, stored)
        before = {group: set(stored.get(group, ())) for group in given}
        after = given if replace else {group: given[group] | before[group] for group in given}
        listed = {group: sorted(members) for group, members in after.items()}
        state_groups(context.stores.graph, listed)
        records.put(Kind.GROUP, listed)
    added = sum(len(after[group] - before[group]) for group in given)
    removed = sum(len(before[group] - after[group]) for group in given)
    refusals = reading.refusals + _blocked(name, len(reading.records) - len(rows))
    return IngestReport(added, len(rows) - added, refusals, [f"memberships removed: {removed}"] * bool(removed))


def leave_groups(context: Context, memberships: pl.DataFrame) -> None:
    """A group that is left with no members is gone."""
    records, graph = context.stores.records, context.stores.graph
    leaving = dict(memberships.group_by("group").agg("user").iter_rows())
    with records.lock("people"):
        left = {id: sorted(set(users) - set(leaving[id])) for id, users in records.get(Kind.GROUP, leaving).items()}
        empty = [id for id, users in left.items() if not users]
        left = {id: users for id, users in left.items() if users}
        state_groups(graph, left)
        graph.replace([GROUPS + id for id in empty], STATEMENTS.to_frame())
        records.put(Kind.GROUP, left)
        records.delete(Kind.GROUP, empty)


def _gone(context: Context, users: pl.Series) -> set[str]:
    """Those who were forgotten, and have not acted since."""
    records = context.stores.records
    marked = forgotten(records, Kind.USER, users)
    return marked.keys() - {event.user for event in records.histories(marked)}


def _blocked(name: str, count: int) -> list[Refusal]:
    # No line is given: the report would otherwise point at the forgotten person.
    return [Refusal(name, None, "the row is about a user or item that was forgotten")] * count
