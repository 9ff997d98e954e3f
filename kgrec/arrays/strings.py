"""Lists of strings that are read from a memory map one at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from hashlib import blake2b

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy


def digest(id: str) -> int:
    """An id's 64-bit hash: its key in an id map, and all that is kept of it once it is forgotten."""
    return int.from_bytes(blake2b(id.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


@dataclass
class Strings:
    """Packed strings, and those that were set or added since they were packed."""

    text: ndarray  # UTF-8
    starts: ndarray
    changed: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, strings: Iterable[str]) -> Strings:
        encoded = [string.encode() for string in strings]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)]))

    def __getitem__(self, index: int) -> str:
        text, starts = self._views
        if index in self.changed or index + 1 >= len(starts):
            return self.changed.get(index, "")
        return str(text[starts[index] : starts[index + 1]], "utf-8")

    @lazy
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.text.data, self.starts.data

    def updated(self, strings: Mapping[int, str]) -> Strings:
        return replace(self, changed={**self.changed, **strings})

    def packed(self, count: int) -> Strings:
        return Strings.of(map(self.__getitem__, range(count)))


@dataclass
class IdMap:
    """Distinct strings and their numbers. Looking one up reads no others."""

    strings: Strings
    digests: ndarray  # sorted
    numbers: ndarray  # of the strings with those digests
    added: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, ids: Iterable[str] = ()) -> IdMap:
        ids = list(ids)
        digests = np.fromiter(map(digest, ids), np.int64, len(ids))
        order = np.argsort(digests, kind="stable")
        return cls(Strings.of(ids), digests[order], order)

    def __len__(self) -> int:
        return len(self.digests) + len(self.added)

    def __getitem__(self, number: int) -> str:
        return self.strings[number]

    def __iter__(self) -> Iterator[str]:
        return map(self.strings.__getitem__, range(len(self)))

    def __contains__(self, id: str) -> bool:
        return self.number(id) >= 0

    def number(self, id: str) -> int:
        """Its number, or -1."""
        if id in self.added:
            return self.added[id]
        for number in self._packed_with(digest(id)):
            if self.strings[number] == id:
                return number
        return -1

    def lookup(self, ids: Iterable[str]) -> ndarray:
        ids = list(ids)
        numbers = {id: self.number(id) for id in set(ids)}
        return np.fromiter(map(numbers.__getitem__, ids), np.int64, len(ids))

    def with_digest(self, key: int) -> list[int]:
        return [*self._packed_with(key), *(number for id, number in self.added.items() if digest(id) == key)]

    def extended(self, ids: Iterable[str]) -> IdMap:
        """A map that also holds these ids, the new ones numbered in sorted order."""
        new = dict(enumerate(sorted(id for id in set(ids) if id not in self), len(self)))
        if not new:
            return self
        added = self.added | {id: number for number, id in new.items()}
        return replace(self, strings=self.strings.updated(new), added=added)

    def without(self, numbers: Iterable[int]) -> IdMap:
        """A map in which these numbers stand for nothing. If their ids come back, they get new ones."""
        blanks = dict.fromkeys(numbers, "")
        added = {f"\0{number}" if number in blanks else id: number for id, number in self.added.items()}
        return replace(self, strings=self.strings.updated(blanks), added=added)

    def _packed_with(self, key: int) -> Iterator[int]:
        at = self.digests.searchsorted(key)
        while at < len(self.digests) and self.digests[at] == key:
            yield int(self.numbers[at])
            at += 1
