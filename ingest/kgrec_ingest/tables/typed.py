"""Tables whose cells have types (frames, Parquet, JSON), spelt as the text that a CSV file would hold."""

import ast
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.tables.datasets import from_amazon
from kgrec_ingest.tables.grid import LINE, Cells, Refused
from kgrec_ingest.tables.roles import MAX_COLUMNS, Roles, squash

MAX_ROWS = 100_000_000
TOO_MANY_ROWS = f"has more than the limit of {MAX_ROWS:,} rows; split it"
MAX_JSON_CELLS = 500_000_000  # rows times keys, however few of the keys each row has
MAX_LITERAL = 2**20  # characters; Python's parser takes some hundred bytes for each

# Numbers stay as typed: 9007199254740993 and 1.10 may be ids.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def read_frame(frame: Any, roles: Roles, file: str) -> Cells:
    """A pandas, polars or Arrow frame. A row's line is its number, from 1."""
    if hasattr(frame, "iloc"):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        header = [str(name) for name in frame.columns]
        columns = [_from_pandas(column) for _, column in frame.items()]
    else:
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
        header, columns = frame.columns, frame.get_columns()

    if len(frame) > MAX_ROWS:
        raise InputError(TOO_MANY_ROWS, file)
    role_at = {position: role for role, position in roles.assign(header, file).items()}
    texts = {}
    for position, column in enumerate(columns):
        role = role_at.get(position)
        if column.dtype.is_float() and role != "rating":
            column = column.fill_nan(None)
            exact_below = 2.0 ** (24 if column.dtype == pl.Float32 else 53)
            if role in roles.required and (column.abs() >= exact_below).any():
                cause = f"the ids in {header[position]!r} are floats too large to be exact; load them as text"
                raise InputError(cause, file)
        texts[str(position)] = _column_text(column).fill_null("")
    return Cells(header, pl.DataFrame(texts).with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)), Refused(file))


def _from_pandas(column: Any) -> pl.Series:
    """Column by column, since pandas allows mixed types. Its NaN means an empty cell."""
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    values = column.to_numpy()
    if values.dtype.kind in "iufM" and values.dtype == column.dtype:
        return pl.Series(column.dt.as_unit("us").to_numpy() if values.dtype.kind == "M" else values, nan_to_null=True)
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series(["" if missing else _text(value) for value, missing in cells], dtype=pl.String)


def _column_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([_text(value) for value in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _text(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(value).removesuffix(".0")
        case bytes():
            return value.decode(errors="backslashreplace")
        case dict():
            return json.dumps(value, ensure_ascii=False, default=str)
        case list() | tuple():
            return "|".join(map(_text, value))
        case set() | frozenset():
            return "|".join(sorted(map(_text, value)))
    return _text(value.tolist()) if hasattr(value, "tolist") else str(value)


def read_json(text: str, roles: Roles, file: str) -> Cells:
    """JSON Lines, or one array of objects."""
    if not text.lstrip().startswith("["):
        if re.match(r"\s*\{ *\n", text):
            raise InputError("holds one JSON object over many lines; write an array, or one object on each line", file)
        return read_objects(_json_lines(text), roles, file)
    try:
        return read_objects(enumerate(_JSON.decode(text), 1), roles, file)
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", file, error.lineno) from error
    except RecursionError as error:
        raise InputError("the JSON is nested too deeply", file) from error


def _json_lines(text: str) -> Iterator[tuple[int, object]]:
    for line, source in enumerate(text.split("\n"), 1):
        if source := source.strip():
            try:
                yield line, _JSON.decode(source)
            except json.JSONDecodeError as error:
                yield line, _python_literal(source) or error
            except RecursionError:
                yield line, json.JSONDecodeError("nested too deeply", source, 0)


def _python_literal(source: str) -> object:
    """Amazon's products of 2014 are Python's dicts, with single quotes. A literal runs no code."""
    try:
        return ast.literal_eval(source) if source.startswith("{'") and len(source) <= MAX_LITERAL else None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def read_objects(objects: Iterable[tuple[int, object]], roles: Roles, file: str) -> Cells:
    """Numbered dicts. Their keys are the header, however each row spells them."""
    header: dict[str, str] = {}  # squashed name -> the first spelling
    column_of: dict[object, str] = {}
    rows, lines, refused = [], [], Refused(file)
    for line, row in objects:
        if isinstance(row, json.JSONDecodeError):
            refused.add(line, f"not one JSON object: {row.msg}", _words(row.doc))
            continue
        if not isinstance(row, Mapping):
            refused.add(line, "not one JSON object", None)
            continue
        try:
            texts = {key: _text(value) for key, value in from_amazon(row, roles).items()}
        except (RecursionError, TypeError, ValueError):
            refused.add(line, "holds a value that is nested too deeply, or that JSON does not have", None)
            continue
        if not _is_unicode("".join([*map(str, texts), *texts.values()])):
            refused.add(line, "holds half of a surrogate pair, which is no character", texts.values())
            continue
        if not texts.keys() <= column_of.keys():
            column_of.update({key: header.setdefault(squash(str(key)), str(key)) for key in texts})
            if len(header) > MAX_COLUMNS:
                raise InputError(f"has more than the limit of {MAX_COLUMNS} keys", file, line)
        cells = {column_of[key]: text for key, text in texts.items()}
        if len(cells) < len(texts):
            refused.add(line, "has two keys that differ only in case or punctuation", texts.values())
        else:
            rows.append(cells)
            lines.append(line)
    if not header and (refusals := refused.refusals):
        raise InputError(f"{refusals[0].cause}; write one object on each line", file, refusals[0].line)
    if len(rows) * len(header) > MAX_JSON_CELLS:
        raise InputError(f"its rows times its keys are more than the limit of {MAX_JSON_CELLS:,}; split it", file)
    names = list(header.values()) or [roles.chosen.get(role, role) for role in roles.required]
    columns = [pl.Series(str(i), [row.get(name) for row in rows], pl.String) for i, name in enumerate(names)]
    return Cells(names, pl.DataFrame([*columns, pl.Series(LINE, lines, pl.Int64)]), refused)


def _words(broken: str) -> list[str] | None:
    """All that may be an id in a line that is not JSON. An escape could hide one."""
    return None if "\\" in broken else [*re.split("[\"']", broken), *re.split(r"[\s\"',:{}\[\]]", broken)]


def _is_unicode(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text
