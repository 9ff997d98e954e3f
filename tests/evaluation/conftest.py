import numpy as np
import pytest
import pytrec_eval

import kgrec
from kgrec.jobs import evaluate


@pytest.fixture
def filled(tmp_path):
    """Makes workspaces from items and events."""
    opened = []

    def make(items, events, name=None, **settings):
        opened.append(kgrec.open(tmp_path / (name or str(len(opened))), **settings))
        if items:
            opened[-1].ingest_items(items)
        assert not opened[-1].ingest_events(events).refusals
        return opened[-1]

    yield make
    for ws in opened:
        ws.close()


@pytest.fixture
def snapshots(monkeypatch):
    """Collects all that evaluation trains: each dataset with its models."""
    collected, trained = [], evaluate._trained

    def spy(*arguments):
        view = trained(*arguments)
        collected.append(view.snapshot)
        return view

    monkeypatch.setattr(evaluate, "_trained", spy)
    return collected


@pytest.fixture(scope="session")
def trec_eval():
    """trec_eval's figures for each user, from scores by item."""

    def measure(scores, relevant, k):
        names = {"ndcg": "ndcg_cut", "precision": "P", "recall": "recall", "map": "map_cut", "hit_rate": "success"}
        judged = {user: dict.fromkeys(items, 1) for user, items in relevant.items()}
        found = pytrec_eval.RelevanceEvaluator(judged, {f"{name}.{k}" for name in names.values()}).evaluate(scores)
        by_user = {ours: np.array([found[user][f"{name}_{k}"] for user in relevant]) for ours, name in names.items()}
        precision, recall = by_user["precision"], by_user["recall"]
        return by_user | {"f1": 2 * precision * recall / np.maximum(precision + recall, 1e-30)}

    return measure
