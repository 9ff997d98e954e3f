"""Storing events, and interests, as they happen."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from kgrec.errors import InputError, WorkspaceError
from kgrec.jobs.context import Context
from kgrec.jobs.people import read_log, store_events, store_users
from kgrec.jobs.report import IngestReport
from kgrec.recommend.audience import Audience
from kgrec.recommend.live import Live
from kgrec.settings import Settings
from kgrec.stores.protocols import Event, Kind, marker_id
from kgrec_ingest.frames import EVENTS
from kgrec_ingest.ids import CALL, MAX_ID_LENGTH
from kgrec_ingest.microseconds import MICROSECOND, to_microseconds
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables import read_users

Row = Mapping[str, Any]

ROWS = "<rows>"  # in place of a file's name


def record(context: Context, live: Live, events: Iterable[Row], user: str | None) -> IngestReport:
    """Events with no time happen now, in their order. A refusal's line is the event's place, from 1."""
    now = datetime.now(UTC)
    rows = {
        line: {**event, "timestamp": now + line * MICROSECOND} if event.get("timestamp") is None else event
        for line, event in enumerate(events, 1)
    }
    refusals = [] if user is None else _not_theirs(context, live, rows, user)
    for refusal in refusals:
        del rows[refusal.line or 0]
    report, lines = _store(context, list(rows.values())), list(rows)
    refusals += [replace(one, line=one.line and lines[one.line - 1]) for one in report.refusals]
    return replace(report, refusals=sorted(refusals, key=lambda refusal: refusal.line or 0))


def set_interests(context: Context, user: str, keywords: Iterable[str]) -> None:
    cell = "|".join([*keywords, ""])  # with a bar in the cell, a comma separates nothing
    report = store_users(context, ROWS, read_users([{"user": user, "interests": cell}]))
    for refusal in report.refusals:
        raise InputError(refusal.cause)


def _not_theirs(context: Context, live: Live, rows: Mapping[int, Row], user: str) -> list[Refusal]:
    """An item that is hidden from them is refused in the same words as one that does not exist."""
    visible = Audience(context.stores.records, user).items(str(row.get("item")) for row in rows.values())
    refusals = []
    for line, row in rows.items():
        if str(row.get("user")) != user:
            refusals.append(Refusal(ROWS, line, "the event is another user's"))
        elif str(row.get("item")) not in visible:
            refusals.append(Refusal(ROWS, line, f"there is no item '{row.get('item')}'"))
        elif row.get("rating") is not None and not context.settings.rating_scale and not _fits(row["rating"], live):
            refusals.append(Refusal(ROWS, line, "the rating is outside the range trained on: set `rating_scale`"))
    return refusals


def _fits(rating: object, live: Live) -> bool:
    """With no scale set, one user's rating of 1,000 would turn everyone else's into dislikes."""
    with suppress(WorkspaceError):  # nothing is trained yet
        if scale := live.view().data.feedback.rating_scale:
            return isinstance(rating, int | float) and scale[0] <= rating <= scale[1]
    return True


def _store(context: Context, rows: list[Row]) -> IngestReport:
    """The table reader takes ten times as long as the write, so it gets only what it may have to tidy or refuse."""
    records = context.stores.records
    events = [event for row in rows if (event := _plain(row, context.settings))]
    markers = [marker_id(*who) for event in events for who in ((Kind.USER, event.user), (Kind.ITEM, event.item))]
    if len(events) < len(rows) or records.get(Kind.FORGOTTEN, markers):
        return store_events(context, ROWS, read_log(context, rows, None, None), live=True)
    stored = records.add_events(pl.DataFrame(events, EVENTS, orient="row"), live=True) if events else 0
    return IngestReport(stored, len(events) - stored)


def _plain(row: Row, settings: Settings) -> Event | None:
    """The event, if it is well formed as it stands."""
    user, item, action, rating, moment = map(row.get, Event._fields)
    if isinstance(moment, str) and moment.endswith(("Z", "+00:00")) and moment[4:5] == moment[7:8] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(moment)
    low, high = settings.rating_scale or (-math.inf, math.inf)
    is_plain = (
        row.keys() <= set(Event._fields)
        and _is_plain_id(user)
        and _is_plain_id(item)
        and (action or "") in settings.action_weights
        and (rating is None or (type(rating) in (int, float) and math.isfinite(rating) and low <= rating <= high))
    )
    if is_plain and isinstance(moment, datetime) and moment.tzinfo is UTC:
        return Event(str(user), str(item), action or "", rating, to_microseconds(moment))
    return None


def _is_plain_id(id: object) -> bool:
    text = str(id) if type(id) in (str, int) else ""
    is_tidy = text.isprintable() and text == text.strip() and not re.search(CALL, text)
    return is_tidy and 0 < len(text.encode()) <= MAX_ID_LENGTH
