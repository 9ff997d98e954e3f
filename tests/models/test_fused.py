import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import kgrec
from kgrec.arrays.rows import Rows
from kgrec.models.fused.learning import Lessons, learn
from kgrec.models.fused.network import Examples, Network
from kgrec.models.fused.ranker import Evidence
from kgrec.models.fused.signals import possible_signals
from kgrec.models.snapshot import Snapshot


@pytest.fixture(scope="module")
def large(themed):
    return themed(items_a_theme=80, users_a_theme=100, history=8)


@pytest.fixture(scope="module")
def learned(tmp_path_factory, large):
    ws = kgrec.open(tmp_path_factory.mktemp("fused"))
    ws.ingest_items(large[0])
    ws.ingest_events(large[1])
    ws.train()
    return ws


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    network = Network.initial(5, rng)
    network = Network([rng.normal(0, 0.5, layer.shape) for layer in network.layers], rng.normal(size=5))
    examples = Examples(Rows.of([4, 3], range(7), [0, 1, 0, 0.5, 1, 0, 0], 7), rng.normal(size=(7, 5)))
    for array, gradient in zip([*network.layers, network.direct], network.gradients(examples), strict=True):
        step, losses = 1e-4 * rng.normal(size=array.shape), []
        for move in (step, -2 * step, step):
            array += move
            losses.append(network.loss(examples).mean())
        assert (losses[0] - losses[1]) / 2 == pytest.approx((gradient * step).sum(), rel=2e-2)


def planted(lists):
    """Signal 0 is noise, and the hidden liking is where signals 1 and 2 are closest: no sum can see that."""
    rng = np.random.default_rng(0)
    scores = rng.random((3, lists * 20))
    hidden = np.abs(scores[1] - scores[2]).reshape(lists, 20).argmin(axis=1)
    cells = Rows.of([20] * lists, np.tile(np.arange(20), lists), np.ones(lists * 20), 20)
    return Lessons.of(
        Evidence.of(cells, scores, np.empty((lists * 20, 0))), Rows.one_each(hidden, 20), np.arange(lists), rng
    )


def test_the_ranker_learns_what_no_blend_can_and_drops_noise():
    lessons = planted(1200)
    ranker, used, kind = learn([lessons], np.ones(3), np.full(3, 10_000), np.random.default_rng(0))
    assert (kind, used.tolist()) == ("network", [1, 2])
    lessons.evidence = lessons.evidence.of_signals(used)
    assert lessons.quality(ranker).mean() > 0.7


def test_thin_data_gets_the_blend():
    _, used, kind = learn([planted(40)], np.array([0, 1, 2.0]), np.ones(3), np.random.default_rng(0))
    assert (kind, used.tolist()) == ("blend", [1, 2])


def test_it_learns_that_users_go_on_in_order_and_says_so(learned):
    for start in (3, 30, 60):
        first = learned.recommend(history=[f"glass-{number}" for number in range(start, start + 4)])[0]
        assert first.item == f"glass-{start + 4}"
        assert first.paths[0][0].target in {f"glass-{number}" for number in range(start, start + 4)}
        assert any("usage" in reason or "same time" in reason for reason in first.reasons)
    snapshot = Snapshot.published(learned.stores.records)
    kept = snapshot.models["fused"].panel.signals
    assert len(kept) < len(possible_signals(snapshot.data)) - 5


def test_it_ranks_new_items_and_serves_stated_interests(learned, tmp_path):
    learned = kgrec.open(shutil.copytree(learned.folder, tmp_path / "copy"))
    new = [{"item": "new-a", "title": "glass bottle mould", "tags": "glass"}]
    learned.ingest_items([*new, {"item": "new-b", "title": "pouch laminate seal", "tags": "film"}])
    for user, item in (("glass-fan-1", "new-a"), ("film-fan-1", "new-b")):
        assert learned.recommend(user, only=["new-a", "new-b"])[0].item == item
    assert learned.recommend(history=["new-b"])[0].item.startswith("film")
    learned.ingest_users([{"user": "curious", "interests": "tinplate"}])
    results = learned.recommend("curious", 5)
    assert all("tinplate" in result.title and "“tinplate” as an interest" in result.reasons[0] for result in results)


def test_groups_learn_from_groups_that_share_members(ws):
    """A club's groups all choose from the club's items, of which its members' own histories say nothing."""
    rng = np.random.default_rng(0)
    memberships, events = [], [{"user": f"m{club}-{m}", "item": "dull"} for club in range(30) for m in range(6)]
    for group in range(300):
        club = group % 30
        memberships += [{"group": f"g{group}", "user": f"m{club}-{m}"} for m in rng.choice(6, 3, replace=False)]
        events += [{"user": f"g{group}", "item": f"c{club}-{item}"} for item in rng.choice(8, 2, replace=False)]
    ws.ingest_groups(memberships)
    ws.ingest_events(events)
    ws.train()
    for results in (ws.recommend("g7", 3), ws.recommend(members=["m7-0", "m7-1"], k=3)):
        assert all(result.item.startswith("c7-") and not result.fallback for result in results)


@pytest.mark.parametrize("has", ["events", "items", "ten rows", "untimed"])
def test_it_works_on_little(ws, themed, has):
    items, events = themed()
    if has != "events":
        ws.ingest_items(items)
    if has != "items":
        untimed = [{"user": event["user"], "item": event["item"]} for event in events]
        ws.ingest_events({"events": events, "ten rows": events[:10], "untimed": untimed}[has])
    ws.train()
    assert all(
        result.item.startswith("board") and not result.fallback for result in ws.recommend(history=["board-4"], k=3)
    )


def test_row_order_threads_and_hash_seed_change_nothing(tmp_path, learned, large):
    other = kgrec.open(tmp_path)
    other.ingest_events(large[1][::-1])
    other.ingest_items(large[0][::-2])
    other.ingest_items(large[0][::-1])
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "7", "KGREC_WORKSPACE": str(tmp_path)}
    subprocess.run([sys.executable, "-m", "kgrec", "train"], env=environment, check=True)
    assert Snapshot.published(other.stores.records).models["fused"].kind == "network"
    users = ["board-fan-3", "film-fan-9"]
    assert list(learned.recommend_many(users)) == list(other.recommend_many(users))
