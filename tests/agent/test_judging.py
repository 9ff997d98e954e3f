import json

import numpy as np
import pytest
from typer.testing import CliRunner

import kgrec
from kgrec.arrays.rows import Rows
from kgrec.cli.app import app
from kgrec.evaluation.visits.panels import Panel, hold_out
from kgrec.jobs.dataset import load_dataset

BASELINES = ["popularity", "matrix factorisation", "LinUCB", "DDPG with an MLP"]


def test_the_measures_on_a_known_ranking():
    rewards = np.array([[1, -1, 0.5, -0.5, np.nan, 0, -1, -1, np.nan]])
    panel = Panel(Rows.empty(1, 8), np.array([[*range(8), -1]]), rewards, 2)

    def in_order(known, pools):
        return -pools[:, None]

    gains = 1 / np.log2([2, 4, 7]), 1 / np.log2([2, 3, 4])
    expected = {"precision": 3 / 20, "ndcg": gains[0].sum() / gains[1].sum(), "map": (1 + 2 / 3 + 3 / 6) / 3}
    assert {name: values[0] for name, values in panel.offline(in_order).items()} == pytest.approx(expected)
    assert panel.visit(lambda known, pools: pools[:, None]) == pytest.approx([(-1 - 1 + 0 + 0) / 4])


def test_held_out_ratings_are_real_later_and_unknown_to_training(ws, rated):
    ws.ingest_events([event | {"timestamp": 1.7e9 + at} for at, event in enumerate(rated)])
    data = load_dataset(ws._context, False).data
    rest, *panels = hold_out(data, 3)
    kept = {(data.users[user], data.catalogue.items[item]) for user, item in np.c_[rest.log.users, rest.log.items]}
    assert len(kept) == len(rest.histories.seen.columns)
    held = {}
    for event in rated:
        if (event["user"], event["item"]) in kept:
            assert event["user"] not in held
        else:
            held.setdefault(event["user"], set()).add((event["item"], (event["rating"] - 3) / 2))
    judged = [
        {(data.catalogue.items[item], reward) for item, reward in zip(pool, rewards, strict=True) if item >= 0}
        for panel in panels
        for pool, rewards in zip(panel.pools, panel.rewards, strict=True)
    ]
    assert sorted(map(sorted, judged)) == sorted(map(sorted, held.values()))
    assert [len(panel) for panel in panels] == [10, 20]


def test_the_command_compares_the_agent_with_four_baselines(ws, rated, monkeypatch):
    ws.ingest_events(rated)
    monkeypatch.setenv("KGREC_WORKSPACE", str(ws.folder))
    monkeypatch.setenv("KGREC_MODELS", "{actor-critic = {updates = 0}}")
    printed = CliRunner().invoke(app, ["evaluate", "--visits", "--format", "json"], catch_exceptions=False).stdout
    rewards = {result["policy"]: result["metrics"]["reward"] for result in json.loads(printed)["results"]}
    assert list(rewards) == ["actor-critic", "warm start", "after DDPG", "taste alone", *BASELINES]
    assert min(rewards["actor-critic"], rewards["LinUCB"]) > 0.5 > 0.3 > rewards["popularity"]
    assert ws.status()["snapshot"] is None
    assert "leave out --model" in str(CliRunner().invoke(app, ["evaluate", "--visits", "-k", "5"]).exception)


def test_a_log_with_no_ratings_is_judged_against_unused_items(ws, themed):
    ws.ingest_events(themed(history=9)[1])
    evaluation = ws.evaluate_visits()
    assert "few dislikes" in str(evaluation)
    assert evaluation.metric("actor-critic", "map") > 1.5 * evaluation.metric("popularity", "map")


def test_too_small_a_log_is_refused(ws, themed):
    ws.ingest_events(themed()[1])
    with pytest.raises(kgrec.WorkspaceError, match="at least 4 users with 8 items each"):
        ws.evaluate_visits()
