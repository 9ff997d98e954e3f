"""The model `portrait`."""

import pytest

import kgrec


def test_a_new_user_with_only_attributes_starts_with_their_kind_of_items(library):
    library.ingest_users([{"user": user, "club": "Chess Club", "age": 33} for user in ("new", "newer")])
    results = library.recommend("new")
    assert all(r.item.startswith("chess") and not r.fallback for r in results)
    assert results[0].reasons == ["It suits people with a profile like yours"]
    assert not any(r.item.startswith("chess") for r in library.recommend("new", model="popular"))
    assert all(r.item.startswith("chess") for r in library.recommend(members=["new", "newer"]))


def test_likings_outweigh_attributes_at_once(library):
    library.ingest_users([{"user": "new", "club": "chess club"}])
    library.record("new", "baking-3")
    results = library.recommend("new")
    assert all(result.item.startswith("baking") for result in results)
    assert results[0].reasons == ["It suits people with similar interests"]


def test_an_attribute_that_few_have_gives_nobodys_items_away(ws, plant):
    plant(ws).ingest_users([{"user": user, "street": "Mill Lane"} for user in ("chess-fan-1", "new")])
    ws.ingest_users([{"user": f"idle-{number}", "street": "Mill Lane"} for number in range(5)])
    ws.record("chess-fan-1", "diary")
    ws.train("portrait")
    assert ws.recommend("new", only=["diary"])[0].score < 1 / 60  # as one liking among all 90 readers'
    ws.ingest_users([{"user": "other", "street": "Kiln Lane"}])
    assert all(result.fallback for result in ws.recommend("other"))


def test_neighbours_come_only_from_ones_own_portrait(ws, plant):
    plant(ws, loyalty=1).ingest_events([{"user": "baking-fan-0", "item": item} for item in ("chess-0", "rarity")])
    ws.train("portrait", "user-neighbours")
    for model, is_reached in (("user-neighbours", True), ("portrait", False)):
        results = ws.recommend(history=["chess-0"], k=100, model=model)
        assert any(result.item == "rarity" and not result.fallback for result in results) == is_reached


def test_it_trains_with_no_users_or_a_few(ws):
    ws.ingest_items([{"item": item, "title": item} for item in "abc"])
    ws.train("portrait")
    assert len(ws.recommend("ann")) == 3
    ws.ingest_events([{"user": "bo", "item": "a"}, {"user": "bo", "item": "b"}])
    ws.train("portrait")
    assert [(r.item, r.fallback) for r in ws.recommend(history=["a"])] == [("b", False), ("c", True)]


def test_the_setting_k_holds_for_the_model_and_the_report(library):
    with kgrec.open(library.folder, models={"portrait": {"k": 2}}) as ws:
        assert (ws.train("portrait").details, len(ws.portraits().portraits)) == ("2 portraits", 2)
    misspelt = kgrec.open(library.folder, models={"portrait": {"n": 2}})
    with misspelt, pytest.raises(kgrec.WorkspaceError, match=r"models\.portrait"):
        misspelt.train("portrait")
