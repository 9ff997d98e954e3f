"""F1 of the (item, entity) pairs that kgrec annotates: python benchmarks/linking.py FOLDER

The folder holds items.csv, vocabulary.ttl and gold.csv (item, entity). The linker's rules were developed
on every third passage of Wiki-Fair (Bast, Hertel and Prange 2023), so the rest are also scored apart.
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl
import rdflib

import kgrec

Pairs = set[tuple[str, str]]


def annotate(folder: Path) -> Pairs:
    """The annotations with the vocabulary's entities; mined concepts and new names have no gold."""
    entities = set(map(str, rdflib.Graph().parse(folder / "vocabulary.ttl").subjects()))
    with tempfile.TemporaryDirectory() as workspace:
        ws = kgrec.open(workspace)
        ws.ingest_graph(folder / "vocabulary.ttl")
        ws.ingest_items(folder / "items.csv")
        return set(ws.annotations().filter(pl.col("entity").is_in(entities)).select("item", "entity").rows())


def report(part: str, items: set[str], found: Pairs, gold: Pairs) -> None:
    found, gold = ({pair for pair in pairs if pair[0] in items} for pairs in (found, gold))
    right = len(found & gold)
    print(
        f"{part:12} {len(items):4} passages  precision {right / max(len(found), 1):.3f}"
        f"  recall {right / len(gold):.3f}  F1 {2 * right / (len(found) + len(gold)):.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    items = pl.read_csv(folder / "items.csv", infer_schema=False)["item"].to_list()
    gold = set(pl.read_csv(folder / "gold.csv", infer_schema=False).select("item", "entity").rows())
    found = annotate(folder)
    report("development", set(items[::3]), found, gold)
    report("held out", set(items) - set(items[::3]), found, gold)
    report("all", set(items), found, gold)


if __name__ == "__main__":
    main()
