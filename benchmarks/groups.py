"""NDCG@5 for groups against listed negatives, as group recommendation papers report it. Ties count against kgrec.

Usage: python benchmarks/groups.py FOLDER, which holds train.csv, groups.csv and negatives.csv (user, item, negatives)
"""

import csv
import math
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import kgrec


def main(data: Path) -> None:
    gains = []
    with TemporaryDirectory() as folder, kgrec.open(folder) as ws, (data / "negatives.csv").open() as file:
        ws.ingest_groups(data / "groups.csv")
        ws.ingest_events(data / "train.csv")
        ws.train()
        for row in csv.DictReader(file):
            candidates = [row["item"], *row["negatives"].split("|")]
            results = ws.recommend(row["user"], len(candidates), only=candidates, reasons=False)
            scores = {result.item: result.score for result in results}
            rank = sum(scores.get(item, 0) >= scores.get(row["item"], 0) for item in candidates)
            gains.append(1 / math.log2(rank + 1) if rank <= 5 else 0)
    print(f"NDCG@5 {sum(gains) / len(gains):.4f} over {len(gains)} groups")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
