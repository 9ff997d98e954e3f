"""What is particular to MongoDB: writers that die, leases, and its limits."""

import subprocess
import sys
import threading
import time

import pytest
from pymongo import MongoClient

import kgrec
from kgrec.stores.protocols import Change, Kind

DYING_WRITER = """
import os, signal, sys, kgrec
from kgrec.stores.servers.change_log import ChangeLog
ChangeLog.confirm = lambda log: os.kill(os.getpid(), signal.SIGKILL)
kgrec.open(sys.argv[1], records=sys.argv[2]).stores.records.put("user", {"ann": 1})
"""


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr("kgrec.stores.servers.mongo.LEASE_SECONDS", 1)
    monkeypatch.setattr("kgrec.stores.servers.mongo.RENEW_SECONDS", 0.05)


@pytest.fixture
def db(settings):
    with MongoClient(settings.records) as client:
        yield client.get_default_database()


def test_what_a_killed_writer_stored_is_logged_when_it_is_run_again(stores, settings, tmp_path, short_lease):
    assert subprocess.run([sys.executable, "-c", DYING_WRITER, tmp_path, settings.records]).returncode == -9
    records = stores.records
    assert (records.get(Kind.USER), records.changes(0), records.last_change()) == ({"ann": 1}, [], 0)
    assert records.put(Kind.USER, {"ann": 1}) == []
    records.put(Kind.USER, {"bo": 1})
    assert records.changes(0) == [Change(1, Kind.USER, ["ann"]), Change(2, Kind.USER, ["bo"])]


def test_a_lock_is_kept_for_longer_than_its_lease(reopen, short_lease):
    order = []

    def wait():
        with reopen().records.lock("x"):
            order.append("waiter")

    waiter = threading.Thread(target=wait)
    with reopen().records.lock("x"):
        waiter.start()
        time.sleep(2.5)
        order.append("holder")
    waiter.join()
    assert order == ["holder", "waiter"]


def test_a_holder_that_lost_its_lock_is_told(stores, db):
    with pytest.raises(kgrec.WorkspaceError, match="gave the lock 'x' to another"), stores.records.lock("x"):
        db.locks.update_one({"_id": "x"}, {"$set": {"holder": "another"}})
    assert db.locks.find_one("x")["holder"] == "another"


def test_a_change_larger_than_a_document_is_logged_whole(stores):
    ids = [f"{number:04}" + "x" * 10_000 for number in range(1800)]
    stores.records.put(Kind.USER, dict.fromkeys(ids, 1))
    assert [id for change in stores.records.changes(0) for id in change.ids] == ids


def test_a_record_larger_than_a_document_is_refused_before_anything_is_written(stores):
    with pytest.raises(kgrec.WorkspaceError, match="cannot hold a record"):
        stores.records.put(Kind.USER, {"a": 1, "b": b"x" * 17_000_000})
    assert stores.records.is_empty()


def test_a_damaged_snapshot_is_reported(stores, db, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "large").write_bytes(b"x" * 600_000)
    stores.records.publish("one", tmp_path / "files", 0)
    db["snapshots.chunks"].update_one({"n": 1}, {"$set": {"data": b"y" * 255 * 1024}})
    with pytest.raises(kgrec.WorkspaceError, match="lost part of the snapshot one"):
        stores.records.snapshot()


def test_a_password_is_used_and_a_wrong_one_is_not_shown(settings, db, tmp_path):
    db.command("createUser", "ann", pwd="p@ss/word", roles=["readWrite"])

    def check(password):
        with kgrec.open(tmp_path, records=settings.records.replace("://", f"://ann:{password}@")) as ws:
            return ws.check()

    assert check("p%40ss/word") == {}
    assert "Authentication failed" in check("hunter2")["records"]
    assert "hunter2" not in check("hunter2")["records"]
