"""Library records in MARC21 and MARCXML."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from xml.sax import SAXException

import pymarc
from lxml import etree, sax

from kgrec_ingest.documents.markup import parse_xml
from kgrec_ingest.errors import InputError
from kgrec_ingest.ids import CALL, IS_CALL, MAX_ID_LENGTH
from kgrec_ingest.records import Item, Reading, Refusal


def read_marc(content: bytes, path: Path) -> Reading[list[Item]]:
    """An item for each record. A refusal's line is the record's number."""
    reading: Reading[list[Item]] = Reading([])
    records = _binary_records(content) if content[:5].isdigit() else _xml_records(content, path)
    for number, record in enumerate(records, 1):
        if record is None:
            cause = "a damaged MARC record"
        elif not (id := _control(record, "001").strip() or _first(record, "020", "a")):
            cause = "the record has no control number (001) or ISBN"
        elif len(id.encode()) > MAX_ID_LENGTH or re.search(CALL, id):
            cause = f"its id is longer than {MAX_ID_LENGTH} bytes, or {IS_CALL}"
        else:
            reading.records.append(_item(id, record))
            continue
        reading.refusals.append(Refusal(str(path), number, cause))
        reading.nameless = reading.refusals[0]
    if not reading.records and not reading.refusals:
        raise InputError("holds no MARC records", str(path))
    return reading


def _binary_records(content: bytes) -> Iterator[pymarc.Record | None]:
    # One reader a record, since a reader gives up on the whole file at the first wrong length.
    for chunk in filter(None, map(bytes.strip, content.split(b"\x1d"))):
        yield next(pymarc.MARCReader(chunk + b"\x1d", hide_utf8_warnings=True)) if len(chunk) > 24 else None


def _xml_records(content: bytes, path: Path) -> Iterator[pymarc.Record | None]:
    for element in parse_xml(content, path).iter("{*}record"):
        if element.find("{*}datafield") is not None or element.find("{*}controlfield") is not None:
            handler = pymarc.XmlHandler()
            try:
                sax.saxify(element, handler)
                yield handler.records[0]
            except (KeyError, ValueError, SAXException, etree.LxmlError, pymarc.PymarcException):
                yield None


def _item(id: str, record: pymarc.Record) -> Item:
    year = re.search(r"\d{4}", f"{_control(record, '008')[7:11]} {_first(record, '264 260', 'c')}")
    subjects = _values(record, "600 610 611 630 650 651 653 655", "a") + _values(record, "650 651", "x")
    return Item(
        id,
        title=_first(record, "245", "abnp") or id,
        text="\n\n".join(_values(record, "520 505", "abt")),
        links={
            "authors": _values(record, "100 110 111 700 710 711", "a"),
            "subjects": list(dict.fromkeys(subjects)),
            "publisher": _values(record, "264 260", "b")[:1],
            "series": _values(record, "440 490 830", "a")[:1],
            "language": re.findall("[a-z]{3}", _control(record, "008")[35:38]),
        },
        attributes={"date": year[0] if year else "", "isbn": _first(record, "020", "a").partition(" ")[0]},
    )


def _control(record: pymarc.Record, tag: str) -> str:
    return "".join(field.data or "" for field in record.get_fields(tag)[:1])


def _first(record: pymarc.Record, tags: str, codes: str) -> str:
    return next(iter(_values(record, tags, codes)), "")


def _values(record: pymarc.Record, tags: str, codes: str) -> list[str]:
    """Without the punctuation that cataloguers end a field with. An initial keeps its full stop."""
    texts = (" ".join(field.get_subfields(*codes)) for field in record.get_fields(*tags.split()))
    tidied = (re.sub(r"(?<!\b[A-Z])\.$", "", " ".join(text.split()).rstrip(" /:;,=")) for text in texts)
    return list(dict.fromkeys(unicodedata.normalize("NFC", text) for text in tidied if text))
