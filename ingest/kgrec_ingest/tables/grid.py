"""A table as text cells with their line numbers, whatever format it came in."""

from dataclasses import dataclass, field

import polars as pl

from kgrec_ingest.records import Reading, Records, Refusal
from kgrec_ingest.tables.roles import Roles

LINE = "#line"  # no column's key starts with "#"
MAX_ID_LENGTH = 1000


@dataclass
class Cells:
    """What a format's reader gives: a text column for each name in the header, in order, and then LINE.

    An empty cell is "". Null is a key that a JSON row leaves out.
    """

    header: list[str]
    frame: pl.DataFrame
    refusals: list[Refusal] = field(default_factory=list)


class Grid:
    """The rows that have their ids. A column's key is its role, or else its name in lower case."""

    def __init__(self, cells: Cells, roles: Roles, file: str) -> None:
        self.file, self.refusals = file, cells.refusals
        positions = roles.assign(cells.header, file)
        self.names = {role: cells.header[position].strip() for role, position in positions.items()}
        frame = cells.frame.with_columns(pl.exclude(LINE).str.strip_chars())
        frame = frame.filter(pl.any_horizontal(pl.exclude(LINE) != ""))

        others: dict[str, list[pl.Expr]] = {}
        for position, name in enumerate(cells.header):
            key = " ".join(name.lower().lstrip("# ").split())
            # A first column with no name is the row index that pandas and R write.
            is_filler = not key and (position == 0 or not (frame.to_series(position) != "").any())
            if position not in positions.values() and not is_filler:
                key = key or f"column {position + 1}"
                others.setdefault(f"other {key}" if key in positions else key, []).append(pl.nth(position))
        self.other_columns = list(others)
        self.rows = frame.select(
            LINE,
            *(pl.nth(position).alias(role) for role, position in positions.items()),
            *(_joined(columns).alias(key) for key, columns in others.items()),
        )

        if len(positions) > 1:
            is_header = pl.all_horizontal(pl.col(role) == name for role, name in self.names.items())
            self.refuse(is_header, pl.lit("repeats the header"))
        for role in roles.required:
            id = pl.col(role)
            self.refuse(id.fill_null("") == "", pl.lit(f"the {role} is empty"))
            self.refuse(
                id.str.contains(r"[\x00-\x1f]"),
                pl.lit(f"the {role} holds a line break, tab or control character; look for a stray quote"),
            )
            self.refuse(id.str.len_bytes() > MAX_ID_LENGTH, pl.lit(f"the {role} is longer than {MAX_ID_LENGTH} bytes"))

    def refuse(self, condition: pl.Expr | pl.Series, cause: pl.Expr) -> None:
        """Turn the rows that meet the condition into refusals."""
        refused = self.rows.select(condition).to_series().fill_null(False)
        if refused.any():
            causes = self.rows.filter(refused).select(LINE, cause.alias("cause"))
            self.refusals += [Refusal(self.file, line, text) for line, text in causes.iter_rows()]
            self.rows = self.rows.filter(~refused)

    def reading(self, records: Records) -> Reading[Records]:
        return Reading(records, sorted(self.refusals, key=lambda refusal: refusal.line or 0))


def quoted(column: str) -> pl.Expr:
    """A cell as a message shows it."""
    return pl.format("'{}'", pl.col(column).str.head(60))


def _joined(columns: list[pl.Expr]) -> pl.Expr:
    """Columns of one name, such as several called `tag`, are one column of several values."""
    return columns[0] if len(columns) == 1 else pl.concat_str(columns, separator="|", ignore_nulls=True)
