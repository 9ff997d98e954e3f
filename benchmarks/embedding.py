"""kgrec's embeddings against sentence-transformers' defaults (install that to run this).

python benchmarks/embedding.py DATA/papers-cold [--sample N]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sentence_transformers import SentenceTransformer

from kgrec.text.bert import BertEncoder
from kgrec_ingest.neural import DEFAULT_EMBEDDING_MODEL

ROUNDS = 2  # the two take turns, so that a change in the machine's load falls on both


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, default=640)
    arguments = parser.parse_args()
    rows = pl.read_csv(arguments.data / "items.csv", infer_schema=False)
    prose = pl.concat_str(pl.col("^(title|text)$"), separator="\n\n", ignore_nulls=True)
    texts = rows.sample(min(arguments.sample, len(rows)), seed=0).select(prose).to_series().to_list()

    peer = SentenceTransformer(DEFAULT_EMBEDDING_MODEL)
    encoders = {"sentence-transformers": peer, "kgrec": BertEncoder()}
    seconds = {name: np.zeros(2) for name in encoders}
    vectors = {name: np.zeros((len(texts), peer.encode(["warm up"]).shape[1])) for name in encoders}
    for turn in range(ROUNDS):
        for name, encoder in encoders.items():
            seconds[name] -= time.perf_counter(), time.process_time()
            vectors[name][turn::ROUNDS] = encoder.encode(texts[turn::ROUNDS])
            seconds[name] += time.perf_counter(), time.process_time()
    for name, (wall, cpu) in seconds.items():
        print(f"{name}: {len(texts)} texts in {wall:.1f} s ({cpu:.1f} s of CPU)")
    print("speed-up: {:.2f} ({:.2f} by CPU)".format(*seconds["sentence-transformers"] / seconds["kgrec"]))

    lengths = np.array([len(ids) for ids in peer.tokenizer(texts, verbose=False)["input_ids"]])
    fits = lengths <= peer.max_seq_length
    print(f"the peer reads {np.minimum(lengths, peer.max_seq_length).sum() / lengths.sum():.0%} of the tokens")
    cosines = (vectors["kgrec"] * vectors["sentence-transformers"]).sum(axis=1)
    for name, part in (f"the {fits.sum()} texts that fit", cosines[fits]), ("all texts", cosines):
        print(f"cosine on {name}: mean {part.mean():.4f}, least {part.min():.4f}")


if __name__ == "__main__":
    main()
