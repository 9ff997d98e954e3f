"""Tables whose cells have types (frames, Parquet, JSON), spelt as the text that a CSV file would hold."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables.grid import LINE, Cells
from kgrec_ingest.tables.roles import MAX_COLUMNS, Roles, squash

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
    return Cells(header, pl.DataFrame(texts).with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)))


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
            except (json.JSONDecodeError, RecursionError) as error:
                yield line, error


def read_objects(objects: Iterable[tuple[int, object]], roles: Roles, file: str) -> Cells:
    """Numbered dicts. Their keys are the header, however each row spells them."""
    header: dict[str, str] = {}  # squashed name -> the first spelling
    column_of: dict[object, str] = {}
    rows, lines, refusals = [], [], []
    for line, row in objects:
        if not isinstance(row, Mapping):
            detail = f": {row.msg}" if isinstance(row, json.JSONDecodeError) else ""
            refusals.append(Refusal(file, line, f"not one JSON object{detail}"))
            continue
        if not row.keys() <= column_of.keys():
            column_of.update({key: header.setdefault(squash(str(key)), str(key)) for key in row})
            if len(header) > MAX_COLUMNS:
                raise InputError(f"has more than the limit of {MAX_COLUMNS} keys", file, line)
        cells = {column_of[key]: _text(value) for key, value in row.items()}
        if len(cells) < len(row):
            refusals.append(Refusal(file, line, "has two keys that differ only in case or punctuation"))
        elif not _is_unicode("".join(cells.values())):
            refusals.append(Refusal(file, line, "holds half of a surrogate pair, which is no character"))
        else:
            rows.append(cells)
            lines.append(line)
    if refusals and not header:
        raise InputError(f"{refusals[0].cause}; write one object on each line", file, refusals[0].line)
    names = list(header.values()) or [roles.chosen.get(role, role) for role in roles.required]
    columns = [pl.Series(str(i), [row.get(name) for row in rows], pl.String) for i, name in enumerate(names)]
    return Cells(names, pl.DataFrame([*columns, pl.Series(LINE, lines, pl.Int64)]), refusals)


def _is_unicode(text: str) -> bool:
    return text.isascii() or text.encode(errors="replace").decode() == text
