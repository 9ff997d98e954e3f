import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import kgrec
from kgrec.cli.app import app

ROUND = ["Crops", "Soil", "Water", "Ice"]


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    """Everyone goes round the four topics in order, so the next is never the one that they have had most."""
    ws, rng = kgrec.open(tmp_path_factory.mktemp("categories")), np.random.default_rng(0)
    items = [{"item": f"{topic}-{n}", "topics": topic, "year": 2000 + n % 3} for topic in ROUND for n in range(12)]
    items += [
        {"item": f"both-{n}", "topics": pair} for n, pair in enumerate(["Water|Tides", "Ice|Tides", "Soil|Crops"])
    ]
    ws.ingest_items([*items, {"item": "hidden", "topics": "Water|Secret", "audience": "staff"}])
    ws.ingest_groups(
        [{"group": "staff", "user": "u1"}, {"group": "pair", "user": "u0"}, {"group": "pair", "user": "u4"}]
    )
    ws.ingest_events(
        [
            {"user": f"u{user}", "item": f"{ROUND[(user + step) % 4]}-{n}", "timestamp": 1_700_000_000 + step}
            for user in range(40)
            for step, n in enumerate(rng.permutation(12)[:6])
        ]
    )
    ws.train("tgdl")
    return ws


def test_it_foresees_the_next_category_with_unseen_items_and_similar_categories(surveyed):
    for user in range(8):
        first = surveyed.recommend_categories(f"u{user}", "Topics", 2)[0]
        assert (first.category, first.rank, first.fallback) == (ROUND[(user + 6) % 4], 1, False)
    water = surveyed.recommend_categories("u0", "topics", 1, resources=20)[0]
    had = set(surveyed.events().filter(user="u0")["item"])
    assert {each.item for each in water.resources} == {"both-0", *(f"Water-{n}" for n in range(12))} - had
    assert water.similar == ["Ice"]  # both go with Tides
    assert surveyed.recommend_categories("pair", "topics")[0].category == "Water"
    assert all(category.fallback for category in surveyed.recommend_categories("nobody", "topics"))


def test_categories_keep_to_audiences_filters_forgetting_and_live_events(surveyed, tmp_path):
    ws = kgrec.open(shutil.copytree(surveyed.folder, tmp_path / "copy"))

    def shown(user, **choices):
        return str(ws.recommend_categories(user, "topics", resources=50, **choices))

    assert "Secret" in shown("u1") and "hidden" in shown("u1")
    assert "Secret" not in shown("u0") and "hidden" not in shown("u0")
    assert [c.category for c in ws.recommend_categories("nobody", "topics", only=["Ice-1"])] == ["Ice"]
    ws.forget("item", "hidden")
    assert "Secret" not in shown("u1")
    ws.ingest_items([{"item": "fresh", "topics": "Water"}])
    ws.record("u0", "fresh")
    assert ws.recommend_categories("u0", "topics")[0].category == "Ice"
    with pytest.raises(kgrec.NotFoundError, match=r"has not learned the column 'year' \(it has: topics\)"):
        ws.recommend_categories("u0", "year")


def test_the_command_prints_categories_and_needs_no_torch(surveyed):
    words = ["recommend", "u0", "--categories", "topics", "-k", "2", "-w", str(surveyed.folder)]
    table, text = (CliRunner().invoke(app, [*words, "--format", format]).stdout for format in ("table", "csv"))
    assert table.startswith("  1. Water") and "similar: Ice" in table
    assert [row["rank"] for row in csv.DictReader(text.splitlines())] == ["1", "2"]
    program = "import sys; sys.modules['torch'] = None; from kgrec.cli import main; main()"
    printed = json.loads(subprocess.check_output([sys.executable, "-c", program, *words, "--format", "json"]))
    assert len(printed[0]["resources"]) == 5


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    """Even users love kind 0 and hate kind 1, and odd users the reverse. So every user's and item's mean is 3."""
    ws, rng = kgrec.open(tmp_path_factory.mktemp("ratings")), np.random.default_rng(0)
    ws.ingest_items([{"item": "secret", "audience": "staff"}])
    ws.ingest_events(
        [
            {
                "user": f"u{user}",
                "item": f"i{n}",
                "rating": 1 if (user + n) % 2 else 5,
                "timestamp": 1_700_000_000 + step,
            }
            for user in range(50)
            for step, n in enumerate(rng.permutation(20)[:12].tolist())
        ]
    )
    ws.train("lsgnn")
    return ws


def test_ratings_follow_taste_also_for_someone_who_came_after_training(rated, tmp_path):
    ws = kgrec.open(shutil.copytree(rated.folder, tmp_path / "copy"))
    assert ws.predict_rating("u0", "i2") > 4 and ws.predict_rating("u0", "i3") < 2
    stranger = ws.predict_rating("newcomer", "i3")
    assert 2 < stranger < 4
    for n in range(4, 12):
        ws.record("newcomer", f"i{n}", rating=5 if n % 2 else 1)
    assert 4 < ws.predict_rating("newcomer", "i3") <= 5
    ws.forget("user", "newcomer")
    assert ws.predict_rating("newcomer", "i3") == stranger
    for item in ("secret", "no-such-item"):
        with pytest.raises(kgrec.NotFoundError, match="there is no item"):
            ws.predict_rating("u0", item)


def test_evaluate_gives_the_error_beside_that_of_the_mean(rated, tmp_path):
    evaluation = rated.evaluate("lsgnn", report=tmp_path / "report.html")
    (ours, mean), events = evaluation.ratings, rated.events()
    later = (events["timestamp"] >= evaluation.cut).to_numpy()
    stars = events["rating"].to_numpy()
    assert (mean.ratings, mean.mse) == (later.sum(), pytest.approx(np.mean((stars[later] - stars[~later].mean()) ** 2)))
    assert ours.rmse == pytest.approx(ours.mse**0.5) and ours.rmse < mean.rmse / 2
    assert str(ours) in str(evaluation) and str(ours) in (tmp_path / "report.html").read_text("utf-8")


def test_without_ratings_or_the_model_the_error_says_what_to_do(ws, surveyed):
    with pytest.raises(kgrec.NotFoundError, match="kgrec train --model lsgnn"):
        surveyed.predict_rating("u0", "Ice-1")
    ws.record("ann", "a")
    ws.train("lsgnn")
    with pytest.raises(kgrec.NotFoundError, match="needs events with ratings"):
        ws.predict_rating("ann", "a")
