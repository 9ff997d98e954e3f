"""What is stored and no longer in the inputs. Nothing changes until a `Withdrawal` is carried out."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from kgrec.jobs import graph, items, people, sources
from kgrec.jobs.context import Context
from kgrec.jobs.origins import continued
from kgrec.stores.frames import among
from kgrec.stores.protocols import EVENT_KEY, Kind, live_id
from kgrec_ingest.frames import EVENTS, MEMBERSHIPS, TRIPLES
from kgrec_ingest.records import Item, Reading, User


@dataclass
class Withdrawal:
    noun: str
    names: list[str]  # of what goes
    size: int  # how many the inputs' earlier versions held
    carry_out: Callable[[], object]
    others: int = 0  # how many are left alone,
    whose: str = "of other inputs"  # and why


def missing_documents(context: Context, found: Reading[list[str]]) -> Withdrawal:
    return _missing_items(context, "documents", {*found.records, *found.refused_ids})


def missing_items(context: Context, readings: Sequence[Reading[list[Item]]]) -> Withdrawal:
    return _missing_items(context, "items", {row.id for one in readings for row in one.records} | _refused(readings))


def _missing_items(context: Context, noun: str, listed: set[str]) -> Withdrawal:
    records = context.stores.records
    stored = {
        id
        for id, record in records.get(Kind.ITEM).items()
        if items.is_listed(record) and bool(record["file"]) == (noun == "documents")
    }
    own = continued(records, Kind.ITEM, stored, listed)
    gone = sorted(own - listed)
    return Withdrawal(noun, gone, len(own), lambda: items.withdraw_items(context, gone), len(stored) - len(own))


def missing_users(context: Context, readings: Sequence[Reading[list[User]]]) -> Withdrawal:
    records = context.stores.records
    stored, listed = records.get(Kind.USER), {row.id for one in readings for row in one.records} | _refused(readings)
    own = continued(records, Kind.USER, stored, listed)
    gone = sorted(own - listed)
    return Withdrawal("users", gone, len(own), lambda: people.withdraw_users(context, gone), len(stored) - len(own))


def missing_memberships(context: Context, readings: Sequence[Reading[pl.DataFrame]]) -> Withdrawal:
    records, listed = context.stores.records, _rows(readings, MEMBERSHIPS)
    groups = records.get(Kind.GROUP)
    stored = pl.DataFrame([(id, user) for id, members in groups.items() for user in members], MEMBERSHIPS, orient="row")
    own = stored.filter(among("group", continued(records, Kind.GROUP, groups, set(listed["group"]))))
    gone = _unlisted(own, listed, MEMBERSHIPS.names(), _refused(readings))
    names = [f"{user} in {group}" for group, user in gone.iter_rows()]
    return Withdrawal(
        "memberships", names, len(own), lambda: people.leave_groups(context, gone), len(stored) - len(own)
    )


def missing_events(context: Context, readings: Sequence[Reading[pl.DataFrame]]) -> Withdrawal:
    records = context.stores.records
    stored = records.events()
    unlisted = _unlisted(stored, _rows(readings, EVENTS), EVENT_KEY, _refused(readings))
    marks = [live_id(*key) for key in unlisted.select(EVENT_KEY).iter_rows()]
    live = records.get(Kind.LIVE, marks)
    gone = unlisted.filter(pl.Series([mark not in live for mark in marks], dtype=pl.Boolean))
    time = pl.col("timestamp").cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    name = pl.concat_str("user", "item", pl.col("action").replace("", None), time, separator=", ", ignore_nulls=True)
    names, size = gone.select(name).to_series().to_list(), len(stored) - len(live)
    return Withdrawal("events", names, size, lambda: records.remove_events(gone), len(live), "that were recorded live")


def missing_triples(context: Context, readings: Sequence[graph.GraphReading]) -> Withdrawal:
    """An input continues the file at its own path, and any other of whose triples it has most."""
    columns, listed = TRIPLES.names(), _rows(readings, TRIPLES)
    stored = context.stores.graph.statements().filter(pl.col("source").str.starts_with(sources.FILE))
    sizes = dict(stored["source"].value_counts().iter_rows())
    shared = stored.join(listed, on=columns, how="semi")["source"].value_counts().iter_rows()
    files = {source for source, count in shared if count > sizes[source] / 2}
    files = (files | ({one.source for one in readings} & sizes.keys())) or set(sizes)
    own, is_refused = stored.filter(among("source", files)), graph.joins_any(_refused(readings))
    gone = own.filter(~is_refused).join(listed, on=columns, how="anti").unique(columns).sort(columns)
    names = [" ".join(triple) for triple in gone.select(columns[:3]).iter_rows()]
    outdated = files - {one.source for one in readings if len(one.records)}  # the rest replace themselves
    kept = own.filter(among("source", outdated), is_refused)
    return Withdrawal(
        "triples", names, own.n_unique(columns), lambda: graph.restate(context, outdated, kept), len(stored) - len(own)
    )


def _refused(readings: Iterable[Reading[Any]]) -> set[str]:
    return set().union(*(one.refused_ids for one in readings))


def _rows(readings: Iterable[Reading[pl.DataFrame]], schema: pl.Schema) -> pl.DataFrame:
    return pl.concat([schema.to_frame(), *(one.records for one in readings)])


def _unlisted(stored: pl.DataFrame, listed: pl.DataFrame, key: list[str], refused: Collection[str]) -> pl.DataFrame:
    """The first two columns of the key hold ids."""
    rows = stored.join(listed, on=key, how="anti", nulls_equal=True, maintain_order="left")
    return rows.filter(~(among(key[0], refused) & among(key[1], refused)))
