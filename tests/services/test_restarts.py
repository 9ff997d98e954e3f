"""Servers that crash in the middle of an ingest."""

import threading
from itertools import count
from pkgutil import resolve_name

import pytest

from tests.stores.workspaces import configured, fill, held


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return held(fill(configured(tmp_path_factory.mktemp("clean"))))


# Each is killed just after the write named here, when more of the same call is still to come.
@pytest.mark.parametrize(
    ("server", "write", "calls"),
    [
        ("mongodb", "kgrec.stores.servers.change_log.ChangeLog.announce", 1),
        ("neo4j", "kgrec.stores.servers.transactions.Transactions.commit", 4),
        ("opensearch", "kgrec.stores.servers.annotations.SearchAnnotations._send", 2),
        ("elasticsearch", "kgrec.stores.servers.annotations.SearchAnnotations._send", 2),
    ],
)
def test_an_ingest_outlives_a_restart(cluster, new_urls, clean, tmp_path, monkeypatch, caplog, server, write, calls):
    monkeypatch.setattr("kgrec.stores.servers.transactions.BATCH", 5)
    monkeypatch.setattr("kgrec.stores.servers.transactions.TRANSACTION", 10)
    monkeypatch.setattr("kgrec.stores.servers.annotations.BULK_BYTES", 500)
    original, counter = resolve_name(write), count(1)
    coming_back = threading.Timer(4, cluster[server].start)  # long enough for the driver to give up

    def write_then_crash(*arguments):
        original(*arguments)
        if next(counter) == calls:
            cluster[server].kill()
            coming_back.start()

    monkeypatch.setattr(write, write_then_crash)
    with configured(tmp_path, **new_urls("elasticsearch" if server == "elasticsearch" else "opensearch")) as ws:
        fill(ws)
        coming_back.join()
        assert f"at {server}://" in caplog.text
        assert held(ws) == clean
        assert [change.kind for change in ws.stores.records.changes(0)] == ["snapshot"]
