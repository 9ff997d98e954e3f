"""Background jobs, with this process as the worker and a list as the broker. tests/services has the real ones."""

import json
import warnings
from zlib import crc32

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kgrec
from kgrec.background import running
from kgrec.background.board import REPORT, Board
from kgrec.background.broker import Broker
from kgrec.background.keeper import Keeper
from kgrec.background.lease import BEATS
from kgrec.cli.app import app
from kgrec.jobs.cache import cached
from kgrec.jobs.context import Context
from kgrec.models import MODELS
from kgrec.stores.protocols import Kind
from tests.stores.workspaces import EVENTS, ITEMS, configured, files_with, held


class Worker:
    def __init__(self, ws, scratch):
        self.ws, self.scratch, self.queue = ws, scratch, []
        self.context = Context(ws.stores, ws.settings)

    def work(self, until=None):
        """Run the queue's tasks, but stop before the one with this name."""
        while self.queue and self.queue[0][1] != until:
            running.run(self.context, self.scratch, *self.queue.pop(0))

    def result(self, job):
        self.work()
        return self.ws.background.wait(job, timeout=0)


@pytest.fixture
def worker(tmp_path, monkeypatch):
    def send(self, job, tasks, unless_queued=False):
        if not (unless_queued and worker.queue):
            worker.queue += [(job, task) for task in tasks]

    monkeypatch.setattr(Broker, "send", send)
    monkeypatch.setenv("KGREC_BROKER", "redis://never-contacted.invalid")
    monkeypatch.chdir(tmp_path)
    with configured(tmp_path / "background") as ws:
        worker = Worker(ws, tmp_path / "scratch")
        yield worker


@pytest.fixture
def jobs(worker):
    return worker.ws.background


@pytest.fixture
def encoded(monkeypatch):
    """The texts that a stand-in for BERT has been given."""
    seen = []

    class Encoder:
        def encode(self, texts, advance):
            seen.extend(texts)
            vectors = np.array([np.random.default_rng(crc32(t.encode())).normal(size=8) for t in texts], np.float32)
            return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

        def tokens(self, texts, most, size):
            generators = [np.random.default_rng(crc32(text.encode())) for text in texts]
            return [rng.normal(size=(3, size)).astype(np.float16) for rng in generators]

    monkeypatch.setattr("kgrec.jobs.embed.encoder", lambda name: Encoder())
    monkeypatch.setenv("KGREC_ENCODER", "stand-in")
    return seen


def table(path, rows):
    pl.DataFrame(rows).write_csv(path)
    return path


def staged(ws):
    return {id.split("/")[1] for id in ws.stores.records.get(Kind.STAGED)}


def test_without_a_broker_the_error_says_what_to_set(ws):
    with pytest.raises(kgrec.WorkspaceError, match="KGREC_BROKER"):
        ws.background.train()
    assert ws.background.jobs() == []


def test_a_bad_broker_url_is_not_quoted(tmp_path):
    with pytest.raises(kgrec.WorkspaceError, match="must be redis://") as error:
        kgrec.open(tmp_path, broker="redis://:open/sesame@localhost/0").background.train()
    assert "open" not in str(error.value)


def test_batches_do_the_costly_work_and_the_last_task_none(encoded, worker, jobs, ws, tmp_path):
    rows = [{"item": f"i{n}", "title": f"Title {n}", "text": f"Text {n}." if n else ""} for n in range(70)]
    for given in (rows, [{"item": "i1", "title": "Retitled"}]):
        encoded.clear()
        job = jobs.ingest("items", table(tmp_path / "items.csv", given))
        worker.work(until="finish")
        before = list(encoded)
        report = worker.result(job)
        assert encoded == before
        assert len(before) == (69 if given is rows else 1)
        assert report == ws.ingest_items(tmp_path / "items.csv")
    assert held(worker.ws) == held(ws)


def test_files_travel_in_chunks_and_keep_their_names(worker, jobs, ws, tmp_path, monkeypatch):
    monkeypatch.setattr("kgrec.background.lease.CHUNK_BYTES", 200)
    (tmp_path / "in" / "docs").mkdir(parents=True)
    files = {
        "docs/a.txt": "Glass bottles are heavy.",
        "docs/empty.md": "",
        "docs/photo.png": "?",
        "items.csv": "item,file\nx,docs/a.txt\ny,docs/missing.txt\nz,../outside.txt\nw,docs/empty.md\n",
        "events.csv": "user,item,rating\nann,x,4\nbo,x,high\n",
        "graph.ttl": "<urn:x:a> <urn:x:p> <urn:x:b> .",
        "broken.ttl": "\n<urn:x:a> <urn:x:p> .",
    }
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    ingests = {
        "documents": ["in/docs"],
        "items": ["in/items.csv"],
        "events": ["in/events.csv"],
        "graph": ["in/graph.ttl", "in/broken.ttl"],
    }
    expected = [getattr(ws, f"ingest_{kind}")(*paths) for kind, paths in ingests.items()]
    submitted = [jobs.ingest(kind, *paths) for kind, paths in ingests.items()]
    (tmp_path / "in").rename(tmp_path / "out of reach")
    assert [worker.result(job) for job in submitted] == expected
    assert [report.refused for report in expected] == [2, 3, 1, 1]
    assert held(worker.ws) == held(ws)
    assert staged(worker.ws) == {REPORT}
    assert not any(worker.scratch.iterdir())


def test_what_cannot_travel_is_refused_at_once(worker, jobs, tmp_path):
    (tmp_path / "a.txt").write_text("Glass.")
    with pytest.raises(kgrec.InputError, match=r"items.csv, line 2: .* relative to the table"):
        jobs.ingest("items", table(tmp_path / "items.csv", [{"item": "a", "file": str(tmp_path / "a.txt")}]))
    with pytest.raises(kgrec.InputError, match=r"missing\.csv: cannot be read"):
        jobs.ingest("events", "missing.csv")
    with pytest.raises(kgrec.InputError, match="takes files"):
        jobs.ingest("events", EVENTS)
    assert [job.state for job in jobs.jobs()] == ["failed", "failed"]


def test_every_model_gives_the_lists_of_a_training_in_process(encoded, worker, jobs, ws, themed):
    items, events = themed(users_a_theme=100)  # enough for `fused` to choose its sources' settings
    for one in (ws, worker.ws):
        one.ingest_items(items)
        one.ingest_events(events)
        one.settings.models.update(
            {name: {"epochs": 1} for name in ("tgdl", "tgdl-transformer", "lstm", "lsgnn", "lightgcn")}
        )
    encoded.clear()
    job = jobs.train(*reversed(MODELS))
    worker.work(until="dataset")
    assert encoded
    report, expected = worker.result(job), ws.train(*reversed(MODELS))
    assert (report.models, report.details) == (expected.models, expected.details)
    users = sorted({event["user"] for event in events})[::40]
    for model in MODELS:
        assert list(worker.ws.recommend_many(users, model=model)) == list(ws.recommend_many(users, model=model)), model


def test_a_training_never_replaces_a_later_one(worker, jobs):
    worker.ws.ingest_events(EVENTS)
    job = jobs.train("popular")
    worker.work(until="finish")
    worker.ws.train("popular")
    later = worker.ws.status()["snapshot"]
    with pytest.raises(kgrec.WorkspaceError, match="another training"):
        worker.result(job)
    assert worker.ws.status()["snapshot"] == later


def test_a_worker_with_other_files_for_stores_refuses_the_job(worker, jobs, tmp_path):
    job = jobs.ingest("items", table(tmp_path / "items.csv", ITEMS))
    elsewhere = kgrec.open(worker.ws.folder, graph="sqlite:other.db")
    worker.context = Context(elsewhere.stores, elsewhere.settings)
    with pytest.raises(kgrec.WorkspaceError, match="other stores"):
        worker.result(job)


def test_a_task_that_kills_every_worker_is_given_up(worker, jobs, tmp_path):
    job = jobs.ingest("events", table(tmp_path / "events.csv", EVENTS))
    keeper = Keeper(worker.context, worker.scratch)
    for _ in range(3):
        lease = running._take(Board(worker.ws.stores.records), *worker.queue.pop())
        (worker.scratch / lease.task.holder).mkdir(parents=True)
        for _ in range(BEATS):
            keeper.round()
        assert not worker.queue
        keeper.round()
    keeper.round()
    assert jobs.job(job).error == "the process that ran 'finish' died or stalled (the task 'finish' was tried 3 times)"
    assert (worker.queue, staged(worker.ws), list(worker.scratch.iterdir())) == ([], set(), [])


def test_scheduled_training_keeps_the_models_and_skips_when_nothing_has_changed(worker, jobs):
    def keep(minutes):
        settings = kgrec.open(worker.ws.folder, retrain_minutes=minutes).settings
        Keeper(Context(worker.ws.stores, settings), worker.scratch).round()
        worker.work()
        return [(job.request.arguments, job.state) for job in jobs.jobs()]

    assert keep(1e-9) == []
    worker.ws.ingest_events(EVENTS)
    worker.ws.train("ease")
    assert keep(1e-9) == []
    worker.ws.record("ann", "i7")
    assert keep(0) == []
    assert keep(1e-9) == keep(1e-9) == [(["ease"], "done")]
    worker.ws.record("ann", "i8")
    assert len(keep(60)) == 1
    assert len(keep(1e-9)) == 2


def test_a_forgotten_user_leaves_no_trace_in_jobs(worker, jobs, tmp_path):
    ws, events = worker.ws, table(tmp_path / "events.csv", EVENTS)
    swapped = table(tmp_path / "swapped.csv", [{"user": "i1", "item": "i2", "timestamp": "zebedee"}, *EVENTS])
    assert "zebedee" in worker.result(jobs.ingest("events", swapped)).refusals[0].cause
    training, waiting = jobs.train("popular"), jobs.ingest("events", events)
    worker.work(until="fit popular")
    assert {"dataset", "tables"} <= staged(ws)
    with pytest.warns(kgrec.KgrecWarning, match=f"job {waiting} was stopped"):
        assert ws.forget("user", "zebedee")
    assert files_with(ws.folder, "zebedee") == []
    worker.work()
    Keeper(worker.context, worker.scratch).round()
    assert worker.result(training).users == 2
    assert worker.result(jobs.retry(waiting)).refused == 3
    assert files_with(ws.folder, "zebedee") == []
    with warnings.catch_warnings(action="error"):
        assert not ws.forget("user", "nobody")


def test_two_writers_of_one_cache_record_keep_each_others_stage(ws):
    context, documents = Context(ws.stores, ws.settings), pl.DataFrame({"title": ["t"], "text": ["x"]})

    def slow(missing, advance):
        cached(context, "second", "model", documents, lambda missing, advance: [2])
        return [1]

    cached(context, "first", "model", documents, slow)
    assert list(ws.stores.records.get(Kind.CACHE).values()) == [{"first: model": 1, "second: model": 2}]


def test_the_command_line(worker, tmp_path, monkeypatch):
    def kgrec(*words):
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    monkeypatch.setenv("KGREC_WORKSPACE", str(worker.ws.folder))
    table(tmp_path / "events.csv", [{"reader": "ann", "item": "a"}])
    assert json.loads(kgrec("jobs", "--format", "json")) == []
    assert kgrec("ingest", "events", "events.csv", "--column", "user=reader", "--background") == "1\n"
    assert "waiting" in kgrec("jobs")
    assert kgrec("jobs", "cancel", "1") == "cancelled job 1\n"
    monkeypatch.chdir(worker.ws.folder)
    assert kgrec("jobs", "retry", "1") == "2\n"
    assert kgrec("train", "--model", "popular", "--background") == "3\n"
    worker.work()
    assert kgrec("jobs", "wait", "2") == "read 1 = stored 1 + duplicate 0 + refused 0\n"
    assert kgrec("jobs", "wait", "3").startswith("trained on 1 events")
    assert [job["state"] for job in json.loads(kgrec("jobs", "--format", "json"))] == ["cancelled", "done", "done"]
