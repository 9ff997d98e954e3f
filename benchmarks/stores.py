"""Time the server back ends: loading a graph into Neo4j beside rdflib-neo4j, and a warm recommend beside embedded.

Usage: python benchmarks/stores.py DATA [--peer PYTHON], where DATA/citeulike holds the data set and
PYTHON is an interpreter with rdflib-neo4j and, as kgrec has, neo4j-rust-ext. It starts servers of its own, as
`make services` does, and stops them.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyoxigraph as ox

import kgrec
from kgrec.workspace import Workspace
from kgrec_ontology.triples import to_quads

sys.path.insert(0, str(Path(__file__).parents[1]))
from services.cluster import Cluster
from services.install import HOME, install
from services.servers import Neo4j

LOADS = 3

# The peer's clock starts once the triples are parsed and grouped by subject, which is its fastest way.
PEER = """
import sys, time, rdflib
from rdflib_neo4j import HANDLE_VOCAB_URI_STRATEGY, Neo4jStore, Neo4jStoreConfig
triples = sorted(rdflib.Graph().parse(sys.argv[2], format="nt"), key=lambda triple: str(triple[0]))
login = {"uri": sys.argv[1], "database": "neo4j", "user": "none", "pwd": "none"}
config = Neo4jStoreConfig(login, batching=True, handle_vocab_uri_strategy=HANDLE_VOCAB_URI_STRATEGY.IGNORE)
graph = rdflib.Graph(store=Neo4jStore(config=config))
started, cpu = time.perf_counter(), time.process_time()
for triple in triples:
    graph.add(triple)
graph.close(True)
print(time.perf_counter() - started, time.process_time() - cpu)
"""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peer_seconds(python: str, url: str, statements: pl.DataFrame, file: Path) -> list[float]:
    """Wall and CPU. The file's name goes into the IRIs, since the peer would find an earlier load's nodes."""
    triples = ox.serialize(to_quads(statements), format=ox.RdfFormat.N_QUADS) or b""
    file.write_bytes(re.sub(rb"<urn:kgrec:(?=id:|value:)", b"<urn:%s:" % file.stem.encode(), triples))
    return list(map(float, subprocess.check_output([python, "-c", PEER, url, file], text=True).split()[-2:]))


def load_graph(embedded: Workspace, peer: str, folder: Path) -> None:
    """Each has a new server, and loads into it several times. The first load pays for Java compiling its path."""
    statements = embedded.stores.graph.statements()
    print(f"{len(statements):,} statements with their sources, {embedded.stores.graph.count():,} distinct triples")

    def ours(server: str, name: str) -> list[float]:
        with kgrec.open(folder, graph=f"{server}/{name}") as ws:
            cpu = time.process_time()
            wall, cpu = seconds(lambda: ws.stores.graph.replace([], statements)), time.process_time() - cpu
            assert ws.stores.graph.statements().sort("*").equals(statements.sort("*"))
        return [wall, cpu]

    def theirs(server: str, name: str) -> list[float]:
        return peer_seconds(peer, server, statements, folder / f"{name}.nt")

    def loads(who: str, load: Callable[[str, str], list[float]]) -> list[float]:
        cluster, walls = Cluster(folder / who), []
        try:
            cluster.start("neo4j")
            for number in range(1, LOADS + 1):
                wall, cpu = load(cluster["neo4j"].url("")[:-1], f"load{number}")
                print(f"  {who}, load {number}: {wall:.1f} s, {cpu:.1f} s of the client's processor time", flush=True)
                walls.append(wall)
        finally:
            cluster.stop()
        return walls

    pairs = zip(loads("kgrec", ours), loads("rdflib-neo4j", theirs), strict=True)
    print(f"kgrec is {', '.join(f'{slow / quick:.2f}' for quick, slow in pairs)} times as fast")


def recommend(embedded: Workspace, cluster: Cluster, users: list[str], folder: Path) -> None:
    """A list reads only the record store, so that is the one that moves."""
    (folder / "served").mkdir()
    (folder / "served" / "kgrec.toml").write_text(f'records = "{cluster["mongodb"].url("timed")}"\n')
    print(f"copy to MongoDB: {seconds(lambda: embedded.copy(folder / 'served')):.2f} s")
    with kgrec.open(folder / "served") as served:
        same = all(embedded.recommend(user) == served.recommend(user) for user in users)
        pairs = [[seconds(lambda: ws.recommend(user)) for ws in (embedded, served)] for user in users]  # noqa: B023
    ours, theirs = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"warm recommend, median of {len(users)}: embedded {ours:.2f} ms, servers {theirs:.2f} ms")
    print(f"  {theirs - ours:+.2f} ms; the same lists: {same}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", metavar="PYTHON", help="time loading the graph, and not recommend")
    arguments = parser.parse_args()
    data = arguments.data / "citeulike"
    install()
    folder = Path(tempfile.mkdtemp(prefix="benchmark-", dir=HOME))
    folder.chmod(0o755)
    cluster = Cluster(folder / "servers")
    try:
        embedded = kgrec.open(folder / "embedded", encoder="none", names="none")
        embedded.ingest_graph(data / "kg.tsv")
        embedded.ingest_items(data / "items.csv")
        if arguments.peer:
            Neo4j.JVM = []  # Java's own compiler and collector, as on a real server
            load_graph(embedded, arguments.peer, folder)
        else:
            embedded.ingest_events(data / "train.csv")
            embedded.train("intersection")
            cluster.start("mongodb")
            recommend(embedded, cluster, (data / "users.txt").read_text().split()[:300], folder)
    finally:
        cluster.stop()
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
