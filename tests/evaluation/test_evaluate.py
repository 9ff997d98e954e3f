import json
from collections import defaultdict

import lxml.html
import numpy as np
import pytest
from typer.testing import CliRunner

import kgrec
from kgrec.cli.app import app

START = 1_700_000_000


def timed(past, future):
    """Events from (user, item, perhaps rating), padded so that the cut falls between the two parts."""
    padding = [past[0]] * (4 * len(future) - len(past))
    rows = [dict(zip(("user", "item", "rating"), row, strict=False)) for row in (*padding, *past, *future)]
    assert len(rows) == 5 * len(future)
    return [{"rating": None, **row, "timestamp": START + at} for at, row in enumerate(rows)]


def titled(ids):
    return [{"item": id, "title": "Untitled"} for id in ids]


def segment(evaluation, name):
    return next(part for part in evaluation.segments if part.name == name)


@pytest.mark.parametrize("model", ["fused", "popular"])
def test_figures_are_trec_evals_for_a_workspace_that_stopped_at_the_cut(filled, themed, trec_eval, model):
    items, events = themed(users_a_theme=12, history=7)
    for at, event in enumerate(events):  # each user's last items come after everyone's first
        event["timestamp"] += at % 7 * 10_000
    evaluation = filled(items, events).evaluate(model, k=4)
    cut, relevant = evaluation.cut.timestamp(), defaultdict(set)
    for event in events:
        if event["timestamp"] >= cut:
            relevant[event["user"]].add(event["item"])
    stopped = filled(items, [event for event in events if event["timestamp"] < cut])
    stopped.train(model)
    scores = {}
    for user, wanted in relevant.items():
        worst_case = sorted(stopped.recommend(user, 48), key=lambda r: (r.fallback, -r.score, r.item in wanted))
        scores[user] = {result.item: -float(rank) for rank, result in enumerate(worst_case)}

    for name, expected in trec_eval(scores, relevant, 4).items():
        assert 0 < evaluation.metric(model, name).value == pytest.approx(expected.mean())
    shown = {result.item for result in stopped.recommend_many(relevant, 4)}
    assert evaluation.metric(model, "coverage").value == len(shown) / 48


@pytest.mark.parametrize("true_item", ["a", "c", "e"])
@pytest.mark.parametrize(("k", "ndcg"), [(1, 0), (4, 0), (5, 1 / np.log2(6))])
def test_a_tie_never_favours_the_true_item_even_where_it_runs_past_the_list(filled, true_item, k, ndcg):
    past = [("ann", "old")] + [("bo", item) for item in "abcde"]
    ws = filled(None, timed(past, [("ann", true_item)] * 2))
    assert ws.evaluate("popular", k=k).metric("popular").value == pytest.approx(ndcg)


def test_items_that_only_fill_a_list_tie_too(filled):
    ws = filled(titled("abcdef"), timed([("ann", "old")], [("ann", "a")]))
    assert [ws.evaluate("popular", k=k).metric("popular", "hit_rate").value for k in (5, 6)] == [0, 1]


def test_a_tie_between_true_items_costs_nothing(filled):
    past = [("ann", "old"), ("bo", "a"), ("bo", "b"), ("bo", "c")]
    ws = filled(None, timed(past, [("ann", item) for item in "abc"]))
    assert ws.evaluate("popular", k=2).metric("popular").value == pytest.approx(1)


def test_an_empty_list_scores_0_and_is_counted(filled):
    past = [("ann", "a"), ("ann", "b"), ("bo", "a")]
    evaluation = filled(None, timed(past, [("ann", "unheard-of"), ("bo", "b")])).evaluate("popular")
    assert evaluation.metric("popular").value == 0.5
    assert segment(evaluation, "all").results[0].empty_lists == 1
    assert "only held-out events mention" in evaluation.notes[0]


def test_dislikes_and_repeats_are_not_to_be_found(filled):
    past = [("ann", "a", 5), ("bo", "b", 5), ("bo", "c", 5)]
    future = [("ann", "a", 5), ("ann", "b", 1), ("ann", "c", 4), ("cy", "a", 2)]
    everyone = segment(filled(None, timed(past, future)).evaluate("popular"), "all")
    assert (everyone.users, everyone.likings) == (1, 1)


def test_new_users_and_new_items_are_scored_apart(filled):
    titles = {"old": "glass bottle", "hit": "steel can", "new": "glass jar", "other": "paper bag"}
    past = [("ann", "old"), ("bo", "hit"), ("cy", "hit")]
    events = timed(past, [("ann", "new"), ("newcomer", "hit"), ("bo", "old")])
    evaluation = filled([{"item": id, "title": title} for id, title in titles.items()], events).evaluate("tfidf", k=1)

    def hit_rates(name):
        return [evaluation.metric(model, "hit_rate", segment=name).value for model in ("tfidf", "popular")]

    assert [part.users for part in evaluation.segments] == [3, 2, 1, 1, 1]
    assert hit_rates("all") == pytest.approx([1, 2 / 3])
    assert hit_rates("new users") == [1, 1]
    assert hit_rates("new items") == hit_rates("new arrivals") == [1, 0]
    assert evaluation.metric("tfidf", "coverage", segment="new items").value == 0.5
    assert segment(evaluation, "new users").results[0].filled == 1


def test_a_group_gets_a_groups_list(filled):
    """`hit` is the most popular, but every member has had it."""
    past = [("ann", "hit"), ("bo", "hit"), ("cy", "next")]
    ws = filled(None, timed(past, [("team", "next")]))
    ws.ingest_groups([{"group": "team", "user": user} for user in ("ann", "bo")])
    evaluation = ws.evaluate("popular", k=1)
    assert evaluation.metric("popular", segment="groups").value == 1
    assert segment(evaluation, "new users").users == 0


def test_the_graphs_gain_shows_where_only_the_graph_knows(filled, themed):
    items, events = themed()
    ws = filled([{"item": item["item"], "tags": item["tags"]} for item in items], events)
    everyone = segment(ws.evaluate("annotation", split="leave-last"), "all")
    assert [result.label for result in everyone.results] == ["annotation", "annotation without graph", "popular"]
    assert [result.filled == 1 for result in everyone.results] == [False, True, False]
    assert str(everyone.gains[0]).startswith("annotation beats annotation without graph")


def test_ten_rows_with_no_items_or_times(filled):
    events = [{"user": f"u{n % 3}", "item": f"i{n % 4}"} for n in range(10)]
    evaluation = filled(None, events).evaluate()
    assert (evaluation.split, evaluation.train_events, evaluation.test_events) == ("random", 8, 2)
    assert "The log has no times" in str(evaluation)
    assert "no run without the graph" in str(evaluation)
    assert "too few to rely on" in str(evaluation)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["best"], {}, "no model 'best'"),
        ([], {"split": "half"}, "no split 'half'"),
        ([], {"k": 0}, "from 1 to 1000"),
        ([], {"k": 10**9}, "from 1 to 1000"),
        ([], {"report": "no/such/folder.html"}, "folder that exists"),
        ([], {"report": "events.csv"}, ".html file"),
        ([], {}, "no events"),
    ],
)
def test_refusals(ws, models, options, message):
    with pytest.raises(kgrec.KgrecError, match=message):
        ws.evaluate(*models, **options)


def test_a_log_with_nothing_to_find_is_refused(filled):
    with pytest.raises(kgrec.WorkspaceError, match="another --split"):
        filled(None, timed([("ann", "a")], [("ann", "a")])).evaluate()


def test_table_json_and_report_agree_and_a_name_stays_text(filled, themed, tmp_path, monkeypatch):
    name = "R&D <b>{{ 7 }}"
    monkeypatch.setenv("KGREC_WORKSPACE", str(filled(*themed(), name=name).folder))
    command, report = ["evaluate", "--model", "ease", "--split", "random", "-k", "3"], tmp_path / "report.html"
    table = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    facts = json.loads(CliRunner().invoke(app, [*command, "--format", "json", "--report", str(report)]).stdout)
    page = lxml.html.parse(report)

    assert (facts["split"], facts["k"]) == ("random", 3)
    results = facts["segments"][0]["results"]
    for result, row in zip(results, page.xpath("(//table)[1]//tr[td]"), strict=True):
        figures = [f"{estimate['value']:.4f}" for estimate in result["metrics"].values()]
        assert [cell.text for cell in row.findall("td")[:7]] == figures
        assert " ".join(figures) in " ".join(table.split())
    widths = np.array([float(width[:-1]) for width in page.xpath("(//figure)[1]//rect/@width")])
    ndcg = [result["metrics"]["ndcg"] for result in results]
    assert widths == pytest.approx([100 * e["value"] / max(e["high"] for e in ndcg) for e in ndcg], abs=0.1)
    assert page.findtext(".//h1") == f"Evaluation of {name}"
    assert not page.xpath("//b | //script | //*[@src or @href]")
