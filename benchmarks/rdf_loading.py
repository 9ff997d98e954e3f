"""Time loading real vocabularies into a workspace beside rdflib's parser, and compare the graphs.

Usage: python benchmarks/rdf_loading.py DATA, where DATA/vocabularies holds physh.ttl and EDAM.owl.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyoxigraph as ox
import rdflib

import kgrec
from kgrec_ingest.rdf import read_rdf

REPEATS = 3


def best_seconds(work: Callable[[int], object]) -> tuple[float, float]:
    """The least wall and CPU time of a few runs, which leaves out the first run's imports."""
    runs = []
    for run in range(REPEATS):
        gc.collect()
        wall, cpu = time.perf_counter(), time.process_time()
        work(run)
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(wall for wall, _ in runs), min(cpu for _, cpu in runs)


def canonical(graph: rdflib.Graph) -> set[str]:
    """Equal for isomorphic graphs."""
    dataset = ox.Dataset(ox.parse(graph.serialize(format="nt"), ox.RdfFormat.N_TRIPLES))
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


def measure(path: Path, folder: Path) -> None:
    timings = {
        "rdflib": best_seconds(lambda _: rdflib.Graph().parse(path)),
        "ingest_graph": best_seconds(lambda run: kgrec.open(folder / str(run)).ingest_graph(path)),
        "read_rdf": best_seconds(lambda _: read_rdf(path)),
    }
    expected = rdflib.Graph().parse(path)
    print(f"{path.name}: {len(expected):,} triples")
    for name, (wall, cpu) in timings.items():
        print(f"  {name:13}{wall:7.3f} s ({cpu:.3f} s CPU), {timings['rdflib'][0] / wall:5.1f} x rdflib")
    print(f"  read_rdf's share of the ingest: {timings['read_rdf'][0] / timings['ingest_graph'][0]:.0%}")
    ours, theirs = canonical(kgrec.open(folder / "0").graph()), canonical(expected)
    print(f"  isomorphic to rdflib's graph: {ours == theirs}")
    # rdflib drops the "?" that ends an IRI in RDF/XML, and EDAM has one.
    for side, only in (("kgrec", ours - theirs), ("rdflib", theirs - ours)):
        for triple in sorted(only)[:3]:
            print(f"    only in {side} (of {len(only)}): {triple}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    vocabularies = parser.parse_args().data / "vocabularies"
    rdflib.NORMALIZE_LITERALS = False  # or it rewrites the lexical forms that kgrec keeps
    for name in ("physh.ttl", "EDAM.owl"):
        with tempfile.TemporaryDirectory() as folder:
            measure(vocabularies / name, Path(folder))


if __name__ == "__main__":
    main()
