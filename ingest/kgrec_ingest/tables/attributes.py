"""One spelling for the numbers and dates among attributes, so that a filter does not depend on who saved the file."""

from collections.abc import Sequence

import polars as pl

from kgrec_ingest.tables.times import YEAR_LAST, parse_times

_WITH_COMMA = r"^-?(?:\d+|\d{1,3}(?:[.\s']\d{3})+)(?:,\d+)?$"  # 1.234,5
_WITH_POINT = r"^-?(?:\d+|\d{1,3}(?:,\d{3})+)(?:\.\d+)?$"  # 1,234.5
_DATE = (
    rf"{YEAR_LAST}$|^\d{{4}}[/.]\d\d?[/.]\d\d?$|^\d\d?[ -][A-Za-z]{{3,9}}[ -]\d{{4}}$|^[A-Za-z]{{3,9}} \d\d?, \d{{4}}$"
)


def standard(column: Sequence[str] | pl.Series) -> list[str]:
    """1234.5 and 2021-03-24, where the whole column can be read in only one way. Otherwise as typed."""
    cells = pl.Series(column, dtype=pl.String)
    filled = cells.filter(cells != "")
    if filled.str.contains(_WITH_COMMA).all() and filled.str.contains(r",\d\d?$").any():
        return cells.str.replace_all(r"[.\s']", "").str.replace(",", ".", literal=True).to_list()
    if filled.str.contains(_WITH_POINT).all() and filled.str.contains(r",.*\.|\.\d\d?$").any():
        return cells.str.replace_all(",", "", literal=True).to_list()
    if len(filled) and filled.str.contains(_DATE).all() and not (times := parse_times(filled, None)).has_nulls():
        days = dict(zip(filled, times.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d"), strict=True))
        return cells.replace(days).to_list()
    return cells.to_list()
