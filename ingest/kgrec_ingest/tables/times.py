"""Times as people and programs spell them, to microseconds since 1970 in UTC."""

import re
from datetime import datetime, timedelta, timezone
from typing import Literal

import polars as pl

from kgrec_ingest.microseconds import to_microseconds

DateOrder = Literal["day-first", "month-first"]

# The day and the month, in either order, and then the year.
YEAR_LAST = r"^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?([0-9]{4}|[0-9]{2})\b"
_FORMATS = [
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M%#z",
    "%Y-%m-%d %I:%M:%S%.f %p",
    "%Y-%m-%d %I:%M %p",
]
_LAST_SECOND = 253402300799  # of the year 9999
_FIRST_SECOND = -62135596800


def parse_times(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Null where a cell is empty, is no time, or could be two."""
    times = _from_numbers(cells)
    rest = (times.is_null() & (cells != "")).arg_true()
    if len(rest):
        times = times.scatter(rest, _from_text(cells.gather(rest), order))
    return times.set(~times.is_between(_FIRST_SECOND * 10**6, _LAST_SECOND * 10**6).fill_null(True), None)


def are_day_numbers(cells: pl.Series) -> bool:
    """Whether these are a spreadsheet's dates of 1995 to 2050 that lost their format, not hours of 1 January 1970."""
    cells = cells.filter(cells != "")
    if cells.is_empty() or not re.fullmatch(r"[345]\d{4}([.,]\d+)?", cells[0]):
        return False
    days = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return days.is_between(34700, 55000).all()


def _from_numbers(cells: pl.Series) -> pl.Series:
    """The size of a number tells its unit: as seconds, 10**11 would be in the year 5138."""
    for digits, layout in (("{8}", "%Y%m%d"), ("{14}", "%Y%m%d%H%M%S")):
        if cells.str.contains(f"^(?:[0-9]{digits})?$").all():
            dates = cells.str.to_datetime(layout, strict=False, time_unit="us")
            if dates.dt.year().is_between(1900, 2100).sum() > (cells != "").sum() / 2:
                return dates.cast(pl.Int64)
    whole, real = pl.col("whole"), pl.col("real")
    size = real.abs()
    scale = pl.when(size < 1e11).then(10**6).when(size < 1e14).then(10**3).otherwise(1)
    from_whole = pl.when(size < 1e17).then(whole * scale).otherwise(whole // 1000)
    from_real = pl.when(size < 1e17).then(real * scale).otherwise(real / 1000).round()
    numbers = pl.DataFrame({"whole": cells.cast(pl.Int64, strict=False), "real": cells.cast(pl.Float64, strict=False)})
    return numbers.select(pl.coalesce(from_whole, from_real.cast(pl.Int64, strict=False))).to_series()


def _from_text(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    times = _from_iso(cells)
    if not times.has_nulls():
        return times
    rest = times.is_null().arg_true()
    cells = _as_iso(cells.gather(rest), order)
    tidied = _from_iso(cells).fill_null(_from_numbers(_ungrouped(cells)))
    unusual = cells.filter(tidied.is_null()).unique()
    if len(unusual):
        parsed = pl.Series([_from_words(cell) for cell in unusual], dtype=pl.Int64)
        tidied = tidied.fill_null(cells.replace_strict(unusual, parsed, default=None))
    return times.scatter(rest, tidied)


def _from_iso(cells: pl.Series) -> pl.Series:
    # The year must have four digits: polars would read 03-04-21 as a day in the year 3.
    text = cells.set(~cells.str.contains("^[0-9]{4}-"), None).str.replace("T", " ", literal=True)
    times = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
    for layout in _FORMATS:
        if text.null_count() < len(text):
            parsed = text.str.to_datetime(layout, strict=False, time_unit="us", cache=False).cast(pl.Int64)
            times, text = times.fill_null(parsed), text.set(parsed.is_not_null(), None)
    return times


def _ungrouped(cells: pl.Series) -> pl.Series:
    """Numbers as a spreadsheet shows them: 1,700,000,000 and 1700000000,5."""
    cell = pl.first()
    is_grouped = cell.str.contains(r"^[0-9]{1,3}(?:[,.'\s][0-9]{3}){2,}$")
    number = pl.when(is_grouped).then(cell.str.replace_all("[^0-9]", ""))
    return cells.to_frame().select(number.otherwise(cell.str.replace(r"^([0-9]{9,}),", "${1}."))).to_series()


def _as_iso(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Put the year first, where the order of day and month is given, or the column's own dates prove it."""
    cells = cells.str.normalize("NFKC").str.replace(r"\s*(?:UTC|GMT)([-+][0-9]|$)", "${1}")
    cells = cells.str.replace(r"^([0-9]{4})[/.]([0-9]{1,2})[/.]", "${1}-${2}-")
    parts = cells.str.extract_groups(YEAR_LAST).struct.rename_fields(["a", "b", "year"]).struct.unnest()
    a, b, year = pl.col("a").cast(pl.Int32), pl.col("b").cast(pl.Int32), pl.col("year")
    has_century = year.str.len_bytes() == 4
    is_clear = pl.lit(True)
    if order is None:
        proofs = parts.filter(has_century).select(a=((a > 12) & (b <= 12)).any(), b=((b > 12) & (a <= 12)).any())
        day_first, month_first = proofs.row(0)
        order = "day-first" if day_first else "month-first"
        is_clear = has_century & ((a == b) | (day_first != month_first))
    day, month = (a, b) if order == "day-first" else (b, a)
    century = pl.when(has_century).then(pl.lit("")).when(year < "69").then(pl.lit("20")).otherwise(pl.lit("19"))
    iso = pl.format("{}{}-{}-{}{}", century, year, month, day, pl.col("cell").str.replace(YEAR_LAST + ",?", ""))
    return (
        parts.with_columns(cell=cells)
        .select(pl.when(is_clear).then(iso.fill_null(pl.col("cell"))).otherwise("cell"))
        .to_series()
    )


def _from_words(cell: str) -> int | None:
    """The rarer spellings, such as `4 March 2021, 5pm`."""
    from dateutil import parser

    starts_with_year = re.match(r"\d{4}-(0?\d|1[0-2])-|\d{8}T", cell)
    names_month = re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", cell, re.IGNORECASE)
    if len(cell) > 80 or not (starts_with_year or names_month):
        return None
    try:
        # dateutil fills in what is missing, so a whole date is one that two defaults agree on.
        first, second = (parser.parse(cell, default=datetime(2000 + n, n, n), tzinfos=_zone) for n in (1, 3))
    except (ValueError, ArithmeticError):
        return None
    return to_microseconds(first) if first == second else None


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        raise ValueError(f"{name} can mean several zones")
    return timezone(timedelta(seconds=offset or 0))
