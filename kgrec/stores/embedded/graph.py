"""The graph store on SQLite.

Jobs read the graph whole and write it by the thousand, so a row of the table holds a block of statements, as Parquet.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from io import BytesIO

import polars as pl

from kgrec.stores.embedded.database import Database, insert, select
from kgrec.stores.frames import STATEMENTS, among, touching
from kgrec_ingest.frames import TRIPLES

BLOCK = 16_384  # statements; about what a small change has to write again
FEW_NODES = 32  # searching a block's bytes for more takes as long as decoding it


class SqliteGraph(Database):
    SCHEMA = (
        "CREATE TABLE blocks (number INTEGER PRIMARY KEY, size INTEGER, statements BLOB)",
        "CREATE TABLE sources (source TEXT, block INTEGER, PRIMARY KEY (source, block)) WITHOUT ROWID",
        "CREATE INDEX by_block ON sources (block)",
    )

    def replace(self, sources: Iterable[str], statements: pl.DataFrame) -> None:
        statements = statements.select(STATEMENTS.names()).cast(STATEMENTS).unique(maintain_order=True)
        withdrawn = {*sources, *statements["source"].unique()}
        with self._write() as connection:
            blocks = _holding(connection, withdrawn)
            if len(statements):  # small blocks are merged, so that many small writes leave few
                blocks |= {n for (n,) in connection.execute("SELECT number FROM blocks WHERE size < ?", [BLOCK // 2])}
            _rewrite(connection, blocks, among("source", withdrawn), statements)

    def statements(self, sources: Iterable[str] | None = None) -> pl.DataFrame:
        if sources is None:
            return self._matching(pl.lit(True))
        sources = list(sources)
        return self._matching(among("source", sources), sources)

    def about(self, nodes: Iterable[str]) -> pl.DataFrame:
        nodes = list(nodes)
        return self._matching(touching(nodes), naming=nodes if len(nodes) <= FEW_NODES else None)

    def count(self) -> int:
        return self.statements().n_unique(TRIPLES.names())

    def erase(self, node: str, sources: Iterable[str]) -> None:
        unwanted = touching([node]) | among("source", sources)
        with self._write(scrub=True) as connection:
            blocks = {number for number, block in _blocks(connection, None) if len(block.filter(unwanted))}
            _rewrite(connection, blocks, unwanted, STATEMENTS.to_frame())

    def is_empty(self) -> bool:
        return not self._read("SELECT 1 FROM blocks LIMIT 1")

    def clear(self) -> None:
        with self._write(scrub=True) as connection:
            connection.execute("DELETE FROM blocks")
            connection.execute("DELETE FROM sources")

    def _matching(
        self, wanted: pl.Expr, sources: list[str] | None = None, naming: list[str] | None = None
    ) -> pl.DataFrame:
        with self._reading() as connection, connection:
            connection.execute("BEGIN")  # one view of both tables
            numbers = None if sources is None else _holding(connection, sources)
            found = [block.filter(wanted) for _, block in _blocks(connection, numbers, naming)]
        return pl.concat([STATEMENTS.to_frame(), *found], rechunk=True)


def _holding(connection: sqlite3.Connection, sources: Iterable[str]) -> set[int]:
    return {number for (number,) in select(connection, "SELECT block FROM sources WHERE source IN ({keys})", sources)}


def _blocks(
    connection: sqlite3.Connection, numbers: set[int] | None, naming: list[str] | None = None
) -> Iterator[tuple[int, pl.DataFrame]]:
    """With `naming`, only those whose bytes hold one of these nodes: a block is not compressed."""
    only = "" if numbers is None else "WHERE number IN ({keys})"
    for number, block in select(connection, f"SELECT number, statements FROM blocks {only}", numbers):
        if naming is not None and not any(node.encode() in block for node in naming):
            continue
        try:
            yield number, pl.read_parquet(block)
        except pl.exceptions.PolarsError as error:
            raise sqlite3.DatabaseError(f"block {number} is damaged: {error}") from error


def _rewrite(connection: sqlite3.Connection, numbers: set[int], unwanted: pl.Expr, added: pl.DataFrame) -> None:
    """Put new blocks in the place of these, with their unwanted statements left out and others added."""
    kept = [block.filter(~unwanted) for _, block in _blocks(connection, numbers)]
    connection.executemany("DELETE FROM blocks WHERE number = ?", zip(numbers))
    connection.executemany("DELETE FROM sources WHERE block = ?", zip(numbers))
    for block in pl.concat([*kept, added]).sort("source", maintain_order=True).iter_slices(BLOCK):
        file = BytesIO()
        block.write_parquet(file, compression="uncompressed", statistics=False)
        number = connection.execute("INSERT INTO blocks VALUES (NULL, ?, ?)", [len(block), file.getbuffer()]).lastrowid
        index = block.select(pl.col("source").unique(maintain_order=True), block=pl.lit(number))
        insert(connection, "INSERT INTO sources VALUES {rows}", index)
