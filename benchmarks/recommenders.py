"""kgrec and other recommender libraries side by side: python benchmarks/recommenders.py FOLDER

The folder holds train.csv and test.csv (user, item, and perhaps rating and timestamp in seconds) and users.txt, and
may hold items.csv, kg.tsv, groups.csv and candidates.txt. Each peer is installed from PyPI on first use, into an
environment of its own under benchmarks/.peers. The runs follow one another, so use a machine that is otherwise idle.
"""

import argparse
import json
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

from peers.measures import Figures, K

HERE = Path(__file__).absolute().parent
TORCH = "torch==2.13.0"
# RecTools installs a fork over implicit, and RecBole needs old libraries: no two can share an environment.
REQUIREMENTS = {
    "rectools": ["rectools[torch]==0.19.0", TORCH],
    "lenskit": ["lenskit==2025.8.1", TORCH],
    "implicit": ["implicit==0.7.3", "pandas"],
    "recbole": ["recbole==1.2.1", TORCH, "numpy<2", "pandas<3", "scipy<1.13", "setuptools<81"],
}
LIBRARIES = {
    "kgrec": "kgrec",
    "ease": "rectools",
    "sasrec": "rectools",
    "itemknn": "lenskit",
    "als": "implicit",
    "lightgcn": "recbole",
}
RATIOS = [  # kgrec's figure over a peer's
    ("training time", "train_seconds", "sasrec"),
    ("training time", "train_seconds", "ease"),
    ("training time", "train_seconds", "lightgcn"),
    ("median time of one call", "median_ms", "itemknn"),
]


def interpreter(library: str) -> Path:
    if library not in REQUIREMENTS:
        return Path(sys.executable)
    folder, wanted = HERE / ".peers" / library, "\n".join(REQUIREMENTS[library])
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted:
        print(f"installing {library} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[library]], check=True)
        installed.write_text(wanted)
    return python


def measure(name: str, folder: Path, sasrec_epochs: int, model: list[str]) -> Figures:
    library = LIBRARIES[name]
    arguments = {"kgrec": model, "ease": [name], "sasrec": [name, str(sasrec_epochs)]}.get(name, [])
    with TemporaryDirectory() as work:
        output = Path(work, "figures.json")
        line = [interpreter(library), HERE / "peers" / f"run_{library}.py", folder, output, *arguments]
        subprocess.run(list(map(str, line)), check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return Figures(**json.loads(output.read_text()))


def label(name: str) -> str:
    return name if name == LIBRARIES[name] else f"{LIBRARIES[name]} {name}"


def compare(results: dict[str, Figures]) -> None:
    for name, figures in results.items():
        if figures.note:
            print(f"{label(name)}: {figures.note}")
    ours = results.get("kgrec")
    peers = {name: figures for name, figures in results.items() if name != "kgrec"}
    if ours and peers:
        best = max(peers, key=lambda name: peers[name].ndcg)
        for title, figure, peer in [(f"NDCG@{K}", "ndcg", best), *RATIOS]:
            if peer in peers and (theirs := getattr(peers[peer], figure)):
                print(f"{title}, kgrec / {label(peer)}: {getattr(ours, figure) / theirs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--run", nargs="+", choices=LIBRARIES, default=list(LIBRARIES), help="default: all")
    parser.add_argument("--sasrec-epochs", type=int, default=60, help="with fewer than 60, its time is scaled to 60")
    parser.add_argument("--model", nargs=1, default=[], help="kgrec's model, if not the default")
    options = parser.parse_args()
    folder, results, failed = options.folder.absolute(), {}, False
    print(f"{folder.name:18} NDCG@{K}  train s  peak MB  median ms   p99 ms  batch users/s")
    for name in options.run:
        if name != "kgrec" and (folder / "candidates.txt").exists():
            print(f"{label(name):18} not run: candidates.txt asks for new items, and it ranks only those in the log")
            continue
        try:
            results[name] = found = measure(name, folder, options.sasrec_epochs, options.model)
        except subprocess.CalledProcessError as error:
            print(f"{label(name):18} failed:\n{(error.output or str(error))[-2000:]}")
            failed = True
            continue
        print(
            f"{label(name):18} {found.ndcg:7.4f} {found.train_seconds:8.1f} {found.peak_megabytes:8.0f}"
            f" {found.median_ms:10.2f} {found.p99_ms:8.2f} {found.users_a_second:14,.0f}",
            flush=True,
        )
    compare(results)
    sys.exit(failed)


if __name__ == "__main__":
    main()
