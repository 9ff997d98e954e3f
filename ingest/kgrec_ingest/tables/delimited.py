"""CSV and its relatives.

polars is fast, but knows no line numbers and pads or drops what does not fit. So it gets only the lines that
are plainly one whole row. The rest (cells of several lines, ragged rows, stray quotes) go to `csv` one by one.
"""

import csv
import re
from collections.abc import Iterator

import polars as pl

from kgrec_ingest.documents.files import MAX_TABLE_BYTES
from kgrec_ingest.tables.grid import LINE, Cells, Refused
from kgrec_ingest.tables.roles import HEADER_SEARCH_ROWS, MAX_COLUMNS, Roles, widest

SEPARATORS = ",\t;|"
STRAY_QUOTE = 'has a stray quote; put quotes around the whole cell, and write a quote inside it as ""'


def read_delimited(text: str, roles: Roles, file: str) -> Cells:
    csv.field_size_limit(MAX_TABLE_BYTES - 1)  # the default stops at 128 kB, less than a long text
    lines = pl.Series("text", [text]).str.split("\n").explode()
    separator, header, start = _find_header(lines, roles)
    roles.assign(header, file)  # fail before the work
    width = len(header)
    named = max(position for position, name in enumerate(header, 1) if name.strip())

    body = lines.to_frame().with_row_index(LINE, offset=1).slice(start).cast({LINE: pl.Int64})
    body = body.filter(pl.col("text").str.contains(rf"[^\s{separator}]"))
    cell = rf'(?:[^"{separator}]*|"(?:[^"]|"")*")'
    whole_row = rf"^{cell}(?:[{separator}]{cell}){{{named - 1}}}[{separator}]{{{width - named}}}$"
    is_plain = body["text"].str.contains(whole_row)

    rows, refused = [], Refused(file)
    continued: list[int] = []
    end = 0
    for line in body.filter(~is_plain)[LINE]:
        if line <= end:
            continue
        cells, end = _read_row(lines, line - 1, separator, width)
        continued += range(line + 1, end + 1)
        if cells is None:
            pieces = lines[line - 1].split(separator)
            refused.add(line, STRAY_QUOTE, [*pieces, *(piece.strip('" ') for piece in pieces)])
        elif len(cells) >= named and not "".join(cells[named:]).strip():
            rows.append([*cells[:named], line])
        elif "".join(cells).strip():
            hint = f"; put quotes around a cell that holds {separator!r}" if len(cells) > named else ""
            pieces = re.split(f"[{SEPARATORS}\n]", separator.join(cells))  # it may have the wrong separator
            refused.add(line, f"has {len(cells)} cells, but the header has {named}{hint}", [*cells, *pieces])

    plain = body.filter(is_plain & ~pl.col(LINE).is_in(continued))
    frame = _read_plain(plain["text"], separator, width)[:, :named].with_columns(plain[LINE])
    if rows:
        frame = pl.concat([frame, pl.DataFrame(rows, schema=frame.schema, orient="row")]).sort(LINE)
    return Cells(header[:named], frame, refused)


def _find_header(lines: pl.Series, roles: Roles) -> tuple[str, list[str], int]:
    """The separator, the header, and the index of the line below it."""
    top = lines.str.contains(r"\S").arg_true().head(HEADER_SEARCH_ROWS).to_list()
    options = []
    for separator in SEPARATORS:
        parsed = [_read_row(lines, index, separator, MAX_COLUMNS) for index in top]
        rows = [cells or [] for cells, _ in parsed]
        found = roles.header_among(rows)
        index = widest(rows) if found is None else found
        rank = (found is not None, len(rows[index]) > 1, -index, len(rows[index]))
        options.append((rank, (separator, rows[index], parsed[index][1])))
    return max(options, key=lambda option: option[0])[1]


def _read_plain(lines: pl.Series, separator: str, width: int) -> pl.DataFrame:
    header = separator.join(map(str, range(width)))
    content = pl.concat([pl.Series([header]), lines]).str.join("\n").cast(pl.Binary).item()
    return pl.read_csv(content, separator=separator, infer_schema=False, empty_string_is_null=False)


def _read_row(lines: pl.Series, start: int, separator: str, width: int) -> tuple[list[str] | None, int]:
    """The cells of the row that starts at this index, and the index after it. A stray quote spoils one line."""
    taken: list[str] = []

    def feed() -> Iterator[str]:
        closed = 0  # a row cannot close more cells than it has, which keeps the search short
        while start + len(taken) < len(lines) and closed <= width:
            taken.append(lines[start + len(taken)])
            closed += '"' in taken[-1].replace('""', "")
            yield taken[-1].rstrip(" ") + "\n"

    try:
        cells = next(csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        # Many programs write tab-separated files with no quoting, so there a quote is only a character.
        is_literal = separator == "\t" and taken[0].count('"') % 2 == 0
        return taken[0].split("\t") if is_literal else None, start + 1
    # Two stray quotes make one valid cell of all the rows between them. Prose has spaces after its commas.
    if len(taken) > 2 and all(len(re.findall(rf"[{separator}](?! )", line)) == width - 1 > 0 for line in taken):
        return None, start + 1
    return cells, start + len(taken)
