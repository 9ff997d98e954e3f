"""The list agent against its baselines, on held-out real ratings, for each seed and on average.

Usage: python benchmarks/agent.py FOLDER [SEED...]
The folder holds train.csv and items.csv, or Jester's ratings.csv and jokes.csv. The seeds are 0, 1 and 2 unless given.
"""

import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import kgrec


def main(data: Path, seeds: list[int]) -> None:
    jester = (data / "jokes.csv").exists()
    items, events = ("jokes.csv", "ratings.csv") if jester else ("items.csv", "train.csv")
    runs, columns = [], {"item": "joke"} if jester else None
    with TemporaryDirectory() as folder:
        with kgrec.open(folder, encoder="none", names="none") as ws:
            ws.ingest_items(data / items, columns=columns)
            ws.ingest_events(data / events, columns=columns)
        for seed in seeds:
            with kgrec.open(folder, encoder="none", names="none", seed=seed) as ws:
                runs.append(ws.evaluate_visits())
            print(f"Seed {seed}: the agent trained in {runs[-1].seconds:.0f} s\n{runs[-1]}\n", flush=True)
    print("Means over the seeds")
    for result in runs[0].results:
        means = (f"{name} {mean(run.metric(result.policy, name) for run in runs):.4f}" for name in result.metrics)
        print(f"{result.policy:22}", *means)


if __name__ == "__main__":
    main(Path(sys.argv[1]), list(map(int, sys.argv[2:])) or [0, 1, 2])
