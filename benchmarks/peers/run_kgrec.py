"""kgrec with its defaults: the command line from files to lists, and the Python API for single calls.

Its times are those of whole commands, so they include starting Python, and reading and writing files. An argument
after the peers' two names a model to train in place of the default.
"""

import csv
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from measures import FILES, Figures, K, latency, megabytes, ndcg, users_of


def command(work: Path, *words: object) -> tuple[float, float]:
    """Run kgrec, with its output in `work`. Returns the seconds and the peak memory."""
    line = [sys.executable, "-m", "kgrec", "--workspace", str(work / "workspace"), *map(str, words)]
    started = time.perf_counter()
    with (work / "output").open("w") as output, subprocess.Popen(line, stdout=output) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kgrec {words[0]} failed")
    return time.perf_counter() - started, megabytes(usage)


def main() -> None:
    folder, output = map(Path, sys.argv[1:3])
    work, users = output.parent, users_of(folder)
    present = {kind: folder / name for kind, name in FILES.items() if (folder / name).exists()}
    ingest_seconds = sum(command(work, "ingest", kind, file)[0] for kind, file in present.items())
    train_seconds, peak = command(work, "train", *(f"--model={model}" for model in sys.argv[3:]))

    candidates = folder / "candidates.txt"
    only = ["--only", candidates] if candidates.exists() else []
    export = ["recommend", "--users-file", folder / "users.txt", "-k", K, "--format", "csv", *only]
    exports = [command(work, *export)[0] for _ in range(3)]
    seconds = statistics.median(exports)
    lists = defaultdict(list)
    with (work / "output").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            lists[row["user"]].append(row["item"])

    import kgrec  # only now, since a command's peak memory starts from that of the process that runs it

    allowed = candidates.read_text("utf-8").splitlines() if only else None
    with kgrec.open(work / "workspace") as ws:
        median, p99 = latency(lambda user: ws.recommend(user, K, only=allowed), users)
        started = time.perf_counter()
        list(ws.recommend_many(users, K, only=allowed, reasons=False))
        warm_rate = len(users) / (time.perf_counter() - started)
    runs = ", ".join(f"{each:.1f}" for each in exports)
    note = (
        f"ingesting took {ingest_seconds:.1f} s more; single calls give reasons; the batch is the whole command, the "
        f"median of {runs} s ({warm_rate:,.0f} users a second in a running process, as the peers are timed)"
    )
    Figures(ndcg(folder, lists), train_seconds, peak, median, p99, len(users) / seconds, note).save(output)


if __name__ == "__main__":
    main()
