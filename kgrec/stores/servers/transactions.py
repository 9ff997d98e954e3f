"""Queries on one workspace in Neo4j, in batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec import json
from neo4j import Session, Transaction

from kgrec.stores.servers.server import batches, key

BATCH = 2_500  # rows of a query
# The server holds all of a transaction in memory, and at 20,000 rows it spends twice as long collecting garbage.
TRANSACTION = 5_000  # rows, after which one is committed
TRANSACTION_SECONDS = 3600

READ_SOURCES = "UNWIND $rows AS key MATCH (s:KgrecSource {key: key}) RETURN key, s.nodes"


class Transactions:
    """A small change is one transaction, and a large one is several."""

    def __init__(self, session: Session, workspace: str) -> None:
        self.workspace, self._prefix = workspace, f"{workspace} "
        self.in_one = False  # however large the change
        self._session = session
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

    def write(self, query: str, rows: Iterable[Any], size: Callable[[Any], int] = lambda row: 1) -> list[Any]:
        records = []
        for batch in batches(rows, BATCH, size):
            if self._rows >= TRANSACTION and not self.in_one:
                self.commit()
            records += self.run(query, rows=batch)
            self._rows += sum(map(size, batch))
        return records

    def commit(self) -> None:
        if self._open is not None:
            self._open.commit()
        self._open, self._rows = None, 0

    def nodes_of(self, sources: Iterable[str]) -> dict[str, set[str]]:
        """The nodes that each of these sources touches, if it is stored."""
        names = {self.key(source): source for source in sources}
        return {names[key]: set(json.decode(nodes)) for key, nodes in self.each(READ_SOURCES, sorted(names))}
