import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

import kgrec
from kgrec.edge import Client, ServerError
from tests.edge.conftest import items_of


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def server(serve, shop):
    with serve(shop.folder) as running:
        yield running


@pytest.fixture
def client(server, tmp_path):
    client = Client(tmp_path / "device", "ann", server.url, server.token("ann"))
    client.download()
    return client


def stored(ws):
    """Ann's events since the workspace was made."""
    return sorted(event for event in ws.stores.records.histories(["ann"]) if event.timestamp > 1_700_010_000 * 10**6)


@contextmanager
def stand_in(answer):
    """A server whose reply `answer` makes of a request's headers and body. For None, it hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if reply := answer(self.headers, self.rfile.read(int(self.headers["Content-Length"]))):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(reply[1])

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def test_each_event_arrives_as_recorded_and_counts_once(client, shop, monkeypatch):
    monkeypatch.setattr("kgrec.edge.client.BATCH", 2)
    for item, action, rating in [("metal-1", "click", None), ("metal-1", "click", None), ("metal-2", "", 4.5)]:
        client.record(item, action, rating=rating)
    queued, before = client.queued(), client.recommend()
    assert client.sync() == (3, {})
    assert stored(shop) == sorted(queued)
    assert client.queued() == [] and client.sync() == (0, {})
    assert client.recommend() == before
    client.download()
    assert items_of(client.recommend()) == items_of(shop.recommend("ann"))


def test_a_lost_reply(client, server, shop, tmp_path):
    def forward_and_hang_up(headers, body):
        passed = {name: headers[name] for name in ("Authorization", "Content-Type")}
        httpx.post(f"{server.url}/api/events", content=body, headers=passed)

    client.record("metal-1")
    queued = client.queued()
    with stand_in(forward_and_hang_up) as url, pytest.raises(ServerError, match="no answer"):
        Client(tmp_path / "device", "ann", url, server.token("ann")).sync()
    assert stored(shop) == client.queued() == queued
    client.download()  # the event is now in the bundle and in the queue
    assert items_of(client.recommend(20)) == items_of(shop.recommend("ann", 20))
    assert client.sync() == (1, {})
    assert stored(shop) == queued


KILLED = """
import os, signal, sys
from kgrec.edge import Client, storage

storage.Storage.settle = lambda *arguments: os.kill(os.getpid(), signal.SIGKILL)
Client(*sys.argv[1:]).sync()
"""


def test_a_kill_between_sending_and_clearing_the_queue(client, server, shop, tmp_path):
    client.record("metal-1")
    client.record("metal-2")
    queued = client.queued()
    done = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "device", "ann", server.url, server.token("ann")])
    assert done.returncode == -signal.SIGKILL
    assert stored(shop) == client.queued() == queued
    assert client.sync() == (2, {})
    assert stored(shop) == queued and client.queued() == []


def test_refused_events_hold_up_no_others_and_stop_counting(client, shop, tmp_path):
    for item in "zq-plan", "metal-1", "film-1", "metal-2":
        client.record(item)
    assert "film" in dict(client.interests().entities)
    shop.forget("item", "film-1")
    report = client.sync()
    assert report.sent == 2 and [event.item for event in report.refused] == ["zq-plan", "film-1"]
    assert all(report.refused.values()) and client.refused() == report.refused
    assert [event.item for event in stored(shop)] == ["metal-1", "metal-2"]
    assert client.queued() == [] and "film" not in dict(client.interests().entities)
    client.download()
    assert b"zq-plan" not in (tmp_path / "device" / "edge.db").read_bytes()


def test_a_forgotten_users_queue_does_not_bring_them_back(client, shop):
    client.record("metal-1")
    client.record("metal-2")
    shop.forget("user", "ann")
    client.record("metal-3")
    assert [event.item for event in client.sync().refused] == ["metal-1", "metal-2"]
    assert [event.item for event in stored(shop)] == ["metal-3"]


def test_a_wrong_token_or_a_wrong_server_loses_nothing(client, server, shop, tmp_path):
    client.record("metal-1")
    for token, status in (None, "401"), (server.token("bo"), "403"):
        other = Client(tmp_path / "device", "ann", server.url, token)
        for call in other.sync, other.download:
            with pytest.raises(ServerError, match=status):
                call()
    for reply in (200, b"<h1>Log in</h1>"), (200, b'{"stored": 0, "duplicate": 0, "refusals": []}'), (503, b""):
        with stand_in(lambda *request, reply=reply: reply) as url, pytest.raises(ServerError):
            Client(tmp_path / "device", "ann", url).sync()
    with pytest.raises(kgrec.InputError, match="token"):
        Client(tmp_path / "device", "ann", server.url, "two\nlines")
    assert len(client.queued()) == 1 and stored(shop) == []
    assert server.token("ann").encode() not in (tmp_path / "device" / "edge.db").read_bytes()
