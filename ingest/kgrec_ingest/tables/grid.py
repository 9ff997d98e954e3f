"""A table as text cells with their line numbers, whatever format it came in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.ids import CALL, IS_CALL, MAX_ID_LENGTH
from kgrec_ingest.records import Reading, Records, Refusal
from kgrec_ingest.tables.roles import EDGE_ROLES, Roles

LINE = "#line"  # no column's key starts with "#"
MAX_REFUSALS = 1_000_000  # past this the file is at fault, and listing its rows would only fill the memory


@dataclass
class Refused:
    """A table's refusals, and the ids that may be in those rows, which a sync must not withdraw."""

    file: str
    refusals: list[Refusal] = field(default_factory=list)
    ids: set[str] = field(default_factory=set)
    nameless: Refusal | None = None

    def add(self, line: int | None, cause: str, ids: Iterable[str] | None) -> None:
        """`ids` is None where there is no telling what the row is about."""
        self.refusals.append(Refusal(self.file, line, cause))
        self.ids.update(id.strip() for id in ids or ())
        if ids is None:
            self.nameless = self.nameless or self.refusals[-1]
        if len(self.refusals) > MAX_REFUSALS:
            raise InputError(f"{cause} (more than {MAX_REFUSALS:,} rows are refused, so none is read)", self.file, line)


@dataclass
class Cells:
    """What a format's reader gives: a text column for each name in the header, in order, and then LINE.

    An empty cell is "". Null is a key that a JSON row leaves out.
    """

    header: list[str]
    frame: pl.DataFrame
    refused: Refused


class Grid:
    """The rows that have their ids. A column's key is its role, or else its name in lower case."""

    def __init__(self, cells: Cells, roles: Roles) -> None:
        self.file, self.refused, self._ids = cells.refused.file, cells.refused, list(roles.required)
        positions = roles.assign(cells.header, self.file)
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

        if len(self.rows) > 2 and self._is_totals(frame.row(-1)[:-1]):
            self.refused.add(self.rows[LINE][-1], "looks like a row of totals", filter(None, frame.row(-1)[:-1]))
            self.rows = self.rows.head(-1)
        if len(positions) > 1:
            is_header = pl.all_horizontal(pl.col(role) == name for role, name in self.names.items())
            self.refuse(is_header, pl.lit("repeats the header"))
        for role in roles.required:
            id = pl.col(role)
            self.refuse(id.fill_null("") == "", pl.lit(f"the {role} is empty"), is_named=False)
            self.refuse(
                id.str.contains(r"[\x00-\x1f]"),
                pl.lit(f"the {role} holds a line break, tab or control character; look for a stray quote"),
                is_named=False,
            )
            self.refuse(id.str.len_bytes() > MAX_ID_LENGTH, pl.lit(f"the {role} is longer than {MAX_ID_LENGTH} bytes"))
            if roles.required != EDGE_ROLES.required:  # a graph's ids are written as IRIs
                self.refuse(id.str.contains(CALL), pl.lit(f"the {role} {IS_CALL}"))

    def _is_totals(self, row: tuple[str | None, ...]) -> bool:
        """`Total`, and then only numbers. With all its ids, a row of a log may be a real one."""
        label, *sums = filter(None, row)
        is_whole = len(self._ids) > 1 and all(self.rows.select(self._ids).row(-1))
        are_sums = bool(sums) and not any(re.search(r"[^\W\d]", cell) for cell in sums)
        return bool(re.fullmatch("(grand )?totals?:?", label, re.IGNORECASE)) and are_sums and not is_whole

    def refuse(self, condition: pl.Expr | pl.Series, cause: pl.Expr, is_named: bool = True) -> None:
        """Turn the rows that meet the condition into refusals."""
        refused = self.rows.select(condition).to_series().fill_null(False)
        if refused.any():
            causes = self.rows.filter(refused).select(LINE, cause.alias("#cause"), *self._ids)
            for line, text, *ids in causes.iter_rows():
                self.refused.add(line, text, filter(None, ids) if is_named else None)
            self.rows = self.rows.filter(~refused)

    def reading(self, records: Records) -> Reading[Records]:
        refusals = sorted(self.refused.refusals, key=lambda refusal: refusal.line or 0)
        return Reading(records, refusals, self.refused.ids, self.refused.nameless, self._look_alikes())

    def _look_alikes(self) -> list[str]:
        """Ids stay as typed, but `LAB` beside `lab`, or an accent in two encodings, is more likely a slip."""
        notes = []
        for role in self._ids:
            ids = self.rows[role].filter(self.rows[role].str.contains(r"[^0-9]")).unique()
            keys = ids.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
            if len(twins := keys.filter(keys.is_duplicated())):
                example = " and ".join(map(repr, ids.filter(keys == twins.min()).sort().head(2)))
                notes.append(f"{self.file}: {len(twins)} {role} ids look alike and are kept apart, such as {example}")
        return notes


def quoted(column: str) -> pl.Expr:
    """A cell as a message shows it."""
    return pl.format("'{}'", pl.col(column).str.head(60))


def _joined(columns: list[pl.Expr]) -> pl.Expr:
    """Columns of one name, such as several called `tag`, are one column of several values."""
    return columns[0] if len(columns) == 1 else pl.concat_str(columns, separator="|", ignore_nulls=True)
