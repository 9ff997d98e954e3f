"""The graph store on SQLite."""

from collections.abc import Iterable

import polars as pl

from kgrec.stores.embedded.database import Database, insert
from kgrec.stores.frames import STATEMENTS


class SqliteGraph(Database):
    SCHEMA = (
        """CREATE TABLE statements (subject TEXT, predicate TEXT, object TEXT, datatype TEXT, graph TEXT,
           source TEXT, sentence TEXT, confidence REAL)""",
        "CREATE INDEX by_source ON statements (source)",
        "CREATE INDEX by_subject ON statements (subject)",
        "CREATE INDEX by_object ON statements (object) WHERE datatype = ''",
    )

    def replace(self, sources: Iterable[str], statements: pl.DataFrame) -> None:
        with self._write() as connection:
            connection.executemany("DELETE FROM statements WHERE source = ?", zip(sources))
            insert(connection, "INSERT INTO statements VALUES {rows}", statements.select(STATEMENTS.names()))

    def statements(self, sources: Iterable[str] | None = None) -> pl.DataFrame:
        only = "" if sources is None else "WHERE source IN ({keys})"
        return self._frame(STATEMENTS, f"SELECT * FROM statements {only}", sources)

    def about(self, nodes: Iterable[str]) -> pl.DataFrame:
        nodes = list(nodes)
        ends = ("subject IN ({keys})", "object IN ({keys}) AND datatype = ''")
        found = [self._frame(STATEMENTS, f"SELECT * FROM statements WHERE {end}", nodes) for end in ends]
        return pl.concat(found).unique(maintain_order=True)

    def count(self) -> int:
        distinct = "SELECT DISTINCT subject, predicate, object, datatype, graph FROM statements"
        return self._read(f"SELECT count(*) FROM ({distinct})")[0][0]

    def erase(self, node: str, sources: Iterable[str]) -> None:
        with self._write(scrub=True) as connection:
            connection.executemany("DELETE FROM statements WHERE source = ?", zip(sources))
            connection.execute("DELETE FROM statements WHERE subject = ?", [node])
            connection.execute("DELETE FROM statements WHERE object = ? AND datatype = ''", [node])
