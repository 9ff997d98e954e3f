import random

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgrec
from kgrec.edge import Client
from kgrec.edge.bundle import Bundle
from kgrec.edge.offline import Offline
from tests.edge.conftest import items_of, unpacked


def ties(ws, user):
    """The pairs of items that a bundle ties by what people did."""
    bundle = Bundle.from_bytes(ws.edge_bundle(user))
    ids = bundle.shelf.items
    tables = [table.neighbours.rows(len(ids), len(ids)) for table in bundle.tables if table.basis != "GRAPH"]
    return {(ids[a], ids[b]) for rows in tables for a, b in zip(rows.rows, rows.columns, strict=True)}


@pytest.mark.parametrize("user", ["ann", "bo", "zq-boss", "film-fan-3", "stranger"])
def test_before_any_action_the_list_and_its_reasons_are_the_servers(shop, device, user):
    def told(results):
        return [(r.user, r.item, r.rank, r.title, r.model, r.fallback, r.reasons, r.evidence, r.paths) for r in results]

    assert told(device(shop, user).recommend(20)) == told(shop.recommend(user, 20))


def test_holds_nothing_of_other_users_or_audiences(shop):
    content = unpacked(shop.edge_bundle("ann"))
    assert b"zq" not in content and b"-fan-" not in content and b"directors" not in content
    assert b"zqmerger" in unpacked(shop.edge_bundle("zq-boss"))


def test_holds_nothing_forgotten(shop):
    shop.ingest_items([{"item": "xj-note", "title": "An xjword on glass", "tags": "glass|xjtag"}])
    shop.record("ann", "xj-note")
    assert all(trace in unpacked(shop.edge_bundle("ann")) for trace in (b"xj-note", b"xjword", b"xjtag"))
    shop.forget("item", "xj-note")
    shop.forget("item", "glass-0")
    content = unpacked(shop.edge_bundle("ann"))
    assert b"xj" not in content and b"glass-0" not in content
    shop.forget("user", "ann")
    assert shop.edge_bundle("ann") and unpacked(shop.edge_bundle("ann")) == unpacked(shop.edge_bundle("eve")).replace(
        b"\xa3eve", b"\xa3ann"
    )


def test_a_tie_needs_two_other_people_who_are_not_forgotten(shop):
    pairs = {"cy": "a", "di": "b", "ed": "b"}
    shop.ingest_events(
        [
            {"user": user, "item": f"rare-{pair}{step}", "timestamp": 1_700_002_000 + step}
            for user, pair in pairs.items()
            for step in (1, 2)
        ]
    )
    shop.train()
    assert shop.recommend(history=["rare-a1"], k=1, model="next-item")[0].item == "rare-a2"
    assert {pair for pair in ties(shop, "ann") if "rare" in pair[0]} == {("rare-b1", "rare-b2"), ("rare-b2", "rare-b1")}
    shop.forget("user", "ed")
    assert not [pair for pair in ties(shop, "ann") if "rare" in pair[0]]


def test_is_the_same_each_time_and_only_for_a_user(shop):
    assert shop.edge_bundle("ann") == shop.edge_bundle("ann")
    with pytest.raises(kgrec.InputError, match="is a group"):
        shop.edge_bundle("directors")


def test_stays_under_2_mb_with_long_ids_and_a_robots_history(ws, device):
    draw = random.Random(0)
    ids = [draw.randbytes(450).hex() for _ in range(5000)]
    ws.ingest_items([{"item": ids[0], "title": "long " * 1000}])
    ws.ingest_events([{"user": f"u{n % 50}", "item": id, "timestamp": n} for n, id in enumerate(ids)])
    ws.ingest_events([{"user": "robot", "item": ids[n % 700], "timestamp": n} for n in range(1, 7000)])
    ws.train("popular")
    assert 1_000_000 < len(ws.edge_bundle("robot")) < 2_000_000
    assert items_of(device(ws, "robot").recommend()) == items_of(ws.recommend("robot"))


@pytest.mark.parametrize("model", ["ease", "tfidf"])
def test_follows_another_default_model_on_a_log_without_times(ws, themed, device, model):
    items, events = themed()
    ws.ingest_items(items)
    ws.ingest_events([{"user": event["user"], "item": event["item"]} for event in events])
    ws.train(model)
    client = device(ws, "stranger")
    client.record("film-3")
    assert [(r.item[:4], r.model, r.fallback) for r in client.recommend(3)] == [("film", model, False)] * 3


@pytest.mark.parametrize("left", [0, 1])
def test_a_user_who_has_had_nearly_everything(ws, device, left):
    ws.ingest_items([{"item": f"i{n}", "title": "box"} for n in range(3)])
    ws.ingest_events([{"user": "ann", "item": f"i{n}"} for n in range(3 - left)])
    ws.train()
    client = device(ws, "ann")
    assert items_of(client.recommend()) == ["i2"] * left
    client.record("i2")
    assert client.recommend() == []
    assert items_of(client.recommend(texts={"new": "box"})) == ["new"]


@pytest.fixture(scope="module")
def bundle(shop_template):
    with kgrec.open(shop_template) as ws:
        return ws.edge_bundle("ann")


@given(st.data())
@settings(derandomize=True, deadline=None, max_examples=40)
def test_a_cut_or_changed_bundle_is_refused(bundle, data):
    at = data.draw(st.integers(0, len(bundle) - 1))
    for damaged in bundle[:at], bundle[:at] + bytes([bundle[at] ^ 0x55]) + bundle[at + 1 :]:
        with pytest.raises(kgrec.InputError, match="bundle"):
            Offline(damaged)


def test_a_bad_bundle_leaves_the_good_one_in_place(bundle, shop, tmp_path):
    client, sound = Client(tmp_path, "ann"), Bundle.from_bytes(bundle)
    client.install(bundle)
    before, table = client.recommend(), sound.tables[0].neighbours
    table.columns = np.full(len(table.columns) // 2, 60_000, "<u2").tobytes()
    for bad, cause in [
        (bundle.replace(b"bundle 1", b"bundle 2", 1), "format version 2"),
        (sound.to_bytes(), "does not fit"),
        (msgspec.structs.replace(sound, prior=[0.0] * 999).to_bytes(), "does not fit"),
        (shop.edge_bundle("bo"), "not for 'ann'"),
        (b"<html>", "no kgrec bundle"),
    ]:
        with pytest.raises(kgrec.InputError, match=cause):
            client.install(bad)
    assert Client(tmp_path, "ann").recommend() == before
