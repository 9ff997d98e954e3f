"""The graph store on Neo4j.

    (:KgrecNode {key, iri, statements}) an RDF node, as in property_graph.py
    (:KgrecSource {key, nodes})         the nodes that a source touches, so that withdrawing it scans nothing
    (:KgrecWorkspace {key, format})     locked by whoever is writing

Every key starts with the workspace's name, so one database holds many.
"""

import logging
from collections.abc import Callable, Iterable

import polars as pl
from neo4j import Driver, GraphDatabase, Session
from neo4j.exceptions import DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from kgrec.stores.frames import STATEMENTS, among, touching
from kgrec.stores.protocols import FORMAT_VERSION
from kgrec.stores.servers.graph_writer import NODES, GraphWriter
from kgrec.stores.servers.property_graph import decode
from kgrec.stores.servers.server import CONNECT_SECONDS, Server, T
from kgrec.stores.servers.transactions import Transactions
from kgrec_ingest.frames import TRIPLES

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # each failure is reported here, once

LABELS = ("KgrecNode", "KgrecSource", "KgrecWorkspace")
# Another process was setting the database up, or deleting what this one was reading.
RACES = {"Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists", "Neo.ClientError.Statement.EntityNotFound"}
LOCK = "MATCH (w:KgrecWorkspace {key: $key}) SET w.writing = true"
EVERY_NODE = "MATCH (n:KgrecNode) WHERE n.key STARTS WITH $prefix"
STATED = "RETURN n.iri, n.statements"
AROUND = f"{NODES} MATCH (n)<-[*0..1]-(subject) WITH DISTINCT subject AS n {STATED}"


class Neo4jGraph(Server):
    NAME, ERRORS = "Neo4j", (DriverError, Neo4jError)

    def replace(self, sources: Iterable[str], statements: pl.DataFrame) -> None:
        statements = statements.select(STATEMENTS.names()).cast(STATEMENTS)
        if withdrawn := {*sources, *statements["source"].unique()}:
            self._write(lambda writer: writer.replace(withdrawn, statements))

    def statements(self, sources: Iterable[str] | None = None) -> pl.DataFrame:
        if sources is None:
            return self._read(lambda db: decode(db.run(f"{EVERY_NODE} {STATED}")))
        sources = set(sources)

        def stated(db: Transactions) -> pl.DataFrame:
            nodes = db.nodes_of(sources)["node"].unique()
            return decode(db.each(f"{NODES} {STATED}", db.keys(nodes)))

        return self._read(stated).filter(among("source", sources))

    def about(self, nodes: Iterable[str]) -> pl.DataFrame:
        nodes = set(nodes)
        texts = self._read(lambda db: dict(map(tuple, db.each(AROUND, db.keys(nodes)))))
        return decode(texts.items()).filter(touching(nodes))

    def count(self) -> int:
        return self.statements().n_unique(TRIPLES.names())

    def erase(self, node: str, sources: Iterable[str]) -> None:
        self.replace(sources, STATEMENTS.to_frame())
        self._write(lambda writer: writer.erase(node))

    def is_empty(self) -> bool:
        return self._read(lambda db: not db.run(f"{EVERY_NODE} RETURN 1 LIMIT 1"))

    def clear(self) -> None:
        self._write(GraphWriter.clear)

    def _read(self, work: Callable[[Transactions], T]) -> T:
        return self.call(lambda driver: self._in_transactions(driver, work))

    def _write(self, work: Callable[[GraphWriter], None]) -> None:
        def locked(driver: Driver) -> None:
            # An open transaction holds the lock, so it outlasts the writer's commits and ends if the writer dies.
            with self._session(driver) as session, session.begin_transaction(timeout=0) as turn:
                turn.run(LOCK, key=self.address.workspace).consume()
                self._in_transactions(driver, lambda db: work(GraphWriter(db)))
                turn.rollback()

        self.call(locked)

    def _in_transactions(self, driver: Driver, work: Callable[[Transactions], T]) -> T:
        with self._session(driver) as session:
            db = Transactions(session, lambda: self._session(driver), self.address.workspace)
            result = work(db)
            db.commit()
            return result

    def _session(self, driver: Driver) -> Session:
        # Even reads go to a cluster's leader, which has every write.
        return driver.session(database=self.address.options.get("database", "neo4j"), fetch_size=10_000)

    def _connect(self) -> Driver:
        address = self.address
        address.allow_options("database")
        return GraphDatabase.driver(
            f"{address.scheme}://{address.host}",
            auth=(address.user, address.password) if address.user else None,
            connection_timeout=CONNECT_SECONDS,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )

    def _prepare(self, driver: Driver) -> int:
        name = self.address.workspace
        with self._session(driver) as session:
            if not (found := session.run("MATCH (w:KgrecWorkspace {key: $key}) RETURN w.format", key=name).value()):
                for label in LABELS:
                    unique = f"CREATE CONSTRAINT {label} IF NOT EXISTS FOR (n:{label}) REQUIRE n.key IS UNIQUE"
                    session.run(unique).consume()
                create = "MERGE (w:KgrecWorkspace {key: $key}) ON CREATE SET w.name = $key, w.format = $format"
                found = session.run(f"{create} RETURN w.format", key=name, format=FORMAT_VERSION).value()
        return found[0]

    def _is_transient(self, error: Exception) -> bool:
        if isinstance(error, Neo4jError):
            return error.is_retryable() or error.code in RACES
        # The driver will not retry a commit that got no answer, but every call here is safe to repeat.
        return isinstance(error, ServiceUnavailable | SessionExpired)
