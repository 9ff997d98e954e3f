"""The record store's contract."""

import threading
import time

import polars as pl
import pytest

from kgrec.stores.protocols import Change, Event, Kind, live_id
from kgrec_ingest.frames import EVENTS

AWKWARD = ["007", "7", "NA", "null", "9007199254740993", "a/b c+d", "$x.y", "é'\"`", "x" * 3000]


@pytest.fixture
def records(stores):
    return stores.records


def events(*rows):
    return pl.DataFrame(rows, EVENTS, orient="row")


def logged(records, after=0):
    return [(change.kind, change.ids) for change in records.changes(after)]


def test_an_empty_store_answers(records):
    assert records.get(Kind.ITEM) == {}
    assert (records.count(Kind.ITEM), records.count_events(), records.last_change()) == (0, 0, 0)
    assert records.events().schema == EVENTS
    assert records.histories(["ann"]) == records.changes(0) == []
    assert records.snapshot() is None


def test_values_and_ids_come_back_as_they_were(records, reopen):
    values = {id: {id: [1, 0.1, None, b"\0\xff", {"$a.b": True}]} for id in AWKWARD}
    records.put(Kind.ITEM, values)
    stored = reopen().records.get(Kind.ITEM)
    assert stored == values
    assert list(stored) == sorted(AWKWARD)
    assert records.get(Kind.ITEM, ["7", "missing"]) == {"7": values["7"]}
    assert records.get(Kind.ITEM, []) == records.get(Kind.USER) == {}


def test_put_reports_and_logs_only_what_changed(records):
    assert records.put(Kind.USER, {"a": {"x": 1, "y": 2}, "b": 2}) == ["a", "b"]
    position = records.last_change()
    assert records.put(Kind.USER, {"a": {"y": 2, "x": 1}, "b": 3}) == ["b"]
    assert records.put(Kind.USER, {"b": 3}) == []
    records.put(Kind.CACHE, {"c": 1})
    records.delete(Kind.USER, ["a", "missing"])
    assert logged(records, position) == [(Kind.USER, ["b"]), (Kind.USER, ["a"])]
    assert records.get(Kind.USER) == {"b": 3}


def test_many_ids_at_once(records):
    values = {f"{number:05}": number for number in range(2500)}
    records.put(Kind.ITEM, values)
    assert records.get(Kind.ITEM, reversed(values)) == values
    assert records.count(Kind.ITEM) == 2500


def test_events_are_upserted(records):
    rows = [
        ("u", "i", "", None, None),
        ("u", "i", "", 4.0, 1700000060_000001),
        ("u", "i", "click", None, None),
    ]
    assert records.add_events(events(*rows, rows[0])) == 3
    position = records.last_change()
    assert records.add_events(events(*rows)) == 0
    assert records.last_change() == position
    assert records.add_events(events(("u", "i", "", 2.0, 1700000060_000001))) == 1
    assert records.events().rows() == [rows[0], rows[2], ("u", "i", "", 2.0, 1700000060_000001)]
    assert logged(records, position) == [(Kind.USED, ["i"]), (Kind.HISTORY, ["u"])]


def test_histories(records):
    records.add_events(events(*[(id, id, "", None, -5) for id in AWKWARD]))
    assert sorted(records.histories(["7", "NA", "nobody"])) == [Event(id, id, "", None, -5) for id in ("7", "NA")]
    assert records.count_events() == len(AWKWARD)


@pytest.mark.parametrize(("kind", "left"), [(Kind.USER, ("2", "1")), (Kind.ITEM, ("1", "2"))])
def test_erase_tells_user_1_from_item_1(records, kind, left):
    records.add_events(events(("1", "2", "", None, None), ("2", "1", "", None, None)))
    records.put(kind, {"1": "x"})
    assert records.erase(kind, "1")
    assert not records.erase(kind, "1")
    assert records.events().select("user", "item").rows() == [left]
    assert records.get(kind) == {}
    log = dict(logged(records))
    assert (log[Kind.HISTORY], log[Kind.USED]) == ((["2"], ["1", "2"]) if kind == Kind.USER else (["1", "2"], ["2"]))


def test_publishing_replaces_the_snapshot_and_trims_the_log(records, reopen, tmp_path):
    for name in ("first", "second"):
        records.put(Kind.USER, {"before": name})
        covers = records.last_change()
        records.put(Kind.USER, {"during": name})
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.bin").write_bytes(name.encode())
        records.publish(name, tmp_path / name, covers)
    assert logged(records) == [(Kind.USER, ["during"]), (Kind.SNAPSHOT, ["second"])]
    assert {file.name: file.read_bytes() for file in reopen().records.snapshot().iterdir()} == {"second.bin": b"second"}


def test_a_reader_misses_no_change_of_concurrent_writers(reopen):
    def write(writer):
        records = reopen().records
        for number in range(15):
            records.add_events(events((f"{writer}-{number}", "i", "", None, None)))

    writers = [threading.Thread(target=write, args=[writer]) for writer in range(4)]
    for writer in writers:
        writer.start()
    reader, position, users, running = reopen().records, 0, [], True
    while running:
        running = any(writer.is_alive() for writer in writers)
        for change in reader.changes(position):
            position = change.number
            users += change.ids * (change.kind == Kind.HISTORY)
        time.sleep(0.002)
    assert len(users) == len(set(users)) == reader.count_events() == 60


def test_a_lock_excludes_other_holders(reopen):
    def increment():
        records = reopen().records
        for _ in range(5):
            with records.lock("counter"):
                records.put(Kind.STATE, {"n": records.get(Kind.STATE).get("n", 0) + 1})

    threads = [threading.Thread(target=increment) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert reopen().records.get(Kind.STATE) == {"n": 15}


def test_a_restored_log_goes_on_from_its_own_numbers(records):
    records.put(Kind.USER, {"a": 1})
    log = [Change(40, Kind.HISTORY, ["u"]), Change(41, Kind.GROUP, [])]
    records.restore_log(log)
    records.put(Kind.USER, {"b": 1})
    assert records.changes(0) == [*log, Change(42, Kind.USER, ["b"])]


def test_clear_keeps_only_the_state(records, tmp_path):
    (tmp_path / "files").mkdir()
    records.put(Kind.USER, {"a": 1})
    records.put(Kind.STATE, {"s": 1})
    records.add_events(events(("u", "i", "", None, None)))
    records.publish("one", tmp_path / "files", 0)
    records.clear()
    assert (records.get(Kind.STATE), records.changes(0), records.snapshot()) == ({"s": 1}, [], None)
    assert not records.is_empty()
    records.delete(Kind.STATE, ["s"])
    assert records.is_empty()


def test_removing_events_and_marking_live_ones(stores):
    records, rows = stores.records, [("ann", "a", "", None, None), ("ann", "a", "", 2.0, 5), ("bo", "a", "", None, 5)]
    frame = pl.DataFrame(rows, EVENTS, orient="row")
    records.add_events(frame.head(2))
    records.add_events(frame.tail(1), live=True)
    assert list(records.get(Kind.LIVE)) == [live_id("bo", "a", 5, "")]
    position = records.last_change()
    records.remove_events(frame.clear())
    records.remove_events(frame.head(1))
    assert records.events().rows() == rows[1:]
    assert [(change.kind, change.ids) for change in records.changes(position)] == [(Kind.HISTORY, ["ann"])]
