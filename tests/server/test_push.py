"""Lists that arrive by themselves, over server-sent events and WebSocket."""

import asyncio
import json
import time
from contextlib import ExitStack, contextmanager

import msgspec
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from kgrec.errors import WorkspaceError
from kgrec.recommend.news import Follower
from kgrec.server import push
from kgrec.server.questions import ListQuestion
from kgrec.server.tokens import ADMIN


@contextmanager
def by_events(server, query, token=None):
    headers = {"Authorization": f"Bearer {token or server.token()}"}
    with server.client().stream("GET", f"/api/recommendations/stream?{query}", headers=headers) as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        lines = response.iter_lines()  # held here, since dropping it closes the connection
        yield (json.loads(line[5:]) for line in lines if line.startswith("data:"))


@contextmanager
def by_socket(server, query, token=None):
    url = f"{server.url.replace('http', 'ws')}/api/recommendations/socket?{query}"
    with connect(url, proxy=None, additional_headers={"Authorization": f"Bearer {token or server.token()}"}) as socket:
        yield iter(lambda: msgspec.msgpack.decode(socket.recv(60)), None)


def items(results):
    return [result["item"] for result in results]


def until(lists, condition):
    """Changes that are written in several steps may be pushed in several."""
    return next(found for found in map(items, lists) if condition(found))


@pytest.mark.parametrize("subscribe", [by_events, by_socket])
def test_each_kind_of_change_is_pushed(server, library, subscribe):
    with subscribe(server, "k=3", server.token("ann")) as lists:
        first = next(lists)
        assert first == server.client("ann").get("/api/recommendations?k=3").json()

        library.record("film-fan-0", "film-1")  # not hers, so the next message is about her own event
        server.client("ann").post("/api/events", json=[{"user": "ann", "item": first[0]["item"], "action": "skip"}])
        assert first[0]["item"] not in items(next(lists))

        library.set_interests("ann", ["lighthouses"])
        library.ingest_items([{"item": "new", "title": "Lighthouses", "text": "All about lighthouses."}])
        until(lists, lambda found: "new" in found)
        library.forget("item", "new")
        until(lists, lambda found: "new" not in found)
        library.train("popular")
        assert any(not results[0]["fallback"] and results[0]["model"] == "popular" for results in lists)


@pytest.mark.parametrize("query", ["id=team", "members=ann&members=glass-fan-0"])
def test_a_members_event_reaches_the_group(server, library, query):
    with by_socket(server, query) as lists:
        first = items(next(lists))
        library.record_many({"user": "ann", "item": f"metal-{number}"} for number in range(6))
        assert items(next(lists)) != first


def test_leaving_an_audience_takes_its_items_away(server, library):
    with by_socket(server, "k=100&include_seen=true", server.token("zq-boss")) as lists:
        assert "zq-plan" in items(next(lists))
        library.ingest_groups([{"group": "directors", "user": "bo"}], replace=True)
        assert "zq-plan" not in items(next(lists))


def test_a_subscription_ends_with_its_token_or_its_model(server, library):
    with by_events(server, "", server.token("ann", days=3 / 86_400)) as lists:
        assert list(lists)[-1] == {"detail": "the token has expired"}
    with by_socket(server, "id=ann&model=fused") as lists:
        next(lists)
        library.train("popular")
        with pytest.raises(ConnectionClosedError, match="'fused' is not trained"):
            list(lists)


def test_subscribers_are_limited_and_leaving_frees_a_place(serve, library, monkeypatch):
    def refusal(*arguments):
        with pytest.raises(InvalidStatus) as raised, by_socket(server, *arguments):
            pass
        return raised.value.response.status_code

    monkeypatch.setattr(push, "MOST_A_USER", 1)
    with serve(library.folder, max_subscribers=2) as server:
        assert (refusal("id=ann&k=101"), refusal("id=ann&topic=whales")) == (422, 404)
        with ExitStack() as open_ones:
            next(open_ones.enter_context(by_socket(server, "", server.token("ann"))))
            assert refusal("", server.token("ann")) == 429
            next(open_ones.enter_context(by_events(server, "id=bo")))
            assert refusal("id=cy") == 429
        client = server.client()
        assert any("kgrec_subscribers 0.0" in client.get("/metrics").text or time.sleep(0.05) for _ in range(600))
        with by_events(server, "id=cy") as lists:
            assert next(lists)


def test_a_slow_reader_gets_the_latest_list_and_holds_nobody_up(library):
    async def scenario():
        hub = push.Hub(library, push.Batcher(library), 10)
        running, question = asyncio.create_task(hub.run()), ListQuestion(id="film-fan-0", k=3)
        with hub.subscribed(question, ADMIN) as slow, hub.subscribed(question, ADMIN) as quick:
            lists = quick.lists()
            for _ in range(3):
                library.record("film-fan-0", (await anext(lists))[0].item)
            assert await anext(lists) == await anext(slow.lists()) == library.recommend("film-fan-0", 3)
        running.cancel()

    asyncio.run(asyncio.wait_for(scenario(), 60))


def test_push_catches_up_after_a_store_was_away(server, library, monkeypatch):
    def away(follower):
        monkeypatch.undo()
        library.record("ann", first[0])
        raise WorkspaceError("away")

    with by_socket(server, "id=ann") as lists:
        first = items(next(lists))
        monkeypatch.setattr(Follower, "news", away)
        assert first[0] not in items(next(lists))
