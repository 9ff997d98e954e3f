"""The suite that a model gets by being registered."""

import shutil

import numpy as np
import pytest

import kgrec
from kgrec.data.queries import Queries
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.jobs.train import new_training
from kgrec.models import MODELS, model_class
from kgrec.models.base import Basis
from kgrec.models.snapshot import Snapshot

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
THEMES = ("board", "glass", "metal", "film")

pytestmark = [pytest.mark.hub, pytest.mark.parametrize("model", MODELS)]


@pytest.fixture(scope="module")
def ws(tmp_path_factory, themed):
    ws = kgrec.open(tmp_path_factory.mktemp("models"), encoder=ENCODER)
    items, events = themed()
    ws.ingest_items(items)
    ws.ingest_events(events)
    pairs = [(theme, number, (number + step) % 12) for theme in THEMES for number in range(12) for step in (1, 4)]
    ws.ingest_graph([{"head": f"{theme}-{a}", "relation": "cites", "tail": f"{theme}-{b}"} for theme, a, b in pairs])
    ws.ingest_groups([{"group": "team", "user": f"glass-fan-{number}"} for number in range(3)])
    ws.train(all=True)
    return ws


@pytest.fixture(scope="module")
def retrained(ws):
    context = Context(ws.stores, ws.settings)
    return new_training(context, load_dataset(context, True).data, list(MODELS), None)


@pytest.fixture(scope="module")
def later(ws, tmp_path_factory):
    later = kgrec.open(shutil.copytree(ws.folder, tmp_path_factory.mktemp("later"), dirs_exist_ok=True))
    later.record("newcomer", "never-described")
    later.record("newcomer", "film-3")
    return later


def is_personal(model):
    return getattr(model_class(model), "basis", None) not in (Basis.POPULARITY, Basis.TREND)


def test_lists_are_full_ordered_unseen_and_explained(ws, model):
    seen = set(ws.events().filter(user="board-fan-0")["item"])
    results = ws.recommend("board-fan-0", 40, model=model)
    assert [result.rank for result in results] == list(range(1, 41))
    assert len({result.item for result in results} - seen) == 40
    assert sorted(results, key=lambda result: -result.score) == results
    assert all(result.reasons and np.isfinite(result.score) for result in results)


def test_it_finds_each_users_theme(ws, model):
    results = list(ws.recommend_many([*ws.events()["user"].unique(), "team"], 3, model=model))
    chosen = [result for result in results if not result.fallback]
    share = np.mean([r.item.startswith(r.user.split("-")[0].replace("team", "glass")) for r in chosen])
    assert share > 0.9 if is_personal(model) else share < 0.5
    assert len(chosen) > 0.8 * len(results)


def test_an_unknown_user_and_an_empty_history_get_the_fallback(ws, model):
    for results in (ws.recommend("nobody", model=model), ws.recommend(history=[], model=model)):
        assert [result.item for result in results] == [result.item for result in ws.recommend("x", model="popular")]
        assert all(result.fallback for result in results) or model == "popular"


def test_an_unknown_item_changes_nothing(ws, model):
    with pytest.warns(kgrec.KgrecWarning, match="no-such-item"):
        results = ws.recommend(history=["film-1", "no-such-item"], model=model)
    assert results == ws.recommend(history=["film-1"], model=model)


def test_one_user_is_a_batch_of_one(ws, model):
    users = ["metal-fan-1", "nobody", "team", "film-fan-2"]
    together = list(ws.recommend_many(users, 4, model=model))
    alone = [result for user in users for result in ws.recommend(user, 4, model=model)]
    assert [(r.user, r.item, r.reasons) for r in together] == [(r.user, r.item, r.reasons) for r in alone]


def test_the_snapshot_scores_as_a_fresh_training_does_and_at_agrees_with_top(ws, retrained, model):
    snapshot, users = Snapshot.published(ws.stores.records), np.arange(6)
    scores = snapshot.models[model].score(Queries.of(snapshot.data, users))
    saved, fresh = scores.top(8), retrained.model(model).score(Queries.of(retrained.data, users)).top(8)
    assert len(saved.columns) > 12
    assert (saved.columns.tolist(), saved.values.tolist()) == (fresh.columns.tolist(), fresh.values.tolist())
    assert scores.at(saved) == pytest.approx(saved.values, rel=1e-3)


def test_an_item_that_arrives_after_training_breaks_nothing(later, model):
    assert len({result.item for result in later.recommend("newcomer", 100, model=model)}) == 47
    results = later.recommend("film-fan-0", model=model, only=["never-described"])
    assert [result.item for result in results] == ["never-described"]
