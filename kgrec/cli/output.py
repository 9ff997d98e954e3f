"""Results as a table, CSV or JSON. Users' text stays text, in a terminal and in a spreadsheet."""

from __future__ import annotations

import csv
import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from kgrec.cli.options import Format
from kgrec_ingest.ids import CALL, MAX_ID_LENGTH

if TYPE_CHECKING:
    import polars as pl

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_WIDEST_COLUMN = 60  # a longer cell is not cut, but pads no others
# Where a spreadsheet may start a cell, and would run it: one whose separator is `;` or a tab splits a line there.
_FORMULA = re.compile(r"^(?=\s*+[-=+@]|[\t\r])|(?<=[;\t\r\n])(?=[ \"]{0,20}+(?:=|[-+@]\S))")
_IDS = ("user", "item")  # columns that scripts read


def print_results(results: Iterable[Any], format: Format, columns: Sequence[str]) -> None:
    """Hits or recommendations. CSV has the given columns; JSON has all."""
    if format == "csv":
        _print_csv(results, columns)
    elif format == "json":
        _print_json(results)
    else:
        _print_table(results)


def print_facts(facts: dict[str, Any], format: Format) -> None:
    print(json.dumps(facts, indent=2, ensure_ascii=False) if format == "json" else "\n".join(_outline(facts, "")))


def print_frame(frame: pl.DataFrame, format: Format) -> None:
    if format == "json":
        print(json.dumps(frame.to_dicts(), indent=2, ensure_ascii=False))
    elif format == "csv":
        writer, written = (
            csv.writer(sys.stdout, lineterminator="\n"),
            [_id if c in _IDS else _inert for c in frame.columns],
        )
        writer.writerow(frame.columns)
        writer.writerows([write(cell) for write, cell in zip(written, row, strict=True)] for row in frame.iter_rows())
    else:
        rows = [["" if cell is None else plain(cell) for cell in row] for row in (frame.columns, *frame.rows())]
        widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _inert(cell: object) -> object:
    """What a spreadsheet would run as a formula is marked as text. A negative number stays a number."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) and not re.fullmatch(r"-[\d.]+", cell) else cell


def _id(cell: object) -> object:
    """Exactly as stored. Ingest refuses an id that calls anything, but a query can give any value that name."""
    is_id = isinstance(cell, str) and cell.isprintable() and len(cell) <= MAX_ID_LENGTH and not re.search(CALL, cell)
    return cell if is_id else _inert(cell)


def plain(text: object) -> str:
    """On one line, with nothing that a terminal would obey."""
    return _CONTROL.sub(" ", str(text))


def _print_csv(results: Iterable[Any], columns: Sequence[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    values, score, title = attrgetter(*columns), columns.index("score"), columns.index("title")
    inert_title = lru_cache(2**16)(_inert)  # the same titles come up in many lists
    for result in results:
        row = list(values(result))
        row[score] = f"{row[score]:.6g}"
        row[title] = inert_title(row[title])
        if columns[-1] == "reasons":
            row[-1] = _inert(" | ".join(row[-1]))
        writer.writerow(row)


def _print_json(results: Iterable[Any]) -> None:
    import msgspec

    separator = "\n"
    sys.stdout.write("[")
    for result in results:
        sys.stdout.write(separator + msgspec.json.encode(result).decode())
        separator = ",\n"
    print("\n]")


def _print_table(results: Iterable[Any]) -> None:
    user = None
    for result in results:
        if getattr(result, "user", None) not in (user, ""):
            print(f"{'' if user is None else chr(10)}For {plain(result.user)}:")
            user = result.user
        name = result.item if result.title == result.item else f"{result.title}  [{result.item}]"
        print(f"{result.rank:>3}. {plain(name)}  {result.score:.3f}")
        for reason in getattr(result, "reasons", ()):
            print(f"     why:  {plain(reason)}")
        for evidence in getattr(result, "evidence", ()):
            print(f"     also: {plain(evidence)}")


def _outline(facts: dict[str, Any], indent: str) -> Iterable[str]:
    for name, value in facts.items():
        head = f"{indent}{plain(name)}:"
        if isinstance(value, dict) and value:
            yield from (head, *_outline(value, indent + "  "))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield head
            for row in value:
                cells = (
                    f"({key} {', '.join(cell)})" if cell and isinstance(cell, list) else cell
                    for key, cell in row.items()
                )
                yield f"{indent}  " + "  ".join(plain(cell) for cell in cells if cell not in (None, "", []))
        elif value or value == 0:
            yield f"{head} {plain(', '.join(value) if isinstance(value, list) else value)}"
