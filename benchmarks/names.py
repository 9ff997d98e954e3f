"""kgrec's name finders against the plain transformers pipeline with the same model.

python benchmarks/names.py DATA/papers-cold [--sample N] [--teach N]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl
from transformers import pipeline

from kgrec_ingest.names import DEFAULT_NAME_MODEL, name_finder
from kgrec_ingest.names.lstm import LstmTagger
from kgrec_ingest.names.tags import label_type
from kgrec_ingest.records import Name

Found = list[list[Name]]


def timed(find: Callable[[list[str]], Found], texts: list[str]) -> tuple[Found, float, float]:
    find(["Warm up in Leeds."])
    wall, cpu = time.perf_counter(), time.process_time()
    return find(texts), time.perf_counter() - wall, time.process_time() - cpu


def shares(wanted: Found, found: Found) -> str:
    """How many of the wanted names are among those found, by three measures."""
    pairs = [(name, others) for names, others in zip(wanted, found, strict=True) for name in names]
    overlap = sum(any(o.start < n.end and n.start < o.end for o in others) for n, others in pairs)
    span = sum(any((o.start, o.end) == (n.start, n.end) for o in others) for n, others in pairs)
    same = sum(name in others for name, others in pairs)
    count = max(len(pairs), 1)
    return f"of {len(pairs)}: overlap {overlap / count:.3f}, same span {span / count:.3f}, and type {same / count:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, default=80, help="texts to compare on, from the file's end")
    parser.add_argument("--teach", type=int, default=400, help="other texts, for the LSTM to learn from")
    arguments = parser.parse_args()
    texts = pl.read_csv(arguments.data / "items.csv", infer_schema=False)["text"].drop_nulls().to_list()
    lessons, texts = texts[: -arguments.sample][: arguments.teach], texts[-arguments.sample :]

    # Whole words, and a stride so that it reads all of a long text. What has no letter is no name.
    plain = pipeline("ner", DEFAULT_NAME_MODEL, aggregation_strategy="first", stride=64)

    def find_plainly(texts: list[str]) -> Found:
        return [
            [
                Name(e["start"], e["end"], label_type(e["entity_group"]) or "")
                for e in plain(text)
                if any(map(str.isalpha, e["word"]))
            ]
            for text in texts
        ]

    theirs, their_wall, their_cpu = timed(find_plainly, texts)
    print(f"pipeline: {len(texts)} texts in {their_wall:.1f} s ({their_cpu:.1f} s of CPU)")

    def compare(name: str, find: Callable[[list[str]], Found], teacher: str, taught: Found) -> Found:
        found, wall, cpu = timed(find, texts)
        print(f"{name}: {wall:.2f} s, {their_wall / wall:.1f} times as fast ({their_cpu / cpu:.1f} by CPU)")
        print(f"  finds the {teacher}'s names, {shares(taught, found)}")
        print(f"  the {teacher} has its names, {shares(found, taught)}")
        return found

    finder = name_finder()
    ours = compare("default finder", finder.find, "pipeline", theirs)
    if lessons:
        tagger = LstmTagger.fit(lessons, finder.find(lessons))
        compare(f"LSTM, taught on {len(lessons)} other texts", tagger.find, "default finder", ours)


if __name__ == "__main__":
    main()
