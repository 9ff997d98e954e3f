import math
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kgrec
from kgrec.edge import Client
from kgrec.edge.offline import STANDING, Offline
from kgrec.stores.protocols import Event
from tests.edge.conftest import items_of


def test_three_actions_move_the_list_as_they_move_the_servers(shop, device):
    client = device(shop, "ann")
    assert not [item for item in items_of(client.recommend(5)) if item.startswith("metal")]
    for item in "metal-3", "metal-4", "metal-5":
        client.record(item, "download")
        shop.record("ann", item, "download")
    results = client.recommend(5)
    assert len(set(items_of(results)) & set(items_of(shop.recommend("ann", 5)))) >= 4
    assert results[0].item == "metal-6"
    assert results[0].reasons[0].startswith("You downloaded “")
    assert results[0].paths[0][0] in [("ann", "download", f"metal-{n}") for n in (3, 4, 5)]
    assert [r.score for r in results] == sorted((r.score for r in results), reverse=True)


def test_a_skip_removes_an_item_and_the_reasons_that_rest_on_it(shop, device):
    client = device(shop, "ann")
    before = client.recommend()
    client.record(before[0].item, "skip")
    for item in "glass-0", "glass-1":
        client.record(item, "skip")
    after = client.recommend(9)
    assert items_of(after) == items_of(before[1:])
    assert any(r.reasons[0].startswith("You had") for r in before)
    assert not [text for r in after for text in r.reasons + r.evidence if text.startswith("You")]
    assert after[0].reasons == [STANDING]


def test_an_action_on_an_item_that_the_bundle_lacks_is_only_queued(shop, device):
    client = device(shop, "ann")
    before = client.recommend()
    client.record("unheard-of", "click")
    assert client.recommend() == before
    assert [event.item for event in client.queued()] == ["unheard-of"]


def test_interests_follow_actions_by_their_weights(shop, device):
    client = device(shop, "bo")
    assert client.interests().stated == ["metal"]
    assert [label for label, _ in client.interests().entities] == ["metal"]
    client.record("film-1", "click")
    clicked = dict(client.interests().entities)["film"]
    client.record("film-1", "download")
    assert dict(client.interests().entities)["film"] == pytest.approx(5 * clicked)
    assert set(shop.recommend(history=["film-2"], only=["film-1"])[0].title.split()) < set(
        dict(client.interests().terms)
    )


events = st.lists(
    st.tuples(
        st.sampled_from(["film-0", "film-1", "metal-0"]),
        st.sampled_from(["", "click", "share", "skip"]),
        st.sampled_from([None, None, 1.0, 4.0, 5.0]),
    ),
    max_size=8,
)


def test_the_history_on_the_device_is_the_one_that_the_server_will_have(ws, themed):
    items, log = themed(3, 2, 2)
    ws.ingest_items(items)
    ws.ingest_events([event | {"rating": 1 + at % 5} for at, event in enumerate(log)])
    ws.train("popular")
    users = map(str, range(1000))

    @given(events, events)
    @settings(derandomize=True, deadline=None, max_examples=25, suppress_health_check=[HealthCheck.too_slow])
    def check(earlier, later):
        user = next(users)
        both = [Event(user, *event, 1_700_000_000_000_000 + at) for at, event in enumerate(earlier + later)]
        ws.record_many([event._asdict() for event in both[: len(earlier)]] or [{"user": "x", "item": "film-0"}])
        offline, view = Offline(ws.edge_bundle(user)), ws._live.view()
        ours, theirs = offline.after(both[len(earlier) :]).whole, view.histories([user], both)
        likings = {view.data.catalogue.items[item]: strength for item, strength in theirs.liked.row(0).items()}
        expected = [(item, strength) for item, strength in likings.items() if item in offline.catalogue.items]
        assert [(offline.catalogue.items[item], strength) for item, strength in ours.liked.row(0).items()] == expected

    check()


def test_events_outlast_the_process_and_belong_to_one_user(shop, tmp_path):
    client = Client(tmp_path, "ann")
    with pytest.raises(kgrec.WorkspaceError, match="no bundle yet"):
        client.recommend()
    client.install(shop.edge_bundle("ann"))
    client.record(" film-1 ", "Share", timestamp=datetime(2024, 1, 1, 0, 0, 0, 7))
    again = Client(tmp_path, "ann")
    assert again.queued() == [Event("ann", "film-1", "share", None, 1_704_067_200_000_007)]
    assert again.recommend() == client.recommend()
    assert (tmp_path / "edge.db").stat().st_mode & 0o077 == 0
    with pytest.raises(kgrec.WorkspaceError, match="another user"):
        Client(tmp_path, "bo")


def test_actions_at_one_tick_of_the_clock_and_from_threads_are_all_kept(shop, device, monkeypatch):
    client = device(shop, "ann")
    monkeypatch.setattr("time.time_ns", lambda: 1_800_000_000 * 10**9)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(client.record, ["film-1"] * 12))
    assert len(client.queued()) == 12


def test_bad_input_is_refused_and_not_queued(shop, device):
    with kgrec.open(shop.folder, rating_scale=(1, 5)) as ws:
        client = device(ws, "ann")
    for call, cause in [
        (lambda: client.record("film-1", "devour"), "unknown action 'devour'"),
        (lambda: client.record("film-1", rating=math.nan), "not a plain number"),
        (lambda: client.record("film-1", rating=6), "outside the scale 1 to 5"),
        (lambda: client.record("film-1", timestamp="03-04-2021"), "cannot read the time"),
        (lambda: client.record("film-1", timestamp="0001-01-01T00:00:00+05:00"), "cannot read the time"),
        *[(lambda id=id: client.record(id), "item's id") for id in ("", "a\nb", "x" * 1001, "\ud800", None)],
        (lambda: client.recommend(0), "at least 1"),
        (lambda: client.recommend(texts={"film-1": "foil"}), "already an item"),
        (lambda: client.recommend(texts={"long": "foil " * 50_000}), "200,000 characters"),
        (client.sync, "no server"),
    ]:
        with pytest.raises(kgrec.InputError, match=cause):
            call()
    assert client.queued() == []


def test_without_an_lstm_classifying_says_so_and_texts_are_ranked_by_their_words(shop, device):
    client = device(shop, "ann")
    with pytest.raises(kgrec.WorkspaceError, match="kgrec learn topics"):
        client.classify("glass")
    liked = " ".join(f"{term} " * round(10 * weight) for term, weight in client.interests().terms)
    results = client.recommend(5, texts={"near": f"News\n{liked}", "far": "laminate pouch"})
    assert (results[0].item, results[0].title) == ("near", "News")
    assert "both use the word" in results[0].reasons[0]
    assert items_of(results[1:]) == items_of(client.recommend(4))
    assert [result.rank for result in results] == [1, 2, 3, 4, 5]
