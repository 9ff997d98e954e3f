"""Find dates, numbers and codes in English text, and give each its canonical form."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from kgrec_ontology.iris import STRING, XSD, local_name
from kgrec_ontology.ontology import Relation

DATE, MONTH, YEAR = XSD + "date", XSD + "gYearMonth", XSD + "gYear"
INTEGER, DECIMAL = XSD + "integer", XSD + "decimal"

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "bn": 9, "trillion": 12}
_WHOLE_NUMBER = r"\w*integer|int|long"
_ANY_NUMBER = r"decimal|double|float"
_NOT_TEXT = re.compile(rf"^(?:date|datetime|g?year|number|boolean|{_WHOLE_NUMBER}|{_ANY_NUMBER})$")
_LITERAL = re.compile(
    rf"""(?<![\w.,/-])(?:
        (?P<worded>(?:{_DAY}\s(?:of\s)?{_MONTH}\.? | {_MONTH}\.?(?:\s(?:the\s)?{_DAY})?)(?:\s?,\s?|\s(?:of\s)?)\d{{4}})
      | (?P<figures>\d{{4}}[-/]\d\d[-/]\d\d | \d\d?[-/.]\d\d?[-/.]\d{{4}})(?!-\d)
      | (?P<code>0\d+(?:-[\dX]+)* | \d+(?:-[\dX]+)+ | \d{{19,}})
      | (?P<number>-?(?:\d{{1,3}}(?:,\d{{3}}){{1,5}}|\d+)(?:\.\d+)?)
        (?:(?:\s|(?<=\d)(?=bn))(?P<scale>thousand|million|billion|bn|trillion))?
    )(?!\w|[.,]\d)""",
    re.VERBOSE | re.ASCII,
)


@dataclass(frozen=True)
class Literal:
    """A stretch of text that states a value."""

    start: int
    end: int
    value: str
    datatype: str


def find_literals(text: str) -> list[Literal]:
    """The values in a text. A date that could be read in two ways, such as 03-04-2021, stays a string."""
    return [Literal(*match.span(), *_read(match)) for match in _LITERAL.finditer(text)]


def takes_text(relation: Relation) -> bool:
    """Whether any words, such as a name, can be the relation's object."""
    return not relation.range or not all(map(_NOT_TEXT.search, _range_names(relation)))


def as_object(literal: Literal, relation: Relation) -> tuple[str, str] | None:
    """The value and datatype as the relation's range wants them, or None if it wants something else."""
    is_year = literal.datatype == INTEGER and re.fullmatch(r"[12]\d{3}", literal.value)
    for iri, name in zip(relation.range, _range_names(relation), strict=True):
        if is_year and re.fullmatch("date|datetime|g?year", name):
            return literal.value, YEAR
        if literal.datatype in (DATE, MONTH):
            if name in ("date", "datetime"):
                return literal.value, literal.datatype
        elif name == "number":  # informal ontologies call an ISBN a number too
            return literal.value, literal.datatype
        elif literal.datatype != STRING and re.fullmatch(_ANY_NUMBER, name):
            return literal.value, iri if iri.startswith(XSD) else literal.datatype
        elif literal.datatype == INTEGER and re.fullmatch(_WHOLE_NUMBER, name):
            return literal.value, INTEGER
    if relation.literal and takes_text(relation):
        return literal.value, STRING if relation.range else literal.datatype
    return None


def _range_names(relation: Relation) -> list[str]:
    return [local_name(iri).lower() for iri in relation.range]


def _read(match: re.Match[str]) -> tuple[str, str]:
    if match["number"]:
        number = Decimal(match["number"].replace(",", "")).scaleb(_SCALES.get(match["scale"], 0))
        return f"{number.normalize():f}", INTEGER if number == int(number) else DECIMAL
    if match["code"]:
        return match[0], STRING
    figures = [int(figure) for figure in re.findall(r"\d+", match[0])]
    if name := re.search(_MONTH, match[0]):
        month = _MONTHS.index(name[0][:3].lower()) + 1
        if len(figures) == 1:
            return f"{figures[0]:04}-{month:02}", MONTH
        readings = [(figures[1], month, figures[0])]
    else:
        first, second, last = figures
        readings = [(first, second, last)] if first > 31 else [(last, first, second), (last, second, first)]
    days = {day for reading in readings if (day := _day(*reading))}
    return (days.pop(), DATE) if len(days) == 1 else (match[0], STRING)


def _day(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None
