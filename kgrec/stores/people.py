"""Users and groups in the graph store: there to be browsed, and hidden from all that kgrec reads."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from kgrec.stores.protocols import GraphStore
from kgrec_ingest.frames import TRIPLES

PEOPLE = "people:"  # starts the sources of their statements


class WithoutPeople:
    """A graph store whose reads leave them out, so that no annotation, model, reason or export can reveal one."""

    def __init__(self, graph: GraphStore) -> None:
        self._graph = graph

    def statements(self, sources: Iterable[str] | None = None) -> pl.DataFrame:
        return _hidden(self._graph.statements(sources))

    def about(self, nodes: Iterable[str]) -> pl.DataFrame:
        return _hidden(self._graph.about(nodes))

    def count(self) -> int:
        return self.statements().n_unique(TRIPLES.names())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._graph, name)


def _hidden(statements: pl.DataFrame) -> pl.DataFrame:
    return statements.filter(~pl.col("source").str.starts_with(PEOPLE))
