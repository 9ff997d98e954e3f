"""What the readers hand over."""

from collections.abc import Sized
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Records = TypeVar("Records", bound=Sized)
Other = TypeVar("Other", bound=Sized)


@dataclass(frozen=True)
class Refusal:
    """A row or file that was not taken. A whole file has no line."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{'' if self.line is None else f', line {self.line}'}: {self.cause}"


@dataclass
class Reading(Generic[Records]):
    """One input's rows: each is either a record or a refusal, and repeats are kept."""

    records: Records
    refusals: list[Refusal] = field(default_factory=list)
    refused_ids: set[str] = field(default_factory=set)  # all that may be an id in what was refused
    nameless: Refusal | None = None  # the first refusal of something whose id cannot be told
    notes: list[str] = field(default_factory=list)  # what was taken, and may not be what was meant

    def holding(self, records: Other) -> "Reading[Other]":
        return Reading(records, self.refusals, self.refused_ids, self.nameless, self.notes)


@dataclass
class Item:
    """A catalogue row or a document.

    What the input has no column for is None or absent, and leaves a stored value alone.
    An empty cell is "" or [], and clears it.
    """

    id: str
    title: str | None = None
    text: str | None = None
    links: dict[str, list[str]] = field(default_factory=dict)  # column -> values that become graph edges
    attributes: dict[str, str] = field(default_factory=dict)  # column -> a number, date or code
    audience: list[str] | None = None  # the groups that may see it; empty for everyone
    note: str = ""  # what of its document could not be read


@dataclass
class User:
    """A row of a users table. Absent and empty values mean what they do in an `Item`."""

    id: str
    interests: list[str] | None = None
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Name:
    """A stretch of text that names something of the class `type` (an IRI)."""

    start: int
    end: int
    type: str


@dataclass(frozen=True)
class Mention:
    """A stretch of text that refers to the instance `entity` (an IRI)."""

    start: int
    end: int
    entity: str
