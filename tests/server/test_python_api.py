"""What the Python API has for the server's sake."""

from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kgrec
from kgrec.jobs import record
from kgrec_ingest.tables import read_events

EXAMPLE = "http://example.org/"

moments = st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))
ids = st.sampled_from(["007", "NA", "=SUM(A1)", " a", "a\tb", "", 7, "x" * 1001, "é" * 501]) | st.text(
    min_size=1, max_size=4
)
events = st.fixed_dictionaries(
    {
        "user": ids,
        "item": ids,
        "action": st.sampled_from(["", None, "click", "click", "Click", "juggle"]),
        "rating": st.sampled_from([None, None, 3, 4.5, 6, float("nan"), "4", True]),
        "timestamp": moments | moments.map(datetime.isoformat),
    }
)


@settings(derandomize=True, max_examples=300, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(events)
def test_the_quick_way_of_recording_agrees_with_the_table_reader(event):
    chosen = kgrec.settings.Settings(rating_scale=(1, 5))
    if quick := record._plain(event, chosen):
        assert read_events([event], actions=chosen.action_weights, rating_scale=(1, 5)).records.rows() == [quick]


def test_events_with_no_time_keep_their_order(ws):
    report = ws.record_many({"user": "ann", "item": item} for item in "cabc")
    assert (report.stored, ws.events()["item"].to_list()) == (4, list("cabc"))


def test_a_forgotten_users_old_events_stay_out(ws):
    ws.record("ann", "a", timestamp="2020-01-01T00:00:00Z")
    ws.forget("user", "ann")
    with pytest.raises(kgrec.InputError, match="forgotten"):
        ws.record("ann", "a", timestamp="2020-01-01T00:00:00Z")
    ws.record("ann", "b")
    assert ws.events()["item"].to_list() == ["b"]


def test_recording_as_a_user(library):
    pairs = [("ann", "zq-plan"), ("bo", "guide"), ("ann", "guide"), ("ann", "film-1")]
    rows = [{"user": user, "item": item} for user, item in pairs]
    rows[2]["action"] = "juggle"
    report = library.record_many(rows, user="ann")
    assert [refusal.line for refusal in report.refusals] == [1, 2, 3]
    assert [event.item for event in library.profile("ann").latest_events] == ["film-1"]


def test_a_document_has_its_mentions(library):
    found = library.document("guide")
    named = {found.text[one.start : one.end]: one.entity.removeprefix(EXAMPLE) for one in found.mentions}
    assert named.items() >= {"Northfell": "maker", "cardboard": "board", "Corrugated boards": "board"}.items()
    assert {"Northfell", "corrugated board"} <= {annotation.label for annotation in found.annotations}


def test_a_neighbourhood_has_the_facts_that_its_viewer_may_see(library):
    def facts(iri, user):
        found = library.neighbourhood(EXAMPLE + iri, user=user).facts
        return [(fact.subject.label, fact.relation, fact.object.label, fact.found_in) for fact in found]

    assert facts("board", None) == facts("fibre", None) == [("corrugated board", "broader", "fibre packaging", None)]
    assert facts("maker", "zq-boss") == [("Northfell", "acquires", "Aldervik", "zq-plan")]
    assert facts("maker", "ann") == facts("maker", None) == []
    assert [item.id for item in library.neighbourhood(EXAMPLE + "maker").items] == ["guide"]
    assert library.neighbourhood(EXAMPLE + "board").aliases == ["cardboard"]


def test_a_merged_entity_has_the_names_and_facts_of_its_parts(library, tmp_path):
    (tmp_path / "more.ttl").write_text(
        """@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :twin rdfs:label "NF Board" ; <http://www.w3.org/2002/07/owl#sameAs> :maker ; :makes :board ."""
    )
    library.ingest_graph(tmp_path / "more.ttl")
    (kept,) = library.entities("northfell", 1)
    found = library.neighbourhood(kept.iri)
    assert {found.label, *found.aliases} == {"Northfell", "NF Board"}
    assert [(fact.subject.id, fact.relation) for fact in found.facts] == [(kept.iri, "makes")]
    assert kept.iri in [mention.entity for mention in library.document("guide").mentions]


def test_entities_and_labels(library):
    assert [(one.label, one.items) for one in library.entities("northfell")] == [("Northfell", 1)]
    assert [(one.label, one.items) for one in library.entities("northfell", user="zq-boss")] == [("Northfell", 2)]
    named = library.labels(["guide", EXAMPLE + "maker", "zq-plan"])
    assert [one.label for one in named] == ["A guide to boxes", "Northfell", "zq-plan"]


def test_following_says_whose_lists_may_have_changed(library):
    follower = library.follow()
    library.record("ann", "film-1")
    library.set_interests("bo", "glass")
    assert follower.news() == ({"ann", "team", "bo"}, False)
    assert follower.news() == (set(), False)
    library.ingest_groups([{"group": "pair", "user": "bo"}])
    library.record("bo", "film-1")
    assert follower.news() == ({"bo", "pair"}, True)


def test_a_user_cannot_stretch_the_rating_scale_for_everyone(ws):
    ws.ingest_events([{"user": "bo", "item": item, "rating": rating} for item, rating in (("a", 1), ("b", 5))])
    ws.train("popular")
    report = ws.record_many([{"user": "ann", "item": "a", "rating": rating} for rating in (4, 1000)], user="ann")
    assert (report.stored, [refusal.line for refusal in report.refusals]) == (1, [2])
