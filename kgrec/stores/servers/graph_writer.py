"""Changing the graph in Neo4j, in an order that lets a change that was cut short be made again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from msgspec import json
from neo4j import Session, Transaction

from kgrec.stores.servers.property_graph import Literal, labels, properties, relationship_type
from kgrec.stores.servers.server import REQUEST_SECONDS, batches, key
from kgrec_ontology import iris

BATCH = 5000  # rows of a query
TRANSACTION = 20_000  # rows, after which a transaction is committed: the server holds all of one in memory

READ_SOURCES = "UNWIND $rows AS key MATCH (s:KgrecSource {key: key}) RETURN key, s.nodes"
WRITE_SOURCES = """UNWIND $rows AS row MERGE (s:KgrecSource {key: row[0]})
SET s.name = substring(row[0], size($prefix)), s.nodes = row[1]"""
DELETE_SOURCES = "UNWIND $rows AS key MATCH (s:KgrecSource {key: key}) DELETE s"
FIND_EDGES = """UNWIND $rows AS key MATCH (:KgrecNode {key: key})-[r]->() WHERE r.source IN $sources
RETURN elementId(r)"""
DELETE_EDGES = "UNWIND $rows AS id MATCH ()-[r]->() WHERE elementId(r) = id DELETE r"
READ_NODES = """UNWIND $rows AS key MATCH (n:KgrecNode {key: key})
RETURN n.iri, n.literals, labels(n), [(n)-[r:IS_A]->(class) WHERE r.predicate = $type | class.iri]"""
NODE_PROPERTIES = "n = row[2], n.key = row[0], n.workspace = $workspace"
CREATE_NODES = f"UNWIND $rows AS row CREATE (n:KgrecNode) SET {NODE_PROPERTIES}, n:$(row[1])"
UPDATE_NODES = f"""UNWIND $rows AS row MATCH (n:KgrecNode {{key: row[0]}})
REMOVE n:$([label IN labels(n) WHERE label <> 'KgrecNode']) SET {NODE_PROPERTIES}, n:$(row[1])"""
CREATE_EDGES = """UNWIND $rows AS row MATCH (subject:KgrecNode {key: row[0]})
UNWIND row[5] AS key MATCH (object:KgrecNode {key: $prefix + key})
CREATE (subject)-[:$($type) {
    predicate: $predicate, source: row[1], graph: row[2], sentence: row[3], confidence: row[4]
}]->(object)"""
DELETE_UNUSED = """UNWIND $rows AS key MATCH (n:KgrecNode {key: key})
WHERE n.literals IS NULL AND NOT EXISTS { (n)--() } DELETE n"""
DELETE_NODES = "UNWIND $rows AS key MATCH (n:KgrecNode {key: key}) DETACH DELETE n"


class Transactions:
    """Queries on one workspace. A small change is one transaction, and a large one is several."""

    def __init__(self, session: Session, workspace: str) -> None:
        self._session, self._scope = session, {"workspace": workspace, "prefix": f"{workspace} "}
        self._open: Transaction | None = None
        self._rows = 0
        self.in_one = False  # however large the change

    def key(self, name: str) -> str:
        return self._scope["prefix"] + key(name)

    def keys(self, names: Iterable[str]) -> list[str]:
        return sorted(map(self.key, names))

    def run(self, query: str, **parameters: Any) -> list[Any]:
        if self._open is None:
            self._open = self._session.begin_transaction(timeout=REQUEST_SECONDS * 10)
        return list(self._open.run(query, self._scope | parameters))

    def each(self, query: str, rows: Iterable[Any], **parameters: Any) -> Iterator[Any]:
        for batch in batches(rows, BATCH):
            yield from self.run(query, rows=batch, **parameters)

    def write(
        self, query: str, rows: Iterable[Any], size: Callable[[Any], int] = lambda row: 1, **parameters: Any
    ) -> None:
        for batch in batches(rows, BATCH, size):
            if self._rows >= TRANSACTION and not self.in_one:
                self.commit()
            self.run(query, rows=batch, **parameters)
            self._rows += sum(map(size, batch))

    def commit(self) -> None:
        if self._open is not None:
            self._open.commit()
        self._open, self._rows = None, 0

    def nodes_of(self, sources: Iterable[str]) -> dict[str, set[str]]:
        """The nodes that each of these sources touches, if it is stored."""
        names = {self.key(source): source for source in sources}
        return {names[key]: set(json.decode(nodes)) for key, nodes in self.each(READ_SOURCES, sorted(names))}


class GraphWriter:
    def __init__(self, db: Transactions) -> None:
        self.db = db

    def replace(self, sources: set[str], statements: pl.DataFrame) -> None:
        db, edges = self.db, statements.filter(datatype="")
        ends = pl.concat([statements.select("source", node="subject"), edges.select("source", node="object")])
        before = db.nodes_of(sources)
        after = {source: set(nodes) for source, nodes in ends.unique().group_by("source").agg("node").iter_rows()}
        old_nodes, new_nodes = set().union(*before.values()), set(ends["node"].unique())
        # Until the end a source lists its old nodes and its new, so that the next try finds all that this one wrote.
        self._list({s: nodes | before.get(s, set()) for s, nodes in after.items() if not nodes <= before.get(s, set())})
        withdrawn = [id for (id,) in db.each(FIND_EDGES, db.keys(old_nodes), sources=list(before))]
        db.write(DELETE_EDGES, withdrawn)
        self._describe(old_nodes | new_nodes, sources, statements)
        self._link(edges)
        db.write(DELETE_UNUSED, db.keys(old_nodes - new_nodes))
        self._list({s: after.get(s, set()) for s, nodes in before.items() if not nodes <= after.get(s, set())})

    def erase(self, node: str, about: pl.DataFrame) -> None:
        """`about` is what the graph says about the node."""
        db = self.db
        db.in_one = True  # once the node has gone, nothing leads to its other traces
        neighbours = {*about["subject"], *about.filter(datatype="")["object"]} - {node}
        db.write(DELETE_NODES, [db.key(node)])
        self._describe(set(about.filter(predicate=iris.TYPE)["subject"]) - {node}, set(), about.clear())
        db.write(DELETE_UNUSED, db.keys(neighbours))
        self._list({source: nodes - {node} for source, nodes in db.nodes_of(about["source"].unique()).items()})

    def clear(self) -> None:
        for pattern, doomed in (("(n:KgrecNode)-[r]->()", "r"), ("(n:KgrecNode)", "n"), ("(n:KgrecSource)", "n")):
            some = f"MATCH {pattern} WHERE n.key STARTS WITH $prefix WITH {doomed} LIMIT {TRANSACTION}"
            while self.db.run(f"{some} DELETE {doomed} RETURN count(*)")[0][0]:
                self.db.commit()

    def _list(self, touched: Mapping[str, set[str]]) -> None:
        rows = ([self.db.key(source), _json(sorted(nodes))] for source, nodes in touched.items() if nodes)
        self.db.write(WRITE_SOURCES, rows, lambda row: 1 + len(row[1]) // 1000)
        self.db.write(DELETE_SOURCES, self.db.keys(source for source, nodes in touched.items() if not nodes))

    def _describe(self, nodes: Collection[str], withdrawn: set[str], statements: pl.DataFrame) -> None:
        """Give these nodes their literals, less those withdrawn and with those stated, and their names and labels."""
        stated, classes = defaultdict(list), defaultdict(list)
        literals = statements.filter(pl.col("datatype") != "").group_by("subject", *Literal._fields[:-1]).agg("source")
        for subject, *literal in literals.iter_rows():
            stated[subject].append(Literal(*literal))
        for subject, type in statements.filter(predicate=iris.TYPE, datatype="")["subject", "object"].iter_rows():
            classes[subject].append(type)
        for batch in batches(sorted(nodes), BATCH):
            stored = {iri: rest for iri, *rest in self.db.run(READ_NODES, rows=self.db.keys(batch), type=iris.TYPE)}
            created, updated = [], []
            for iri in batch:
                old_text, old_labels, kept_classes = stored.get(iri, (None, [], []))
                old = json.decode(old_text, type=list[Literal]) if old_text else []
                new = _merged(old, withdrawn, stated.get(iri, []))
                text, new_labels = _json(new) if new else None, labels(iri, kept_classes + classes.get(iri, []))
                if iri not in stored or text != old_text or {"KgrecNode", *new_labels} != set(old_labels):
                    row = [self.db.key(iri), new_labels, properties(iri, new) | {"iri": iri, "literals": text}]
                    (updated if iri in stored else created).append(row)
            self.db.write(CREATE_NODES, created)
            self.db.write(UPDATE_NODES, updated)

    def _link(self, edges: pl.DataFrame) -> None:
        columns = ["subject", "source", pl.col("graph").replace("", None), "sentence", "confidence"]
        for (predicate,), group in edges.sort("subject").group_by("predicate"):
            rows = (
                [self.db.key(subject), *shared, part]
                for subject, *shared, objects in group.group_by(columns, maintain_order=True).agg("object").iter_rows()
                for part in batches(map(key, objects), BATCH)
            )
            type = relationship_type(str(predicate))
            self.db.write(CREATE_EDGES, rows, lambda row: len(row[-1]), predicate=predicate, type=type)


def _merged(old: list[Literal], withdrawn: set[str], stated: list[Literal]) -> list[Literal]:
    sources = {literal[:-1]: set(literal.sources) - withdrawn for literal in old}
    for literal in stated:
        sources.setdefault(literal[:-1], set()).update(literal.sources)
    return [Literal(*said, sorted(by)) for said, by in sorted(sources.items(), key=lambda pair: str(pair[0])) if by]


def _json(value: Any) -> str:
    return json.encode(value).decode()
