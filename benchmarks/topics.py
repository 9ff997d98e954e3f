"""The LSTM topic classifier against TF-IDF with logistic regression, on a catalogue's commonest tags.

python benchmarks/topics.py DATA/citeulike [--dev]
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.multiclass import OneVsRestClassifier

from kgrec.text.topics import CONFIDENT, TopicClassifier

TAGS = 30


def regression(texts: list[str], truth: np.ndarray, unseen: list[str], ngrams: int, c: float) -> np.ndarray:
    tfidf = TfidfVectorizer(ngram_range=(1, ngrams), sublinear_tf=True, min_df=ngrams)
    model = OneVsRestClassifier(LogisticRegression(C=c, solver="liblinear", dual=True, random_state=0))
    return model.fit(tfidf.fit_transform(texts), truth).predict_proba(tfidf.transform(unseen))


def report(name: str, truth: np.ndarray, scores: np.ndarray, dev_truth: np.ndarray, dev: np.ndarray) -> None:
    cut = max(np.arange(0.1, 0.6, 0.025), key=lambda cut: f1_score(dev_truth, dev >= cut, average="micro"))
    print(
        f"{name}: micro F1 {f1_score(truth, scores >= cut, average='micro'):.3f}, "
        f"macro average precision {average_precision_score(truth, scores):.3f}, "
        f"precision at 1 {truth[np.arange(len(truth)), scores.argmax(1)].mean():.3f}, "
        f"confident topics: precision {truth[scores >= CONFIDENT].mean():.3f}, "
        f"recall {(scores >= CONFIDENT)[truth].mean():.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--dev", action="store_true", help="score on the development part, for tuning")
    arguments = parser.parse_args()
    rows = pl.read_csv(arguments.data / "items.csv", infer_schema=False).drop_nulls(["title", "tags"])
    tags = [cell.split("|") for cell in rows["tags"]]
    topics = sorted(tag for tag, _ in Counter(tag for own in tags for tag in own).most_common(TAGS))
    truth = np.array([[topic in own for topic in topics] for own in tags])
    order = np.random.default_rng(0).permutation(np.flatnonzero(truth.any(1)))
    train, dev, test = np.split(order, [len(order) * 7 // 10, len(order) * 8 // 10])
    test = dev if arguments.dev else test
    texts, unseen = (rows["title"].gather(part).to_list() for part in (train, np.r_[dev, test]))
    print(f"{TAGS} tags; {len(train)} titles to learn from, {len(dev)} to tune on, {len(test)} to score")

    grid = {(n, c): regression(texts, truth[train], unseen, n, c) for n in (1, 2) for c in (0.25, 0.5, 1, 2, 4, 8)}
    best = max(grid, key=lambda key: average_precision_score(truth[dev], grid[key][: len(dev)]))
    wall, cpu = time.perf_counter(), time.process_time()
    lstm = TopicClassifier.fit(texts, [[topics[i] for i in np.flatnonzero(row)] for row in truth[train]])
    print(f"LSTM trained in {time.perf_counter() - wall:.0f} s ({time.process_time() - cpu:.0f} s of CPU)")
    for name, scores in (f"TF-IDF (n-grams, C = {best})", grid[best]), ("LSTM", lstm.probabilities(unseen)):
        report(name, truth[test], scores[len(dev) :], truth[dev], scores[: len(dev)])


if __name__ == "__main__":
    main()
