"""Usage logs."""

from collections.abc import Collection, Mapping
from typing import get_args

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.frames import EVENTS
from kgrec_ingest.records import Reading
from kgrec_ingest.tables.grid import LINE, Grid, quoted
from kgrec_ingest.tables.roles import EVENT_ROLES, squash
from kgrec_ingest.tables.sources import Table, open_table
from kgrec_ingest.tables.times import YEAR_LAST, DateOrder, are_day_numbers, parse_times

PARSED = "#parsed"
MISSING = ["NA", "N/A", "n/a", "NULL", "null", "None", "\\N"]  # as R, databases and people leave a cell empty


def read_events(
    table: Table,
    columns: Mapping[str, str] | None = None,
    *,
    actions: Collection[str],
    rating_scale: tuple[float, float] | None = None,
    date_order: DateOrder | None = None,
) -> Reading[pl.DataFrame]:
    """The events in the table's order, with the schema `frames.EVENTS`."""
    if date_order not in (None, *get_args(DateOrder)):
        raise InputError(f"the date order is day-first or month-first, not {date_order!r}")
    grid = open_table(table, EVENT_ROLES, columns)
    optional = [role for role in ("rating", "timestamp") if role in grid.names]
    grid.rows = grid.rows.with_columns(pl.col(optional).replace(MISSING, ""))
    _read_actions(grid, actions)
    if "rating" in grid.names:
        _read_ratings(grid, rating_scale)
    if "timestamp" in grid.names:
        _read_times(grid, date_order)
    absent = [pl.lit(None, EVENTS[role]).alias(role) for role in ("rating", "timestamp") if role not in grid.names]
    return grid.reading(grid.rows.with_columns(absent).select(EVENTS.names()))


def _read_actions(grid: Grid, actions: Collection[str]) -> None:
    action = pl.col("action").fill_null("").str.to_lowercase() if "action" in grid.names else pl.lit("")
    grid.rows = grid.rows.with_columns(action=action)
    grid.refuse(
        ~pl.col("action").is_in(["", *(name.lower() for name in actions)]),
        pl.format("unknown action {}; add it under [actions] in kgrec.toml with a weight", quoted("action")),
    )


def _read_ratings(grid: Grid, scale: tuple[float, float] | None) -> None:
    cells = grid.rows["rating"]
    ratings = cells.cast(pl.Float64, strict=False)
    if (ratings.is_null() & (cells != "")).any():
        cells = cells.str.normalize("NFKC").str.replace("−", "-", literal=True)
        # 1,234 is a decimal only in a column that also has the likes of 4,5.
        if cells.str.contains(r"^[-+]?\d+,(?:\d{1,2}|\d{4,})$").any():
            cells = cells.str.replace(",", ".", literal=True)
        ratings = cells.cast(pl.Float64, strict=False)
    grid.rows = grid.rows.with_columns(ratings.alias(PARSED))
    rating = pl.col(PARSED)
    grid.refuse(
        (pl.col("rating") != "") & ~rating.is_finite().fill_null(False),
        pl.format("the rating {} is not a plain number such as 4.5; leave it empty for none", quoted("rating")),
    )
    if scale:
        low, high = scale
        cause = pl.format(f"the rating {{}} is outside the scale {low:g} to {high:g}", quoted("rating"))
        grid.refuse(~rating.is_between(low, high), cause)
    grid.rows = grid.rows.with_columns(rating=rating)


def _read_times(grid: Grid, order: DateOrder | None) -> None:
    cell = pl.col("timestamp").fill_null("")
    if squash(grid.names["timestamp"]) == "time" and "date" in grid.other_columns:
        is_time_of_day = cell.str.contains(r"^\d\d?:\d\d|^$")
        cell = pl.when(is_time_of_day).then(pl.col("date").fill_null("") + " " + cell).otherwise(cell)
        cell = cell.str.strip_chars()
    grid.rows = grid.rows.with_columns(timestamp=cell)
    cells = grid.rows["timestamp"]
    if are_day_numbers(cells):
        line, first = grid.rows.filter(cells != "").select(LINE, "timestamp").row(0)
        cause = f"the time {first} looks like a spreadsheet's day number; format the column as dates and save it again"
        raise InputError(cause, grid.file, line)
    grid.rows = grid.rows.with_columns(parse_times(cells, order).alias(PARSED))

    unread = (pl.col("timestamp") != "") & pl.col(PARSED).is_null()
    if order is None:
        grid.refuse(
            unread & pl.col("timestamp").str.contains(YEAR_LAST),
            pl.format(
                "cannot tell the day from the month in {}; give --date-order day-first or month-first",
                quoted("timestamp"),
            ),
        )
    date = f"a {order} date, " if order else ""
    cause = f"cannot read the time {{}}; write {date}2021-03-04T17:30:00+01:00 or seconds since 1970"
    grid.refuse(unread, pl.format(cause, quoted("timestamp")))
    grid.rows = grid.rows.with_columns(timestamp=pl.col(PARSED))
