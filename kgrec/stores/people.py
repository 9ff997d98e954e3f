"""Users and groups in the graph store: there to be browsed, and hidden from all that kgrec reads."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

import polars as pl

from kgrec.stores.frames import as_statements
from kgrec.stores.protocols import GraphStore
from kgrec_ingest.frames import TRIPLES
from kgrec_ontology import iris

PEOPLE = "people:"  # starts the sources of their statements
USERS, GROUPS = PEOPLE + "user:", PEOPLE + "group:"

Row = tuple[str, str, str, str]  # subject, predicate, object, datatype


def state_users(graph: GraphStore, interests: Mapping[str, list[str]]) -> None:
    def describe(user: str) -> Iterable[Row]:
        yield from _person("User", user)
        for keyword in interests[user]:
            interest = iris.value_iri("interest", keyword)
            yield _iri("User", user), iris.CORE + "interest", interest, ""
            yield interest, iris.LABEL, keyword, iris.STRING

    _state(graph, {USERS + user: describe(user) for user in interests})


def state_groups(graph: GraphStore, members: Mapping[str, list[str]]) -> None:
    def describe(group: str) -> Iterable[Row]:
        yield from _person("Group", group)
        for user in members[group]:
            yield _iri("Group", group), iris.CORE + "member", _iri("User", user), ""
            yield from _person("User", user)

    _state(graph, {GROUPS + group: describe(group) for group in members})


def erase_person(graph: GraphStore, id: str) -> None:
    """The user and the group of this id."""
    graph.erase(_iri("User", id), [USERS + id, GROUPS + id])


def _iri(kind: str, id: str) -> str:
    return f"urn:kgrec:{kind.lower()}:{quote(id, safe='')}"


def _person(kind: str, id: str) -> list[Row]:
    return [(_iri(kind, id), iris.TYPE, iris.CORE + kind, ""), (_iri(kind, id), iris.LABEL, id, iris.STRING)]


def _state(graph: GraphStore, stated: Mapping[str, Iterable[Row]]) -> None:
    if rows := [(*row, "", source) for source, said in stated.items() for row in said]:
        frame = pl.DataFrame(rows, {**TRIPLES, "source": pl.String}, orient="row")
        graph.replace(stated, as_statements(frame, frame["source"]))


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
