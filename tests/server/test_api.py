"""Each route, against the Python API or a known answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import msgspec
import pytest
from typer.testing import CliRunner

from kgrec.cli.app import app

LISTS = "/api/recommendations"


def plain(results):
    return json.loads(msgspec.json.encode(results))


def items(response):
    assert response.status_code == 200, response.text
    return [result["item"] for result in response.json()]


def test_a_list_is_the_command_lines_json(shared_server, library, monkeypatch):
    monkeypatch.setenv("KGREC_WORKSPACE", str(library.folder))
    printed = json.loads(CliRunner().invoke(app, ["recommend", "glass-fan-0", "-k", "4", "--format", "json"]).stdout)
    served = shared_server.client().get(LISTS, params={"id": "glass-fan-0", "k": 4}).json()
    assert len(served) == 4
    assert served == [result | {"score": pytest.approx(result["score"], rel=1e-4)} for result in printed]


@pytest.mark.parametrize(
    ("asked", "called"),
    [
        ({"id": "team", "strategy": "least-misery"}, {}),
        ({"members": ["ann", "film-fan-0"]}, {}),
        ({"history": ["a/b c+d", "metal-1"], "k": 3}, {}),
        ({"id": "ann", "only": ["film-1"], "reasons": False}, {}),
        ({"id": "ann", "topic": "fibre packaging", "model": "popular"}, {}),
        ({"id": "ann", "exclude": ["guide"]}, {}),
        ({"id": "film-fan-0", "include_seen": True, "diversity": 0.5}, {}),
        ({"id": "ann", "where": ["tags=glass", "tags=film"], "k": 30}, {"where": {"tags": ["glass", "film"]}}),
    ],
)
def test_every_choice_reaches_the_python_api(shared_server, library, asked, called):
    client, expected = shared_server.client(), plain(library.recommend(**asked | called))
    assert expected
    assert client.get(LISTS, params=asked).json() == client.post(LISTS, json=asked).json() == expected


def test_an_unknown_member_is_reported(server):
    response = server.client().get(LISTS, params={"members": ["ann", "nö\r\nbody"]})
    assert response.headers["Kgrec-Warning"] == "unknown member, left out: n%C3%B6%0D%0Abody"


def test_a_filter_is_never_a_file(shared_server, tmp_path):
    (file := tmp_path / "ids.txt").write_text("film-1\n")
    client = shared_server.client()
    assert items(client.get(LISTS, params={"id": "ann", "only": str(file)})) == []
    assert items(client.get("/api/similar", params={"item": "film-2", "only": str(file)})) == []
    assert client.post(LISTS, json={"id": "ann", "only": str(file)}).status_code == 422


@pytest.mark.parametrize(
    ("params", "status", "words"),
    [
        ({}, 422, "give one of"),
        ({"id": "ann", "history": "guide"}, 422, "give one of"),
        ({"id": "ann", "k": 1001}, 422, "query.k"),
        ({"id": "ann", "topics": "glass"}, 422, "query.topics"),
        ({"id": "ann", "topic": "whales"}, 404, "no topic or entity 'whales'"),
    ],
)
def test_a_bad_question_is_told_why(shared_server, params, status, words):
    response = shared_server.client().get(LISTS, params=params)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_concurrent_requests_each_get_their_own_list_through_a_training(server, library):
    users = [f"{theme}-fan-{number}" for theme in ("glass", "film", "metal") for number in range(4)] + ["team"]
    client, expected = server.client(), {user: [r.item for r in library.recommend(user, 3)] for user in users}
    before = library.status()["snapshot"]
    with ThreadPoolExecutor(9) as pool:
        training = pool.submit(library.train, "fused", "ease")
        done = False
        while not done:
            done = training.done()
            lists = pool.map(lambda user: items(client.get(LISTS, params={"id": user, "k": 3})), users)
            assert dict(zip(users, lists, strict=True)) == expected
    assert training.result()
    assert library.status()["snapshot"] != before
    assert items(client.get(LISTS, params={"id": "glass-fan-0", "model": "ease"}))


def test_events_are_stored_once_and_refusals_name_their_place(server, library):
    events = [
        {"user": "new", "item": "film-1", "action": "Download", "timestamp": "2024-03-04T05:06:07.000008+01:00"},
        {"user": "new", "item": "film-2", "action": "juggle"},
        {"user": 7, "item": "film-3", "rating": 4.5, "timestamp": 1_700_000_000},
    ]
    first, again = (server.client().post("/api/events", json=events).json() for _ in range(2))
    assert [(report["stored"], report["duplicate"]) for report in (first, again)] == [(2, 0), (0, 2)]
    assert [(one["line"], one["cause"][:23]) for one in first["refusals"]] == [(2, "unknown action 'juggle'")]
    (stored,) = library.profile("new").latest_events
    assert (stored.item, stored.action, stored.timestamp) == ("film-1", "download", "2024-03-04T04:06:07.000008+00:00")
    assert library.profile("7").latest_events[0].rating == 4.5


def test_limits_on_size(server, library):
    client, before = server.client(), len(library.events())
    event = {"user": "ann", "item": "film-1"}
    assert client.post("/api/events", json=[event] * 1001).status_code == 422
    assert client.post("/api/events", json=[event | {"user": "x" * 2000}] * 600).status_code == 413
    unmeasured = iter([b"[", *[b" " * 2**16] * 17, json.dumps(event).encode(), b"]"])
    response = server.client().post("/api/events", content=unmeasured, headers={"Content-Type": "application/json"})
    assert response.status_code == 413
    assert len(library.events()) == before


def test_interests_change_the_list(server):
    client = server.client("newcomer")
    stored = client.put("/api/interests", json=["furnace,  cullet", "flint"]).json()
    assert stored == client.get("/api/profile").json()["interests"] == ["furnace, cullet", "flint"]
    assert items(client.get(LISTS))[0].startswith("glass")
    assert client.put("/api/interests", json=[]).json() == []
    assert all(result["fallback"] for result in client.get(LISTS).json())


def test_search_and_similar(shared_server, library):
    client = shared_server.client()
    assert client.get("/api/search?text=furnace&k=3").json() == plain(library.search("furnace", 3)) != []
    assert client.get("/api/similar?item=film-1&k=3").json() == plain(library.similar("film-1", 3)) != []


def test_categories_and_ratings_keep_to_the_audience(serve, library):
    library.record_many({"user": f"rater-{n}", "item": f"film-{n % 7}", "rating": 1 + n % 5} for n in range(40))
    with serve(library.folder, models={"tgdl": {"epochs": 1}, "lsgnn": {"epochs": 1}}) as server:
        assert server.client().post("/api/train?model=tgdl&model=lsgnn").status_code == 200
        ann = server.client("ann")
        served = ann.get("/api/categories?column=tags&k=20&resources=2")
        assert served.json() == plain(library.recommend_categories("ann", "tags", 20, resources=2)) != []
        assert "zq" not in served.text
        assert ann.get("/api/categories?column=tags&topic=whales").json() == []
        assert ann.get("/api/rating?item=guide").json() == library.predict_rating("ann", "guide")
        assert ann.get("/api/rating?item=zq-plan").json() == {"detail": "there is no item 'zq-plan'"}
        assert server.client("zq-boss").get("/api/rating?item=zq-plan").status_code == 200


def test_uploads_keep_only_the_last_part_of_a_name(server, library):
    files = [("files", ("../../notes.md", b"# Tides\n\nThe tide is high.")), ("files", ("C:\\x\\a.exe", b"MZ"))]
    report = server.client().post("/api/ingest/documents", files=files).json()["report"]
    assert (report["stored"], [one["file"] for one in report["refusals"]]) == (1, ["a.exe"])
    assert library.document("notes.md").title == "Tides"
    assert not [*library.folder.parent.rglob("notes.md")]
    for names in ([".."], ["a.md", "b/a.md"], ["x" * 300]):
        response = server.client().post("/api/ingest/documents", files=[("files", (name, b"x")) for name in names])
        assert response.status_code == 422


def test_an_uploaded_table_takes_options_and_cannot_attach_the_servers_files(server, library):
    def upload(kind, text, **params):
        return server.client().post(f"/api/ingest/{kind}", params=params, files={"files": ("t.csv", text)})

    log = "who,item,timestamp\nzed,film-1,03/04/2021\n"
    assert upload("events", log).json()["detail"].startswith("t.csv")
    assert upload("events", log, column="user=who", date_order="day-first").json()["report"]["stored"] == 1
    assert library.profile("zed").latest_events[0].timestamp.startswith("2021-04-03")
    (note,) = upload("events", "user,item\nRenée,film-1\n".encode("cp1252")).json()["report"]["notes"]
    assert note.startswith("t.csv") and "not UTF-8" in note
    (private := library.folder / "private.txt").write_text("Not for anyone.")
    report = upload("items", f"item,file\nx,../private.txt\ny,{private}\n").json()["report"]
    assert (report["stored"], len(report["refusals"])) == (0, 2)


def test_a_graph_file_replaces_the_last_upload_of_its_name(server, library):
    for label in ("first", "second"):
        text = f'<http://example.org/x> <http://www.w3.org/2000/01/rdf-schema#label> "{label}" .'
        assert server.client().post("/api/ingest/graph", files={"files": ("more.ttl", text)}).status_code == 200
    found = library.neighbourhood("http://example.org/x")
    assert (found.label, found.aliases) == ("second", [])


def test_a_background_upload_is_a_job_that_can_be_followed_and_cancelled(serve, library, monkeypatch):
    monkeypatch.setattr("kgrec.background.client.Broker", Mock())
    with serve(library.folder) as server:
        admin = server.client()
        files = {"files": ("log.csv", "user,item\nbo,guide\n")}
        assert admin.post("/api/ingest/events?background=true", files=files).json()["job"] == 1
        (job,) = admin.get("/api/jobs").json()
        assert (job["state"], job["command"], job["arguments"]) == ("waiting", "events", ["log.csv"])
        assert admin.post("/api/jobs/1/cancel").json()["state"] == library.background.job(1).state == "cancelled"
        assert (admin.post("/api/jobs/1/cancel").status_code, admin.get("/api/jobs/2").status_code) == (409, 404)


def test_forgetting(server):
    client = server.client()
    client.post("/api/events", json=[{"user": "passer-by", "item": "film-1"}])
    assert [person["id"] for person in client.get("/api/people?text=PASSER").json()] == ["passer-by"]
    for kind, id in (("user", "passer-by"), ("user", "film-fan-3"), ("item", "guide")):
        assert [client.post(f"/api/forget/{kind}", params={"id": id}).json()["found"] for _ in range(2)] == [
            True,
            False,
        ]
    assert client.get("/api/people?text=passer").json() == client.get("/api/people?text=film-fan-3").json() == []
    assert client.get("/api/document?item=guide").status_code == 404
    assert "guide" not in items(client.get(LISTS, params={"id": "ann", "k": 100}))


def test_an_empty_workspace_is_filled_and_trained_over_http(serve, tmp_path):
    (tmp_path / "new").mkdir()
    with serve(tmp_path / "new") as server:
        admin = server.client()
        assert "run `kgrec train`" in admin.get(LISTS, params={"id": "ann"}).json()["detail"]
        early = server.client("ann").get(LISTS)
        assert (early.status_code, early.json()) == (503, {"detail": "kgrec is not ready: try again later"})
        assert admin.post("/api/train").status_code == 409
        admin.post("/api/events", json=[{"user": "ann", "item": "a"}, {"user": "bo", "item": "b"}])
        assert admin.post("/api/train?model=popular").status_code == 200
        assert items(server.client("ann").get(LISTS)) == ["b"]
        assert "need a broker" in admin.post("/api/train?background=true").json()["detail"]


def test_health_status_and_metrics(serve, library):
    with serve(library.folder) as server:
        admin = server.client()
        assert server.client(signed=False).get("/api/health").json() == {"ok": True}
        assert admin.get("/api/status").json()["holds"] == library.status()
        admin.get(LISTS, params={"id": "zq-boss"})
        admin.get("/zq-nowhere")
        metrics = admin.get("/metrics").text
    assert 'kgrec_request_seconds_count{route="recommendations",status="200"}' in metrics
    assert "zq" not in metrics
    (library.folder / "graph.db").write_bytes(b"damaged" * 1000)
    with serve(library.folder) as server:
        assert server.client(signed=False).get("/api/health").status_code == 503
        assert list(server.client().get("/api/status").json()["problems"]) == ["graph"]
