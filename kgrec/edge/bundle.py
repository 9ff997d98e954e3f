"""What a client downloads: a line with the format's version, and then compressed MessagePack."""

from __future__ import annotations

import zlib
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue, Edges
from kgrec.data.likeness import Features
from kgrec.errors import InputError
from kgrec.recommend.results import Recommendation
from kgrec.stores.protocols import Event
from kgrec.text.tfidf import TermWeights

FORMAT_VERSION = 1
MAX_BYTES = 2_000_000  # a bundle is smaller than this
MAX_UNPACKED = 20 * MAX_BYTES

_MAGIC = b"kgrec bundle "
_NUMBER, _VALUE = "<u2", "<f2"


class Packed(msgspec.Struct):
    """`Rows` at four bytes a cell."""

    lengths: bytes
    columns: bytes
    values: bytes

    @classmethod
    def of(cls, rows: Rows) -> Packed:
        assert rows.width <= np.iinfo(_NUMBER).max
        values = rows.values.clip(max=np.finfo(_VALUE).max).astype(_VALUE)
        return cls(rows.lengths.astype(_NUMBER).tobytes(), rows.columns.astype(_NUMBER).tobytes(), values.tobytes())

    def rows(self, height: int, width: int) -> Rows:
        lengths, columns = np.frombuffer(self.lengths, _NUMBER), np.frombuffer(self.columns, _NUMBER)
        values = np.frombuffer(self.values, _VALUE)
        # The compiled loops check no bounds.
        is_whole = len(lengths) == height and lengths.sum() == len(columns) == len(values)
        if not (is_whole and (columns < width).all() and np.isfinite(values).all() and (values >= 0).all()):
            raise ValueError("a table does not fit its items")
        return Rows.of(lengths, columns, values, width)


class Shelf(msgspec.Struct):
    """A small catalogue: the candidates in the server's order, and then the user's likings."""

    items: list[str]
    titles: list[str]
    terms: list[str]
    cidf: list[float]
    documents: Annotated[int, msgspec.Meta(ge=0)]
    text: Packed  # items x terms
    entities: list[str]
    labels: list[str]
    entity_text: Packed  # entities x terms
    annotations: Packed  # items x entities
    relations: list[int]  # of the annotations, coded as in `Edges`

    def catalogue(self) -> Catalogue:
        items, terms, entities = len(self.items), len(self.terms), len(self.entities)
        about, relations = self.annotations.rows(items, entities), np.array(self.relations, np.int32)
        if len(relations) != len(about.columns) or len(self.cidf) != terms or len(self.titles) != items:
            raise ValueError("a list does not fit its table")
        return replace(
            Catalogue.empty(TermWeights(IdMap.of(self.terms), np.array(self.cidf), self.documents)),
            items=IdMap.of(self.items),
            titles=Strings.of(self.titles),
            text=Features.of(self.text.rows(items, terms)),
            annotations=Edges(about, relations),
            about=Features.of(about),
            entities=IdMap.of(self.entities),
            labels=Strings.of(self.labels),
            entity_text=Features.of(self.entity_text.rows(entities, terms)),
        )


class Table(msgspec.Struct):
    """The candidates that one of the server's models ties to each item."""

    basis: str  # the name of a `Basis`
    neighbours: Packed


class Classifier(msgspec.Struct):
    network: bytes  # a `SmallLstm`, whose topics are entities of the shelf
    relation: str  # from a text to its topics


class Bundle(msgspec.Struct):
    user: str
    model: str
    timed: bool
    actions: dict[str, float]
    rating_scale: tuple[float, float] | None  # as training saw it
    rating_limits: tuple[float, float] | None  # outside which the server refuses a rating
    keywords: list[str]
    events: list[Event]  # those that decide the user's likings
    shelf: Shelf
    first: list[Recommendation]  # the start of the server's list, with its reasons
    chosen: int  # this many candidates are the model's own choice,
    popular: int  # and this many more are fallbacks that someone has used
    prior: list[float]  # each candidate's logit before any action
    tables: list[Table]
    weights: list[float]  # of the tables
    classifier: Classifier | None

    def to_bytes(self) -> bytes:
        return b"%b%d\n%b" % (_MAGIC, FORMAT_VERSION, zlib.compress(msgspec.msgpack.encode(self), 1))

    @classmethod
    def from_bytes(cls, data: bytes) -> Bundle:
        if len(data) >= MAX_BYTES or not data.startswith(_MAGIC):
            raise InputError("this is no kgrec bundle: download one from the server")
        version, _, body = data.removeprefix(_MAGIC).partition(b"\n")
        if version != b"%d" % FORMAT_VERSION:
            raise InputError(
                f"the bundle has format version {version[:10].decode(errors='replace')}, and this kgrec reads "
                f"{FORMAT_VERSION}: use the server's version of kgrec, and download again"
            )
        try:
            inflater = zlib.decompressobj()
            unpacked = inflater.decompress(body, MAX_UNPACKED)
            if not inflater.eof:
                raise ValueError("it does not end where it should")
            return msgspec.msgpack.decode(unpacked, type=cls)
        except (zlib.error, ValueError) as error:
            raise damaged(error) from error


def damaged(error: Exception) -> InputError:
    return InputError(f"the bundle is damaged ({error}): download it again")
