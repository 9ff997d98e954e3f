"""Ingesting events, users and groups."""

from collections.abc import Mapping

import polars as pl

from kgrec.jobs.context import Context
from kgrec.jobs.forget import forgotten
from kgrec.jobs.report import IngestReport, input_name
from kgrec.stores.people import state_groups, state_users
from kgrec.stores.protocols import Kind
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables import DateOrder, Table, read_events, read_groups, read_users

Columns = Mapping[str, str] | None


def ingest_events(context: Context, table: Table, columns: Columns, date_order: DateOrder | None) -> IngestReport:
    settings, records = context.settings, context.stores.records
    reading = read_events(
        table,
        columns,
        actions=settings.action_weights,
        rating_scale=settings.rating_scale,
        date_order=date_order,
    )
    events = reading.records
    if since := forgotten(records, Kind.USER, events["user"]):  # what they do from then on is new
        forgotten_at = pl.col("user").replace_strict(since, default=None, return_dtype=pl.Int64)
        events = events.filter(forgotten_at.is_null() | (pl.col("timestamp") > forgotten_at))
    if since := forgotten(records, Kind.ITEM, events["item"]):
        back = {item: since[item] for item in records.get(Kind.ITEM, since)}
        forgotten_at = pl.col("item").replace_strict(back, default=None, return_dtype=pl.Int64)
        events = events.filter(~pl.col("item").is_in(list(since)) | (pl.col("timestamp") > forgotten_at))
    stored = records.add_events(events) if len(events) else 0
    refusals = reading.refusals + _blocked(table, len(reading.records) - len(events))
    return IngestReport(stored, len(events) - stored, refusals)


def ingest_users(context: Context, table: Table, columns: Columns) -> IngestReport:
    records, reading = context.stores.records, read_users(table, columns)
    with records.lock("people"):
        gone = _gone(context, pl.Series([user.id for user in reading.records], dtype=pl.String))
        users = [user for user in reading.records if user.id not in gone]
        merged = records.get(Kind.USER, [user.id for user in users])
        for user in users:
            stored = merged.setdefault(user.id, {"interests": [], "attributes": {}})
            attributes = stored["attributes"] | user.attributes
            stored["attributes"] = {column: value for column, value in attributes.items() if value}
            if user.interests is not None:
                stored["interests"] = [" ".join(keyword.split()) for keyword in user.interests]
        state_users(context.stores.graph, {id: user["interests"] for id, user in merged.items()})
        changed = len(records.put(Kind.USER, merged))
    return IngestReport(
        changed, len(users) - changed, reading.refusals + _blocked(table, len(reading.records) - len(users))
    )


def ingest_groups(context: Context, table: Table, columns: Columns, replace: bool) -> IngestReport:
    records, reading = context.stores.records, read_groups(table, columns)
    with records.lock("people"):
        rows = reading.records.filter(~pl.col("user").is_in(list(_gone(context, reading.records["user"]))))
        given = {group: set(users) for group, users in rows.group_by("group").agg("user").iter_rows()}
        stored = records.get(Kind.GROUP, given)
        before = {group: set(stored.get(group, ())) for group in given}
        after = given if replace else {group: given[group] | before[group] for group in given}
        listed = {group: sorted(members) for group, members in after.items()}
        state_groups(context.stores.graph, listed)
        records.put(Kind.GROUP, listed)
    added = sum(len(after[group] - before[group]) for group in given)
    removed = sum(len(before[group] - after[group]) for group in given)
    refusals = reading.refusals + _blocked(table, len(reading.records) - len(rows))
    return IngestReport(added, len(rows) - added, refusals, [f"memberships removed: {removed}"] * bool(removed))


def _gone(context: Context, users: pl.Series) -> set[str]:
    """Those who were forgotten, and have not acted since."""
    records = context.stores.records
    marked = forgotten(records, Kind.USER, users)
    return marked.keys() - {event.user for event in records.histories(marked)}


def _blocked(table: Table, count: int) -> list[Refusal]:
    # No line is given: the report would otherwise point at the forgotten person.
    return [Refusal(input_name(table), None, "the row is about a user or item that was forgotten")] * count
