"""What a catalogue's column holds, and how its cells split into values."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from kgrec_ingest.tables.roles import squash

Kind = Literal["links", "prose", "attribute"]

# A telling name decides first, so that one row is read as a thousand would be.
_TAG_NAMES = re.compile("(tags|keywords|genres|topics|categories|labels|themes|interests)$")
_PARTY_NAMES = re.compile("(author|creator|editor|director|actor|artist|publisher|provider|company|brand)s?$")
_LINK_NAMES = re.compile("(tag|keyword|genre|topic|category|subjects?)$")
_PROSE_NAMES = re.compile("(text|abstract|description|summary|synopsis|overview|subtitle|blurb)$|^(body|plot|notes?)$")
_CODE_NAMES = re.compile("(isbn|issn|doi|sku|asin|ean|upc|gtin|barcode|url|email)[0-9]*$")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LITERAL = re.compile(
    rf"""[-+−(]?(?:[$€£¥]|usd|eur|gbp)?\s?[-+−]?[.,]?\d[\d\s.,'/:+-]*+(?:e[-+]?\d+)?
        (?:[%$€£¥)]|usd|eur|gbp|[kmc]?[gml]|lbs?|oz|min|[kmg]b|pages|[ap]m|utc)?  # a number, date or measure
    | \d{{4}}-\d\d-\d\dT.+
    | (?:\w+,\ )?(?:\d{{1,2}}[\ -]{_MONTH}|{_MONTH}(?:\ \d{{1,2}})?),?[\ -]\d{{2,4}}(?:,?\ \d.*)?
    | (?:\w+://|www\.)\S+
    | \{{.*\}}  # nested JSON""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(r"(?=.*[\d@/])[^\s|]+")
_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "unknown"}

_SPLITTERS = {
    ";": re.compile(r"(?<!&amp);"),
    ",": re.compile(r",(?!\s*(?:inc|ltd|llc|plc|jr|sr)\b|\d{3}\b|[^()]{0,80}\))", re.IGNORECASE),
}
_PRINTED_LIST = re.compile(r"""\[\s*+(?:(?:'[^']*+'|"[^"]*+")\s*+,?\s*+)*+\]""")
PROSE_WORDS = 12
MOST = 0.9


def is_prose(column: str) -> bool:
    return bool(_PROSE_NAMES.search(squash(column)))


def names_parties(column: str) -> bool:
    return bool(_PARTY_NAMES.search(squash(column)))


def kind_of(column: str, cells: Sequence[str]) -> Kind:
    """`cells` are the column's cells that are not empty, once for each item that has them."""
    name = squash(column)
    if is_prose(column):
        return "prose"
    if _TAG_NAMES.search(name) or _PARTY_NAMES.search(name) or _LINK_NAMES.search(name):
        return "links"
    values = [cell for cell in cells if cell.lower() not in _NO_VALUE]
    if _CODE_NAMES.search(name) or not values:
        return "attribute"
    distinct = set(values)
    is_unique = len(distinct) >= MOST * len(values)

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(value)) for value in values) >= MOST * len(values)

    if re.search(r"[\W_]id$|(author|category|brand|genre)id$", column) and not is_unique:
        return "links"  # a number that items share, and that stands for something
    if mostly(_LITERAL) or (is_unique and mostly(_CODE)):
        return "attribute"
    pieces = [piece for cell in split_cells(column, list(distinct)) for piece in cell]
    is_long = sum(len(piece.split()) for piece in pieces) >= PROSE_WORDS * len(pieces) > 0
    return "prose" if is_long and len(distinct) > len(values) / 2 else "links"


def split_cells(column: str, cells: Sequence[str]) -> list[list[str]]:
    """Each cell's values. `|` always separates; a semicolon or comma only in a column that clearly has lists."""
    separator = _separator(squash(column), set(cells))

    def split(cell: str) -> Iterable[str]:
        if _PRINTED_LIST.fullmatch(cell):  # as pandas writes a list to CSV
            return (text[1:-1] for text in re.findall(r"""'[^']*'|"[^"]*\"""", cell))
        return separator.split(cell) if separator else cell.split("|")

    return [tidy(split(cell)) for cell in cells]


def tidy(values: Iterable[str]) -> list[str]:
    """Each value once, on one line."""
    return list(dict.fromkeys(filter(None, (" ".join(value.split()) for value in values))))


def _separator(name: str, cells: set[str]) -> re.Pattern[str] | None:
    if any("|" in cell for cell in cells):
        return None
    for mark, splitter in _SPLITTERS.items():
        lists = [pieces for cell in cells if mark in cell and len(pieces := tidy(splitter.split(cell))) > 1]
        if not lists:
            continue
        if _TAG_NAMES.search(name) or (mark == ";" and (_PARTY_NAMES.search(name) or _LINK_NAMES.search(name))):
            return splitter
        if _PARTY_NAMES.search(name):
            return None
        pieces = [piece for values in lists for piece in values]
        # Names have capitals, and mostly two parts. Tags come in any number, and recur in new combinations.
        are_plain_words = all(piece.islower() and piece.count(" ") < 3 for piece in pieces)
        recombine = len(set(pieces)) <= len(lists) and (mark == ";" or len(pieces) >= 2.25 * len(lists))
        if are_plain_words or recombine:
            return splitter
    return None
