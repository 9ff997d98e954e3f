"""Portraits as groups. They are kept apart from stored groups, so they replace none and open no audience."""

from kgrec.portraits import FEWEST
from kgrec.stores.protocols import Kind, RecordStore

PREFIX = "portrait:"
VOICES = 40  # members who stand for a portrait of any size
RECORD = "portraits"  # a STATE record: for each portrait that was last drawn, those members


def keep(records: RecordStore, voices: dict[str, list[str]]) -> None:
    """The caller holds the people lock."""
    records.put(Kind.STATE, {RECORD: voices})


def members_of(records: RecordStore, id: str) -> list[str]:
    """None unless the id is a portrait's. It is itself among them: having no audience, it keeps its list public."""
    voices = _kept(records).get(id, []) if id.startswith(PREFIX) else []
    return [*voices, id] if len(voices) >= FEWEST else []


def forget_member(records: RecordStore, user: str) -> None:
    """The caller holds the people lock."""
    if kept := _kept(records):
        keep(records, {id: [voice for voice in voices if voice != user] for id, voices in kept.items()})


def _kept(records: RecordStore) -> dict[str, list[str]]:
    return records.get(Kind.STATE, [RECORD]).get(RECORD, {})
