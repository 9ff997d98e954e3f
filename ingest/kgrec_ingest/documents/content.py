"""What each type's reader finds in a file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path

from kgrec_ingest.records import Item


@dataclass
class Content:
    paragraphs: Iterable[str]
    title: str = ""
    authors: str | list[str] = ""
    keywords: str | list[str] = ""
    date: str = ""
    note: str = ""

    def item(self, id: str, path: Path) -> Item:
        """Every field is set, so that a changed document clears what it no longer says."""
        # A comma parts "Ann Lee, Bo Chen" but not "Austen, Jane".
        authors = _values(
            self.authors, r";" if not re.fullmatch(r"\S+ [^,;]+(, \S+ [^,;]+)+", str(self.authors)) else ","
        )
        return Item(
            id,
            title=" ".join(self.title.split()) or path.stem,
            text="\n\n".join(filter(None, (text.replace("\0", "").strip() for text in self.paragraphs))),
            links={"authors": authors, "keywords": _values(self.keywords, "[;,|]")},
            attributes={"date": _day(self.date.strip())},
            note=self.note,
        )


def heading_of(paragraphs: list[str]) -> str:
    """In a file with no markup, a short first line that stands alone and is no sentence."""
    return paragraphs[0] if len(paragraphs) > 1 and re.fullmatch(r".{0,150}[^.,:\n]", paragraphs[0]) else ""


def _values(given: str | list[str], separator: str) -> list[str]:
    values = re.split(separator, given) if isinstance(given, str) else given
    return list(dict.fromkeys(filter(None, (" ".join(value.split()) for value in values))))


def _day(date: str) -> str:
    """ISO 8601 from the spellings of PDF, XML and RSS; any other stays as typed."""
    if match := re.match(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)", date):
        return "-".join(match.groups())
    with suppress(ValueError):
        return parsedate_to_datetime(date).date().isoformat()
    return date
