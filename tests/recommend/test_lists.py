"""Ids, filters, filling up, groups and audiences."""

import pytest

import kgrec

AWKWARD = ["007", "7", "NA", "null", "9007199254740993", "a/b c+d", "1"]


def items(results):
    return [result.item for result in results]


@pytest.fixture
def five(ws):
    languages = dict(zip("abcde", ["fr", "fr", "en", "FR", "de"], strict=True))
    ws.ingest_items(
        [{"item": id, "language": name, "year": 2000 + at} for at, (id, name) in enumerate(languages.items())]
    )
    ws.ingest_events([{"user": "ann", "item": "a"}, *({"user": "all", "item": id} for id in "abcde")])
    ws.train()
    return ws


def test_ids_come_back_as_typed(ws, tmp_path):
    (tmp_path / "log.csv").write_text("user,item\n" + "".join(f"{id},{id}\n" for id in AWKWARD))
    ws.ingest_events(tmp_path / "log.csv")
    ws.train()
    for id in AWKWARD:
        results = ws.recommend(id)
        assert sorted(items(results)) == sorted(set(AWKWARD) - {id})
        assert {result.user for result in results} == {id}


def test_lists_fill_up_to_k_and_no_further(five):
    assert len(five.recommend("ann", 2, exclude=["e"])) == 2
    assert sorted(items(five.recommend("ann", 10, exclude=["e"]))) == ["b", "c", "d"]
    assert five.recommend("ann", only=[]) == five.recommend("all") == []
    assert sorted(items(five.recommend("ann", include_seen=True))) == list("abcde")


def test_where(five):
    assert sorted(items(five.recommend("ann", where={"Language": "fr"}))) == ["b", "d"]
    assert sorted(items(five.recommend("ann", where={"language": ["en", "de"]}))) == ["c", "e"]
    assert items(five.recommend("ann", where={"language": "fr", "year": 2003})) == ["d"]
    assert items(five.recommend("ann", where={"entity": "de"})) == ["e"]
    assert five.recommend("ann", where={"language": "xx"}) == []
    with pytest.raises(kgrec.NotFoundError, match="colour"):
        five.recommend("ann", where={"colour": "red"})


def test_graph_relations_and_topics_filter(ws, tmp_path):
    (tmp_path / "topics.ttl").write_text(
        """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        <urn:t:a> skos:prefLabel "paperboard" ; skos:narrower <urn:t:b> . <urn:t:b> skos:prefLabel "kraftliner" ."""
    )
    ws.ingest_items([{"item": "a", "title": "Kraftliner"}, {"item": "b", "title": "Paperboard"}, {"item": "c"}])
    ws.ingest_graph(tmp_path / "topics.ttl", [{"head": "c", "relation": "made by", "tail": "Acme"}])
    ws.train()
    assert sorted(items(ws.recommend("x", topic="Paperboard"))) == ["a", "b"]
    assert items(ws.recommend("x", topic="kraftliner")) == ["a"]
    assert items(ws.recommend("x", where={"made by": "acme"})) == ["c"]


def test_a_narrow_filter_on_a_large_catalogue_still_gives_k(ws, themed):
    catalogue, events = themed(items_a_theme=150)
    ws.ingest_items(catalogue)
    ws.ingest_events(events)
    ws.train()
    results = ws.recommend("board-fan-0", 25, where={"tags": ["glass", "film"]})
    assert len(results) == 25
    assert all(item.startswith(("glass", "film")) for item in items(results))


def test_an_unknown_user_is_told_that_it_is_a_fallback(trained):
    results = trained.recommend("nobody")
    assert len(results) == 10
    assert all(r.fallback and r.model == "popular" and "fallback" in r.reasons[0] for r in results)


def test_a_low_rating_is_never_a_liking_or_a_reason(trained):
    trained.ingest_events([{"user": "u", "item": "glass-1", "rating": 1}, {"user": "u", "item": "film-1", "rating": 5}])
    results = trained.recommend("u", 47)
    assert "glass-1" not in items(results)
    assert all(item.startswith("film") for item in items(results)[:8])
    assert all(step.target != "glass-1" for result in results for path in result.paths for step in path)


def test_diversity_brings_in_other_themes(trained):
    history = ["glass-1", "film-1", "film-2", "film-3"]
    themes = [{item[:4] for item in items(trained.recommend(history=history, k=4, diversity=d))} for d in (0, 0.9)]
    assert themes[0] == {"film"} < themes[1]


def test_a_group_is_a_set_of_known_members(trained):
    a, b = "board-fan-0", "glass-fan-0"
    assert trained.recommend(members=[a, a]) == trained.recommend(a)
    assert trained.recommend(members=[a, b]) == trained.recommend(members=[b, a, b])
    with pytest.warns(kgrec.KgrecWarning, match="unknown member.*ghost"):
        assert trained.recommend(members=[a, b, "ghost"]) == trained.recommend(members=[a, b])
    trained.ingest_groups([{"group": group, "user": user} for group, user in [("solo", a), ("pair", a), ("pair", b)]])
    assert items(trained.recommend("solo")) == items(trained.recommend(a))
    assert items(trained.recommend("pair")) == items(trained.recommend(members=[a, b]))


def test_a_group_leaves_out_what_it_or_every_member_has_had(ws):
    had = {"ann": "ab", "bo": "ac", "pair": "d", "other": "abcde"}
    ws.ingest_events([{"user": user, "item": item} for user, theirs in had.items() for item in theirs])
    ws.ingest_groups([{"group": "pair", "user": "ann"}, {"group": "pair", "user": "bo"}])
    ws.train()
    assert sorted(items(ws.recommend("pair"))) == ["b", "c", "e"]


def test_least_misery_avoids_what_a_member_disliked(trained):
    members = ["board-fan-0", "board-fan-1", "board-fan-2"]
    favourite = trained.recommend(members=members, strategy="least-misery")[0].item
    trained.record(members[0], favourite, "skip")
    assert trained.recommend(members=members, strategy="least-misery")[0].item != favourite


def test_an_audience_limits_lists_reasons_and_similar(trained):
    trained.ingest_items([{"item": "secret", "title": "corrugated board flute", "tags": "board", "audience": "staff"}])
    trained.ingest_groups([{"group": "staff", "user": user} for user in ("board-fan-0", "board-fan-1")])
    trained.record("board-fan-3", "secret")
    for _ in ("live", "trained"):
        inside = ["board-fan-0", "board-fan-1"]
        for results in (trained.recommend(inside[0], 60), trained.recommend("staff", 60)):
            assert "secret" in items(results)
        assert "secret" in items(trained.similar("board-1", 60, user=inside[0]))
        outside = [
            *trained.recommend_many(["board-fan-2", "board-fan-3", "nobody"], 60, include_seen=True),
            *trained.recommend(members=[*inside, "board-fan-2"], k=60),
            *trained.recommend(history=["secret", "board-1"], k=60),
            *trained.similar("board-1", 60),
            *trained.similar("board-1", 60, user="board-fan-2"),
        ]
        assert "secret" not in str(outside)
        with pytest.raises(kgrec.NotFoundError):
            trained.similar("secret", user="board-fan-2")
        trained.train()


def test_similar(trained):
    hits = trained.similar("glass-0", 5)
    assert [hit.rank for hit in hits] == [1, 2, 3, 4, 5]
    assert all(hit.item.startswith("glass") and hit.item != "glass-0" for hit in hits)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": 0}, "at least 1"),
        ({"model": "nonsense"}, "no model 'nonsense'"),
        ({"model": "bert"}, "kgrec train --model bert"),
        ({"members": ["a"]}, "give one of"),
        ({"strategy": "dictator"}, "least-misery"),
    ],
)
def test_bad_requests_say_what_to_do(five, arguments, message):
    with pytest.raises(kgrec.KgrecError, match=message):
        five.recommend("ann", **arguments)


def test_before_training(ws):
    with pytest.raises(kgrec.WorkspaceError, match="kgrec train"):
        ws.recommend("ann")
    with pytest.raises(kgrec.WorkspaceError, match="kgrec ingest"):
        ws.train()
