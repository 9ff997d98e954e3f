"""The text models that a workspace has learned, as the record store keeps them."""

from hashlib import sha256
from typing import Literal, NamedTuple

from kgrec.stores.protocols import Kind, RecordStore

Skill = Literal["names", "relations", "topics"]

_PART_BYTES = 8_000_000  # a record on MongoDB holds 16 MB


class Learned(NamedTuple):
    digest: str
    parts: int

    @property
    def name(self) -> str:
        return f"learned {self.digest}"

    @property
    def record_ids(self) -> list[str]:
        return [f"{self.name} part {number}" for number in range(self.parts)]

    def read(self, records: RecordStore) -> bytes:
        stored = records.get(Kind.STATE, self.record_ids)
        return b"".join(stored[id] for id in self.record_ids)


def learned(records: RecordStore, skill: Skill) -> Learned | None:
    return next((Learned(*value) for value in records.get(Kind.STATE, [f"learned {skill}"]).values()), None)


def store_learned(records: RecordStore, skill: Skill, model: bytes | None) -> None:
    """Put a model in the place of the last one, or with None drop that. The caller holds the knowledge lock."""
    old, new = learned(records, skill), None
    if model is None:
        records.delete(Kind.STATE, [f"learned {skill}"])
    else:
        parts = [model[start : start + _PART_BYTES] for start in range(0, len(model), _PART_BYTES)]
        new = Learned(sha256(model).hexdigest()[:12], len(parts))
        records.put(Kind.STATE, dict(zip(new.record_ids, parts, strict=True)))
        records.put(Kind.STATE, {f"learned {skill}": new})
    if old and old != new:
        records.delete(Kind.STATE, old.record_ids)
