"""Queries on one workspace in Neo4j, in batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import Any, LiteralString, NamedTuple, cast

import polars as pl
from neo4j import Query, Session, Transaction
from neo4j.exceptions import TransientError

from kgrec.stores.servers.server import batches, key

BATCH = 5_000  # rows of a query
# The server holds all of a transaction in memory, and at 20,000 rows it spends twice as long collecting garbage.
TRANSACTION = 5_000  # rows, after which one is committed
TRANSACTION_SECONDS = 3600
SESSIONS = 2  # for a large change
AHEAD = 4  # batches that are being written, or are ready to be
DEADLOCK = "Neo.TransientError.Transaction.DeadlockDetected"

READ_SOURCES = "UNWIND $rows AS key MATCH (s:KgrecSource {key: key}) RETURN key, s.nodes"


class Write(NamedTuple):
    query: str
    rows: list[Any]
    size: int

    @classmethod
    def of(cls, query: str, rows: Iterable[Any], size: Callable[[Any], int] = lambda row: 1) -> Iterator[Write]:
        return (cls(query, batch, sum(map(size, batch))) for batch in batches(rows, BATCH, size))


class Transactions:
    """A small change is one transaction. A large one is several, made side by side."""

    def __init__(self, session: Session, new_session: Callable[[], Session], workspace: str) -> None:
        self.workspace, self._prefix = workspace, f"{workspace} "
        self.in_one = False  # however large the change
        self._session, self._new_session = session, new_session
        self._open: Transaction | None = None
        self._rows = 0

    def key(self, name: str) -> str:
        return self._prefix + key(name)

    def keys(self, names: Iterable[str]) -> list[str]:
        return sorted(map(self.key, names))

    def run(self, query: str, **parameters: Any) -> list[Any]:
        if self._open is None:
            self._open = self._session.begin_transaction(timeout=TRANSACTION_SECONDS)
        return list(self._open.run(query, parameters, prefix=self._prefix))

    def each(self, query: str, rows: Iterable[Any]) -> Iterator[Any]:
        for batch in batches(rows, BATCH):
            yield from self.run(query, rows=batch)

    def write(self, query: str, rows: Iterable[Any], size: Callable[[Any], int] = lambda row: 1) -> None:
        self.write_all(Write.of(query, rows, size))

    def write_all(self, writes: Iterable[Write]) -> list[list[Any]]:
        """Each one's records. They may be made in any order, but all before the next call's."""
        results: list[list[Any]] = []
        remaining = iter(writes)
        for write in remaining:
            if self._rows >= TRANSACTION and not self.in_one:
                self.commit()
                return results + self._side_by_side(chain([write], remaining))
            results.append(self.run(write.query, rows=write.rows))
            self._rows += write.size
        return results

    def _side_by_side(self, writes: Iterable[Write]) -> list[list[Any]]:
        """The server gives a session one thread, which waits while the client packs the next rows."""
        sent: list[Future[list[Any]]] = []
        with ThreadPoolExecutor(SESSIONS) as pool:
            for write in writes:
                sent.append(pool.submit(self._alone, write))
                if len(sent) > AHEAD:
                    sent[-1 - AHEAD].result()
        return [future.result() for future in sent]

    def _alone(self, write: Write) -> list[Any]:
        query = Query(cast(LiteralString, write.query), timeout=TRANSACTION_SECONDS)
        with self._new_session() as session:
            while True:
                try:
                    return list(session.run(query, rows=write.rows, prefix=self._prefix))
                except TransientError as error:
                    if error.code != DEADLOCK:  # after any other error, the workspace's lock may be lost
                        raise

    def commit(self) -> None:
        if self._open is not None:
            self._open.commit()
        self._open, self._rows = None, 0

    def nodes_of(self, sources: Iterable[str]) -> pl.DataFrame:
        """Each of these sources that is stored, with each node that it touches."""
        names = {self.key(source): source for source in sources}
        rows = [(names[key], nodes) for key, nodes in self.each(READ_SOURCES, sorted(names))]
        listed = pl.DataFrame(rows, {"source": pl.String, "node": pl.String}, orient="row")
        return listed.with_columns(pl.col("node").str.json_decode(pl.List(pl.String))).explode("node").unique()
