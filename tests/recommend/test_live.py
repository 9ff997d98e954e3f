"""What happens after training counts in the next call, whichever process wrote it."""

import subprocess
import sys
import threading

import pytest

import kgrec


@pytest.fixture
def writer(trained):
    """Shares nothing with the reader but the folder."""
    trained.recommend("board-fan-0")
    return kgrec.open(trained.folder)


def items(results):
    return [result.item for result in results]


def test_an_event_from_another_process(trained):
    first = trained.recommend("board-fan-0")[0].item
    script = f"import kgrec; kgrec.open({str(trained.folder)!r}).record('board-fan-0', {first!r}, 'click')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert first not in items(trained.recommend("board-fan-0", 50))


def test_a_new_user(trained, writer):
    writer.record("new", "metal-3", "download")
    first = trained.recommend("new")[0]
    assert first.item.startswith("metal") and "You downloaded" in first.reasons[0]


def test_a_new_item_with_new_words_and_entities(trained, writer):
    writer.ingest_items([{"item": f"cork-{n}", "title": f"cork stopper {n}", "tags": "closures"} for n in "ab"])
    writer.ingest_items([{"item": "fresh", "title": "glass bottle furnace", "tags": "glass"}])
    assert "fresh" in items(trained.recommend("glass-fan-0", 10))
    first = trained.recommend(history=["cork-a"])[0]
    assert (first.item, first.reasons[0]) == ("cork-b", "You had “cork stopper a”; both are about closures")


def test_changed_attributes_and_edges(trained, writer):
    writer.ingest_items([{"item": "film-0", "title": "Renamed", "language": "fr"}])
    assert [(r.item, r.title) for r in trained.recommend("x", where={"language": "fr"})] == [("film-0", "Renamed")]
    writer.ingest_items([{"item": "film-0", "language": "de"}, {"item": "film-1", "language": "fr"}])
    assert items(trained.recommend("x", where={"language": "fr", "tags": "film"})) == ["film-1"]
    writer.ingest_graph([{"head": "metal-1", "relation": "maker", "tail": "Acme"}])
    assert items(trained.recommend("x", where={"maker": "Acme"})) == ["metal-1"]


def test_changed_interests(trained, writer):
    for word, theme in (("tinplate", "metal"), ("cullet", "glass")):
        writer.ingest_users([{"user": "new", "interests": word}])
        assert trained.recommend("new")[0].item.startswith(theme)


def test_a_forgotten_item_is_gone_everywhere_and_lists_refill(trained, writer, stored_bytes):
    row = {"item": "zq-item", "title": "corrugated board xylophonic", "tags": "board"}
    writer.ingest_items([row])
    writer.ingest_graph([{"head": "board-1", "relation": "cites", "tail": "zq-item"}])
    log = [{"user": f"board-fan-{number}", "item": "zq-item"} for number in range(5)]
    writer.ingest_events(log)
    writer.train()
    writer.ingest_items([{"item": "board-1", "title": "board"}])
    assert "zq-item" in items(trained.recommend("board-fan-7"))

    assert writer.forget("item", "zq-item")
    assert writer.ingest_events(log).refused == 5
    results = [*trained.recommend_many(["board-fan-0", "board-fan-7", "x"]), *trained.similar("board-1")]
    assert len(results) == 40
    assert "zq-item" not in str(results) and "xylophonic" not in str(results)
    assert not any(word in stored_bytes(trained.folder, ["snapshots"]) for word in (b"zq-item", b"xylophon"))
    writer.train()
    assert not any(word in stored_bytes(trained.folder) for word in (b"zq-item", b"xylophon"))

    writer.ingest_items([row])  # described again it is an item again, but its old events stay forgotten
    assert writer.ingest_events(log).refused == 5
    assert "zq-item" in items(trained.recommend("board-fan-0", 50))


def test_a_forgotten_user_is_gone_and_a_reimport_does_not_bring_them_back(trained, writer, stored_bytes):
    log = [{"user": "zq-user", "item": item, "timestamp": 1_700_000_000} for item in ("board-1", "rare")]
    profile, membership = [{"user": "zq-user", "interests": "xylophones"}], [{"group": "team", "user": "zq-user"}]
    for ingest, rows in (
        (writer.ingest_events, log),
        (writer.ingest_users, profile),
        (writer.ingest_groups, membership),
    ):
        ingest(rows)
    writer.train()

    def by_neighbours():
        return [r.item for r in trained.recommend(history=["board-1"], k=60, model="consensus") if not r.fallback]

    assert "rare" in by_neighbours()
    assert writer.forget("user", "zq-user")
    assert "rare" not in by_neighbours()
    reports = writer.ingest_events(log), writer.ingest_users(profile), writer.ingest_groups(membership)
    assert [(report.stored, report.refused) for report in reports] == [(0, 2), (0, 1), (0, 1)]
    assert all(result.fallback for result in trained.recommend("zq-user"))
    assert not any(word in stored_bytes(trained.folder, ["snapshots"]) for word in (b"zq-user", b"xylophon"))
    writer.train()
    assert not any(word in stored_bytes(trained.folder) for word in (b"zq-user", b"xylophon"))
    writer.record("zq-user", "film-1")
    assert trained.recommend("zq-user")[0].item.startswith("film")


def test_readers_go_on_through_new_snapshots(trained, writer):
    def retrain():
        for number in range(3):
            writer.record("late", f"film-{number}")
            writer.train("item-graph", "ease")

    trainer = threading.Thread(target=retrain)
    trainer.start()
    while trainer.is_alive():
        assert len(trained.recommend("late")) == 10
    assert trained.recommend("late")[0].model == "item-graph"
    assert len(list((trained.folder / "snapshots").iterdir())) == 1
