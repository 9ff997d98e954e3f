import shutil
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import kgrec

AGENT = "actor-critic"
QUICK = {AGENT: {"updates": 0}}


@pytest.fixture(scope="module")
def original(tmp_path_factory, rated):
    with kgrec.open(tmp_path_factory.mktemp("agent"), models=QUICK) as ws:
        ws.ingest_events(rated)
        ws.train(AGENT, "ease")
        yield ws


@pytest.fixture
def ws(original, tmp_path):
    with kgrec.open(shutil.copytree(original.folder, tmp_path / "copy"), models=QUICK) as ws:
        yield ws


def listed(ws, user, k=5, **options):
    return [result.item for result in ws.recommend(user, k, **options)]


def camps(items):
    return {item[0] for item in items}


def test_likes_and_skips_turn_the_very_next_list(ws):
    ws.record("ann", "a-0", rating=5)
    first = listed(ws, "ann")
    assert camps(first) == {"a"}
    for item in first:
        ws.record("ann", item, "skip")
    assert camps(listed(ws, "ann")) == {"b"}
    for number in range(20):
        ws.record("ann", f"a-{2 * number}", rating=5)
    assert camps(listed(ws, "ann")) == {"a"}


def test_answering_needs_no_torch(ws):
    code = "import sys, kgrec; kgrec.open(sys.argv[1]).recommend('a-fan-0'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, ws.folder], check=True)


def test_it_learns_on_from_new_events_and_leaves_the_rest_alone(ws):
    assert ws.adapt().reactions == 0
    ws.ingest_events([{"user": "ann", "item": "a-0", "rating": 5}])
    favourite = listed(ws, "ann")[0]
    ws.forget("item", "b-59")
    others = list(ws.recommend_many(["a-fan-0", "b-fan-1"], model="ease"))
    rng, events = np.random.default_rng(0), [{"user": "bo", "item": "A first in order", "rating": 5}]
    for user in range(800):
        for at, item in enumerate([*(f"a-{2 * n}" for n in rng.choice(30, 4, replace=False)), favourite]):
            rating = 1 if item == favourite else 5
            events.append({"user": f"new-{user}", "item": item, "rating": rating, "timestamp": 1.7e9 + at})
    ws.ingest_events(events)
    assert listed(ws, "ann")[0] == favourite

    assert ws.adapt().reactions == len({(event["user"], event["item"]) for event in events[1:]}) + 1  # and ann
    assert favourite not in listed(ws, "ann", 15)
    assert camps(listed(ws, "ann")) == {"a"}
    assert list(ws.recommend_many(["a-fan-0", "b-fan-1"], model="ease")) == others
    assert "b-59" not in listed(ws, "ann", 100)

    snapshot = ws.status()["snapshot"]
    assert (ws.adapt().reactions, ws.status()["snapshot"]) == (0, snapshot)


def test_adapting_needs_a_trained_agent(ws):
    ws.train("popular")
    with pytest.raises(kgrec.KgrecError, match="kgrec train --model actor-critic"):
        ws.adapt()


def test_the_simulator_is_a_gymnasium_environment_that_rewards_a_users_taste(original):
    env = original.simulator()
    check_env(env, skip_render_check=True)

    def episode(seed, sign):
        (seen, _), shown, rewards, over = env.reset(seed=seed), [], [], False
        while not over:
            seen, reward, used_up, out_of_steps, info = env.step(np.tile(sign * seen["taste"], (3, 1)))
            shown, rewards, over = shown + info["items"], [*rewards, reward], used_up or out_of_steps
        assert len(rewards) == 10
        assert len(set(shown)) == len(shown) == 30
        return rewards[0]

    assert np.mean([episode(seed, 1) for seed in range(8)]) > 0.5 > -0.3 > np.mean([episode(s, -1) for s in range(8)])
    with pytest.raises(kgrec.InputError, match="shape"):
        env.step(np.zeros(3))


@pytest.mark.parametrize("events", [[], [("u", "a", "")], [("u", "a", "skip")], [("u", "a", ""), ("u", "b", "skip")]])
def test_next_to_no_events_are_enough_to_train(tmp_path, events):
    with kgrec.open(tmp_path) as ws:
        ws.ingest_items([{"item": item, "title": item} for item in "abc"])
        if events:
            ws.ingest_events([dict(zip(("user", "item", "action"), event, strict=True)) for event in events])
        ws.train(AGENT)
        assert sorted(listed(ws, "u")) == list("abc"[len(events) :])
