"""Tokens, audiences, and keeping web pages out of a server that has no tokens."""

import re
import stat

import jwt
import pytest
from fastapi.routing import iter_route_contexts
from typer.testing import CliRunner
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import kgrec
from kgrec.cli.app import app
from kgrec.server import tokens
from kgrec.server.app import create_app
from kgrec_ontology import iris

BOSS = "zq-boss"
PUBLIC = {"/", "/docs", "/openapi.json", "/static", "/swagger", "/api/health"}
SOCKET = "/api/recommendations/socket"

# Each route, as a call about the boss, or one that only the admin may make.
CALLS = {
    "GET /api/recommendations": {"params": {"id": BOSS}},
    "POST /api/recommendations": {"json": {"members": ["ann", BOSS]}},
    "GET /api/recommendations/stream": {"params": {"id": "team"}},
    "GET /api/similar": {"params": {"item": "guide", "user": BOSS}},
    "GET /api/categories": {"params": {"id": BOSS, "column": "tags"}},
    "GET /api/rating": {"params": {"id": BOSS, "item": "guide"}},
    "GET /api/bundle": {"params": {"id": BOSS}},
    "POST /api/events": {"json": [{"user": "ann", "item": "guide"}, {"user": BOSS, "item": "guide"}]},
    "GET /api/profile": {"params": {"id": BOSS}},
    "PUT /api/interests": {"params": {"id": BOSS}, "json": ["glass"]},
    "GET /api/search": {"params": {"text": "plan", "user": BOSS}},
    "GET /api/document": {"params": {"item": "zq-plan", "user": BOSS}},
    "GET /api/entities": {"params": {"user": BOSS}},
    "GET /api/entity": {"params": {"iri": "http://example.org/maker", "user": BOSS}},
    "POST /api/labels": {"params": {"user": BOSS}, "json": ["zq-plan"]},
    "GET /api/show": {"params": {"id": "ann"}},
    "GET /api/people": {},
    "POST /api/tokens": {"params": {"id": "ann"}},
    "POST /api/forget/user": {"params": {"id": BOSS}},
    "POST /api/ingest/groups": {"files": {"files": ("g.csv", "group,user\ndirectors,ann\n")}},
    "POST /api/train": {},
    "GET /api/jobs": {},
    "GET /api/jobs/1": {},
    "POST /api/jobs/1/cancel": {},
    "GET /api/evaluation": {},
    "POST /api/evaluation": {},
    "GET /api/portraits": {},
    "POST /api/portraits": {},
    "GET /api/status": {},
    "GET /metrics": {},
}


def socket_status(server, query, **options):
    try:
        with connect(f"{server.url.replace('http', 'ws')}{SOCKET}?{query}", proxy=None, **options):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_the_table_of_calls_has_every_route(ws):
    for route in iter_route_contexts(create_app(ws, None, (), 1).routes):
        path = route.path or route.route.path
        if path not in {*PUBLIC, SOCKET, "/api/session"}:
            for method in route.methods - {"HEAD"}:
                assert any(re.fullmatch(method + " " + re.sub("{.*?}", "[^/]+", path), call) for call in CALLS), path


@pytest.mark.parametrize("call", CALLS)
def test_a_route_refuses_no_token_and_another_users(shared_server, call):
    for client, status in ((shared_server.client(signed=False), 401), (shared_server.client("ann"), 403)):
        with client.stream(*call.split(), **CALLS[call]) as response:
            assert response.status_code == status
    assert shared_server.client("ann").get("/api/profile").json()["latest_events"] == []


def test_the_socket_refuses_them_too(shared_server):
    callers = [{}, *map(shared_server.headers, ["ann", BOSS, None])]
    statuses = [socket_status(shared_server, f"id={BOSS}", additional_headers=headers) for headers in callers]
    assert statuses == [401, 403, 101, 101]


def test_only_a_whole_token_in_date_counts(shared_server):
    key, client = shared_server.token(), shared_server.client(signed=False)

    def session(token):
        return client.get("/api/session", headers={"Authorization": f"Bearer {token}".encode()})

    assert session(client.post("/api/tokens?id=ann", headers=shared_server.headers()).json()).json()["user"] == "ann"
    refused = [
        key[:-1],
        "é",
        shared_server.token("ann", days=-1),
        tokens.user_token(key + "other", "ann", 1),
        jwt.encode({"sub": "ann"}, key),
        jwt.encode({"exp": 2**32}, key),
        jwt.encode({"sub": " ann", "exp": 2**32}, key),
        jwt.encode({"sub": "ann", "exp": 2**32}, None, "none"),
    ]
    assert {session(token).status_code for token in refused} == {401}


def test_nothing_hidden_shows_on_any_route(shared_server):
    def everything(user):
        client = shared_server.client(user)
        paths = [
            "recommendations?k=100&include_seen=true",
            "recommendations?k=100&history=guide",
            "similar?item=guide&k=100",
            "search?text=Northfell+plan&k=100",
            "entities?k=1000",
            "document?item=guide",
            "profile",
        ]
        responses = [client.get(f"/api/{path}") for path in paths]
        responses += [client.get("/api/entity", params={"iri": one["iri"]}) for one in responses[4].json()]
        assert {response.status_code for response in responses} == {200}
        return "".join(response.text for response in responses)

    assert not re.search("zq|acquires|directors|-fan-", everything("ann"))
    assert all(word in everything(BOSS) for word in ("zqmerger", "zqtopic", "acquires"))


@pytest.mark.filterwarnings("ignore::kgrec.KgrecWarning")
@pytest.mark.parametrize(
    ("route", "name", "hidden", "more"),
    [
        ("document", "item", "zq-plan", {}),
        ("similar", "item", "zq-plan", {}),
        ("entity", "iri", iris.node_iri("zq-plan"), {}),
        ("entity", "iri", iris.value_iri("tags", "zqtopic"), {}),
        ("entities", "text", "zqtopic", {}),
        ("search", "text", "zqmerger", {}),
        ("similar", "topic", "zqtopic", {"item": "guide"}),
        ("recommendations", "topic", "zqtopic", {}),
        ("recommendations", "where", "zqcolumn=12", {}),
        ("recommendations", "history", "zq-plan", {}),
        ("recommendations", "only", "zq-plan", {}),
    ],
)
def test_what_is_hidden_is_answered_as_what_does_not_exist(shared_server, route, name, hidden, more):
    def answer(value):
        response = shared_server.client("ann").get(f"/api/{route}", params={name: value, **more})
        return response.status_code, response.text.replace("xj", "zq"), sorted(response.headers)

    assert answer(hidden) == answer(hidden.replace("zq", "xj"))


def test_a_user_can_neither_act_on_a_hidden_item_nor_invent_one(server):
    events = [{"user": "ann", "item": item} for item in ("zq-plan", "xj-plan")]
    report = server.client("ann").post("/api/events", json=events).json()
    assert [one["cause"] for one in report["refusals"]] == ["there is no item 'zq-plan'", "there is no item 'xj-plan'"]
    server.client().post("/api/events", json=events[:1])
    assert "zq" not in server.client("ann").get("/api/profile").text


def test_without_tokens_only_this_machines_own_pages_get_in(serve, library):
    with serve(library.folder, tokens=False, origins=["https://app.example"]) as server:
        client = server.client(signed=False)
        for status, headers in [
            (200, {}),
            (200, {"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}),
            (200, {"Origin": "https://app.example", "Sec-Fetch-Site": "cross-site"}),
            (403, {"Host": "rebound.example"}),
            (403, {"Host": "localhost.rebound.example"}),
            (403, {"Origin": "https://other.example"}),
            (403, {"Origin": "http://127.0.0.1:1"}),
            (403, {"Origin": "null"}),
            (403, {"Sec-Fetch-Site": "cross-site"}),
            (403, {"X-Forwarded-For": "203.0.113.9"}),
        ]:
            assert client.get("/api/profile?id=ann", headers=headers).status_code == status, headers
        allowed = client.get("/api/session", headers={"Origin": "https://app.example"})
        assert allowed.headers["Access-Control-Allow-Origin"] == "https://app.example"
        assert client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # a link to the explorer
        assert [socket_status(server, "id=ann", origin=one) for one in (None, "https://other.example")] == [101, 403]


@pytest.fixture
def run(library, monkeypatch):
    monkeypatch.setenv("KGREC_WORKSPACE", str(library.folder))
    monkeypatch.delenv(tokens.VARIABLE, raising=False)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout.strip()


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--allow-origin", "*")])
def test_serving_beyond_this_machine_needs_tokens(run, option, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *given, **more: pytest.fail("it began to listen"))
    with pytest.raises(kgrec.InputError, match="needs tokens"):
        run("serve", *option)


def test_the_token_command(run, library, monkeypatch):
    admin = run("token")
    assert admin == run("token") == tokens.admin_token(library.folder)
    assert stat.S_IMODE((library.folder / tokens.FILE).stat().st_mode) == 0o600
    assert tokens.identify(run("token", "ann"), admin).user == "ann"
    monkeypatch.setenv(tokens.VARIABLE, "short")
    with pytest.raises(kgrec.WorkspaceError, match="32 or more"):
        run("token")
