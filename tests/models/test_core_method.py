"""The core method's formulas, on examples worked out apart from the code."""

import math

import numpy as np
import pytest

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.aggregation import Aggregation
from kgrec.models.intersection import intersect

TOPICS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:t:paper> a skos:Concept ; skos:prefLabel "paperboard" .
<urn:t:flute> a skos:Concept ; skos:prefLabel "fluting" ; skos:broader <urn:t:paper> .
<urn:t:kraft> a skos:Concept ; skos:prefLabel "kraftliner" ; skos:broader <urn:t:paper> .
<urn:t:glass> a skos:Concept ; skos:prefLabel "cullet" .
"""


def likes(**items_by_user):
    return [{"user": user, "item": item} for user, items in items_by_user.items() for item in items]


def test_an_annotation_is_the_cosine_of_document_and_instance(ws):
    ws.ingest_items([{"item": "a", "title": "zinc", "tags": "oak"}, {"item": "b", "title": "elm", "tags": "ash"}])
    title, tag = 1.0 * (math.log(3 / 2) + 1), 0.8 * (math.log(3 / 1.8) + 1)
    assert ws.annotations().filter(item="a")["similarity"].item() == pytest.approx(
        tag / math.hypot(title, tag), abs=1e-5
    )


def test_annotation_adds_up_the_followed_instances(ws):
    tags = {"a": "oak|elm", "b": "ash", "c": "oak|ash", "d": "elm", "e": "fir"}
    ws.ingest_items([{"item": item, "tags": tag} for item, tag in tags.items()])
    ws.ingest_events([{"user": "u", "item": "a", "action": "share"}, {"user": "u", "item": "b", "action": "click"}])
    ws.train("annotation")
    half = 0.5**0.5  # oak, elm and ash are each on two items, so they weigh the same
    follows = {"oak": 0.8 * half, "elm": 0.8 * half, "ash": 0.2}
    expected = {"d": follows["elm"], "c": (follows["oak"] + follows["ash"]) * half, "e": 0}
    assert {result.item: result.score for result in ws.recommend("u")} == pytest.approx(expected, abs=1e-5)


def test_interest_graph_climbs_to_a_sibling_topic_where_annotation_cannot(ws, tmp_path):
    (tmp_path / "topics.ttl").write_text(TOPICS)
    ws.ingest_graph(tmp_path / "topics.ttl")
    titles = {"read": "Fluting", "a-far": "Cullet", "sibling": "Kraftliner", "parent": "Paperboard"}
    ws.ingest_items([{"item": item, "title": title} for item, title in titles.items()])
    ws.ingest_events(likes(u=["read"]))
    ws.train("interest-graph")
    results = ws.recommend("u")
    assert [(r.item, r.fallback) for r in results] == [("parent", False), ("sibling", False), ("a-far", True)]
    assert results[1].reasons[0].endswith("both come under paperboard")
    assert all(result.fallback for result in ws.recommend("u", model="annotation"))


def test_the_predicted_score_sums_similarity_times_rating_over_neighbours(ws, training):
    ws.ingest_events(likes(u="ab", v="abc", w="ad", far="xy"))
    ws.ingest_events([{"user": "w", "item": "c", "action": "collect"}])
    run = training()
    data = run.data
    scores = run.model("consensus").preferences(Queries.of(data, data.users.lookup(["u"]))).top(10).row(0)
    to_v, to_w = 2 / math.sqrt(2 * 3), 1 / math.sqrt(2 * (2 + 0.4**2))
    assert {data.catalogue.items[item]: score for item, score in scores.items()} == pytest.approx(
        {"c": to_v + to_w * 0.4, "d": to_w}
    )


def test_a_neighbour_by_words_alone_is_not_in_u1(ws, training):
    ws.ingest_items([{"item": "a", "title": "very zinc"}, {"item": "b", "title": "zinc too"}])
    ws.ingest_events(likes(u="a", v="bc"))
    run = training()
    query, model = Queries.of(run.data, run.data.users.lookup(["u"])), run.model("consensus")
    assert not len(run.data.catalogue.about.rows.columns)
    assert query.interests.times(model.interests.postings).row(0).keys() == {0, 1}
    assert model.neighbours(query).row(0) == {}


def test_the_consensus_function():
    members = np.array([[1.0, 0.5, 0.0, 0.2], [0.0, 0.5, 0.0, 0.6]])
    expected = [0.7 * 0.5 + 0.3 * 0.75, 0.7 * 0.5 + 0.3, 0, 0.7 * 0.4 + 0.3 * 0.96]
    assert Aggregation("consensus", 0.7).combine(members) == pytest.approx(expected)
    assert Aggregation("average", 0.7).combine(members) == pytest.approx([0.5, 0.5, 0, 0.4])
    assert Aggregation("least-misery", 0.7).combine(members) == pytest.approx([0, 0.5, 0, 0.2], abs=1e-4)


def test_a_groups_score_is_the_consensus_of_its_members_scaled_scores(ws, themed):
    ws.ingest_events(themed()[1])
    ws.train("item-graph")
    members = ["board-fan-0", "board-fan-1", "glass-fan-0"]
    theirs = [{r.item: r.score for r in ws.recommend(member, 50)} for member in members]
    checked = 0
    for result in ws.recommend(members=members, k=20):
        if all(result.item in scores for scores in theirs) and not result.fallback:
            scaled = [scores[result.item] / max(scores.values()) for scores in theirs]
            assert result.score == pytest.approx(0.8 * np.mean(scaled) + 0.2 * (1 - np.var(scaled)), abs=1e-5)
            checked += 1
    assert checked > 5


def test_intersection_puts_three_lists_before_two_before_one():
    lists = [[7, 1, 2, 3], [8, 9, 2, 3], [1, 6, 5, 3]]
    ranked = intersect([Rows.of([4], items, [4, 3, 2, 1], 10) for items in lists])
    assert ranked.columns[:3].tolist() == [3, 1, 2]
    assert sorted(ranked.columns[3:]) == [5, 6, 7, 8, 9]
