"""Changing the graph in Neo4j, in an order that lets a change that was cut short be made again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl
from msgspec import json

from kgrec.stores.frames import among, touching
from kgrec.stores.servers import property_graph
from kgrec.stores.servers.server import batches
from kgrec.stores.servers.transactions import BATCH, Transactions, Write

CLEARED = 20_000  # nodes or relationships that one transaction of `clear` deletes
LANES = 4  # sets of nodes, among which the relationships of a large change take turns

# Nodes are found by id() once they are known: it is several times as fast as their keys, and the lock keeps it valid.
# Only labels and types from property_graph, which are letters, digits and "_", are written into a query.
NODES = "UNWIND $rows AS key MATCH (n:KgrecNode {key: key})"
ANYTHING = """MATCH (n:KgrecSource) WHERE n.key STARTS WITH $prefix RETURN 1 LIMIT 1
UNION MATCH (n:KgrecNode) WHERE n.key STARTS WITH $prefix RETURN 1 LIMIT 1"""
READ_NODES = f"{NODES} RETURN n.iri, id(n), n.statements"
READ_RELATIONSHIPS = """UNWIND $rows AS id MATCH (n)-[r]->(other) WHERE id(n) = id
RETURN collect(id(r)), collect(id), collect(type(r)), collect(id(other)),
    collect(CASE WHEN size(keys(r)) = 0 THEN [] ELSE [r.source, r.sentence, r.confidence] END)"""
CREATE_NODES = "UNWIND $rows AS row CREATE (n%s) SET n = row RETURN collect(id(n))"
UPDATE_NODES = """UNWIND $rows AS row MATCH (n) WHERE id(n) = row[0]
REMOVE n:$([label IN labels(n) WHERE label <> 'KgrecNode']) SET n = row[2], n:$(row[1])"""
LINK = """UNWIND $rows AS row MATCH (subject) WHERE id(subject) = row[0]
UNWIND row[1] AS id MATCH (object) WHERE id(object) = id CREATE (subject)-[:`%s` %s]->(object)"""
EVIDENCE = "{source: row[2], sentence: row[3], confidence: row[4]}"
UNLINK = "UNWIND $rows AS id MATCH ()-[r]->() WHERE id(r) = id DELETE r"
DELETE_UNUSED = f"{NODES} WHERE n.statements IS NULL AND NOT EXISTS {{ (n)--() }} DELETE n"
NAMING = "MATCH (n:KgrecNode) WHERE n.key STARTS WITH $prefix AND n.statements CONTAINS $text RETURN n.iri"
CREATE_SOURCES = """UNWIND $rows AS row
CREATE (:KgrecSource {key: row[0], name: substring(row[0], size($prefix)), nodes: row[1]})"""
UPDATE_SOURCES = "UNWIND $rows AS row MATCH (s:KgrecSource {key: row[0]}) SET s.nodes = row[1]"
BLANK_IN_SOURCES = """MATCH (s:KgrecSource) WHERE s.key STARTS WITH $prefix AND s.nodes CONTAINS $text
SET s.nodes = replace(s.nodes, $text, '""')"""
DELETE_SOURCES = "UNWIND $rows AS key MATCH (s:KgrecSource {key: key}) DELETE s"

Part = tuple[list[str], pl.DataFrame]  # some nodes, and the statements that they are the subjects of
Node = tuple[str, tuple[str, ...], dict[str, Any]]  # IRI, labels and properties


class GraphWriter:
    def __init__(self, db: Transactions) -> None:
        self._db = db
        self._ids: dict[str, int] = {}
        self._texts: dict[str, str | None] = {}

    def replace(self, sources: set[str], statements: pl.DataFrame) -> None:
        is_first = len(statements) > BATCH and not self._db.run(ANYTHING)  # then nothing needs looking up
        before, after = self._db.nodes_of(() if is_first else sources), _ends(statements).unique()
        lost = before.join(after, on=before.columns, how="anti")
        gained = after.join(before, on=before.columns, how="anti")
        is_listed = among("source", before["source"].unique())
        # Until the end a source lists its old nodes and its new, so that the next try finds all that this one wrote.
        self._list(CREATE_SOURCES, after.filter(~is_listed))
        self._list(UPDATE_SOURCES, pl.concat([before, gained]).join(gained.filter(is_listed), on="source", how="semi"))
        old_nodes, new_nodes = set(before["node"].unique()), set(after["node"].unique())
        kept = self._read(() if is_first else old_nodes | new_nodes).filter(~among("source", sources))
        self._store(new_nodes | self._texts.keys(), pl.concat([kept, statements]))
        self._db.write(DELETE_UNUSED, self._db.keys(old_nodes - new_nodes))
        self._list(UPDATE_SOURCES, after.join(lost, on="source", how="semi"))
        self._db.write(DELETE_SOURCES, self._db.keys(lost.join(after, on="source", how="anti")["source"].unique()))

    def erase(self, node: str) -> None:
        db = self._db
        db.in_one = True  # once the statements have gone, nothing leads to the node's other traces
        text = json.encode(node).decode()
        # Searched for, as a write that was killed may have left a statement without its relationship.
        stated = self._read({node, *(iri for (iri,) in db.run(NAMING, text=text))})
        self._store(set(self._texts), stated.filter(~touching([node])))
        db.write(f"{NODES} DETACH DELETE n", [db.key(node)])
        db.write(DELETE_UNUSED, db.keys(_ends(stated.filter(touching([node])))["node"].unique()))
        db.run(BLANK_IN_SOURCES, text=text)

    def clear(self) -> None:
        for pattern, doomed in (("(n:KgrecNode)-[r]->()", "r"), ("(n:KgrecNode)", "n"), ("(n:KgrecSource)", "n")):
            some = f"MATCH {pattern} WHERE n.key STARTS WITH $prefix WITH {doomed} LIMIT {CLEARED}"
            while self._db.run(f"{some} DELETE {doomed} RETURN count(*)")[0][0]:
                self._db.commit()

    def _list(self, query: str, ends: pl.DataFrame) -> None:
        db, listed = self._db, ends.sort("node").group_by("source").agg("node")
        texts = listed.select("source", property_graph.as_json("node")).iter_rows()
        db.write(query, ((db.key(source), text) for source, text in texts), lambda row: 1 + len(row[1]) // 1000)

    def _read(self, nodes: Iterable[str]) -> pl.DataFrame:
        """The statements that these nodes are the subjects of."""
        for iri, id, text in self._db.each(READ_NODES, self._db.keys(nodes)):
            self._ids[iri], self._texts[iri] = id, text
        return property_graph.decode(self._texts.items())

    def _store(self, nodes: set[str], statements: pl.DataFrame) -> None:
        """Make `statements` all that these nodes are the subjects of. Those that exist have been read."""
        with ThreadPoolExecutor(1) as ahead:  # it only computes, while the server writes
            wanted = ahead.submit(property_graph.relationships, statements)
            self._write_nodes(map(self._changed, _in_parts(nodes, statements)))
            self._link(wanted.result(), self._relationships())

    def _changed(self, part: Part) -> list[Node]:
        """The nodes that are new, or whose statements are not the stored ones."""
        nodes, statements = part
        db, texts = self._db, property_graph.encode(statements)
        changed = [node for node in nodes if node not in self._texts or texts.get(node) != self._texts[node]]
        labels, shown = property_graph.labels(changed, statements), property_graph.properties(changed, statements)
        for node in changed:
            shown[node] |= {"key": db.key(node), "iri": node, "workspace": db.workspace, "statements": texts.get(node)}
        return [(node, labels[node], shown[node]) for node in changed]

    def _write_nodes(self, parts: Iterable[list[Node]]) -> None:
        new: list[str] = []

        def writes() -> Iterator[Write]:
            for nodes in parts:
                updated, created = [], defaultdict(list)
                for iri, labels, properties in nodes:
                    if iri in self._texts:
                        updated.append([self._ids[iri], list(labels), properties])
                    else:
                        created[labels].append(properties)
                yield from Write.of(UPDATE_NODES, updated)
                for labels, group in created.items():
                    new.extend(properties["iri"] for properties in group)
                    yield from Write.of(CREATE_NODES % "".join(f":`{name}`" for name in ("KgrecNode", *labels)), group)

        ids = [id for records in self._db.write_all(writes()) for (batch,) in records for id in batch]
        self._ids.update(zip(new, ids, strict=True))

    def _relationships(self) -> pl.DataFrame:
        """Those that start at the nodes that were read, with ids for their ends."""
        found = self._db.each(READ_RELATIONSHIPS, (self._ids[node] for node in self._texts))
        rows = [(*row, *(evidence or [None] * 3)) for batch in found for *row, evidence in zip(*batch, strict=True)]
        ids = {"subject": pl.Int64, "object": pl.Int64}
        return pl.DataFrame(rows, {"id": pl.Int64, **property_graph.RELATIONSHIPS, **ids}, orient="row")

    def _link(self, wanted: pl.DataFrame, stored: pl.DataFrame) -> None:
        db, columns = self._db, wanted.columns
        others = set(wanted["object"].unique()) - self._ids.keys()
        self._ids.update(map(tuple, db.each(f"{NODES} RETURN n.iri, id(n)", db.keys(others))))
        ids = pl.col("subject", "object").replace_strict(self._ids, default=None, return_dtype=pl.Int64)
        wanted = wanted.with_columns(ids).drop_nulls("object")  # a killed write may not have made the node yet
        db.write(UNLINK, stored.join(wanted, on=columns, how="anti", nulls_equal=True)["id"])
        missing = wanted.join(stored, on=columns, how="anti", nulls_equal=True).sort("subject", "object")
        db.write_all(_linking(missing))


def _linking(relationships: pl.DataFrame) -> Iterator[Write]:
    is_plain = pl.all_horizontal(pl.col("sentence", "confidence").is_null())
    for (type, plain), group in relationships.group_by("type", is_plain):
        evidence = [] if plain else ["source", "sentence", "confidence"]
        for batch in _apart(group):
            rows = batch.group_by("subject", *evidence, maintain_order=True).agg("object")
            listed = rows.select("subject", "object", *evidence).rows()
            yield Write(LINK % (type, "" if plain else EVIDENCE), listed, len(batch))


def _apart(relationships: pl.DataFrame) -> list[pl.DataFrame]:
    """Batches, of which those that follow each other share no subject and no object, and so wait for no lock."""
    lanes, subject = LANES if len(relationships) > BATCH else 1, pl.col("subject")
    placed = relationships.with_columns(shift=(pl.col("object") - subject) % lanes, lane=subject % lanes)
    placed = placed.with_columns(turn=pl.int_range(pl.len()).over("shift", "lane") // BATCH)
    return placed.sort("shift", "turn", "lane", maintain_order=True).partition_by("shift", "turn", "lane")


def _in_parts(nodes: set[str], statements: pl.DataFrame) -> list[Part]:
    parts = list(batches(sorted(nodes), BATCH))
    numbers = pl.Series([part[-1] for part in parts], dtype=pl.String).search_sorted(statements["subject"])
    stated = statements.with_columns(part=numbers).partition_by("part", include_key=False, as_dict=True)
    return [(part, stated.get((number,), statements.clear())) for number, part in enumerate(parts)]


def _ends(statements: pl.DataFrame) -> pl.DataFrame:
    """The source and the node of each end of a statement."""
    objects = statements.filter(datatype="").select("source", node="object")
    return pl.concat([statements.select("source", node="subject"), objects])
