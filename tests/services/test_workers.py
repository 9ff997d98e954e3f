"""Real Celery workers, each in a folder of its own, on real servers."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import polars as pl
import pytest
from redis import Redis

import kgrec
from kgrec.background.board import REPORT
from kgrec.background.broker import Broker
from kgrec.cli.demo import SAMPLE
from kgrec.jobs.context import Context
from kgrec.stores.protocols import Kind
from kgrec_ontology.triples import PACKAGING_FILE
from tests.stores.workspaces import EVENTS, GROUPS, ITEMS, USERS, configured, fill, fill_with_demo, held

PATIENCE = 120
TABLES = {"items": ITEMS, "events": EVENTS, "users": USERS, "groups": GROUPS}


class Site:
    """A new workspace on the servers, and its workers."""

    def __init__(self, folder, settings):
        self.folder, self.settings, self.workers = folder, settings, []
        self.ws = configured(folder / "submitter", **settings)
        self.jobs, self.records = self.ws.background, self.ws.stores.records
        self.broker = Broker(Context(self.ws.stores, self.ws.settings))

    def start_worker(self, *options):
        folder = self.folder / f"worker-{len(self.workers)}"
        configured(folder, **self.settings).close()
        command = [sys.executable, "-m", "kgrec", "-w", folder, "worker", *options]
        variables = os.environ | {"OMP_NUM_THREADS": "1"}
        self.workers.append(subprocess.Popen(command, cwd=folder, env=variables, start_new_session=True))
        return self.workers[-1]

    def kill(self, worker):
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()

    def ingest(self, kind):
        pl.DataFrame(TABLES[kind]).write_csv(self.folder / f"{kind}.csv")
        return self.jobs.ingest(kind, self.folder / f"{kind}.csv")

    def submit_all(self):
        return [*map(self.ingest, TABLES), self.jobs.train("intersection")]

    def task(self, job, name):
        return next((task for task in self.jobs.job(job).tasks if task.name == name), None)

    def assert_ends_as(self, clean, jobs):
        for job in jobs:
            self.jobs.wait(job, PATIENCE)
        assert held(self.ws) == held(clean)
        (published,) = self.records.changes(0)
        assert self.records.run(lambda db: db["snapshots.files"].distinct("_id")) == published.ids
        assert {id.split("/")[1] for id in self.records.get(Kind.STAGED)} == {REPORT}
        ids = [*clean.stores.records.get(Kind.USER), *clean.stores.records.get(Kind.GROUP)]
        assert list(self.ws.recommend_many(ids)) == list(clean.recommend_many(ids)) != []


@pytest.fixture
def site(cluster, new_urls, tmp_path):
    site = Site(tmp_path, new_urls() | {"broker": cluster["redis"].url(""), "lease_seconds": 6})
    yield site
    for worker in site.workers:
        site.kill(worker)
    site.ws.close()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return fill(configured(tmp_path_factory.mktemp("clean")))


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_demo_gives_the_same_lists_with_two_workers_as_embedded(site, tmp_path):
    workers = [site.start_worker(), site.start_worker()]
    jobs = [
        site.jobs.ingest("graph", PACKAGING_FILE, SAMPLE / "vocabulary.ttl"),
        site.jobs.ingest("documents", SAMPLE / "documents"),
        *(site.jobs.ingest(kind, SAMPLE / f"{kind}.csv") for kind in ("users", "groups", "events")),
        site.jobs.train(),
    ]
    embedded = fill_with_demo(configured(tmp_path / "embedded"))
    embedded.train()
    site.assert_ends_as(embedded, jobs)
    for worker in workers:
        worker.terminate()
    assert [worker.wait(PATIENCE) for worker in workers] == [0, 0]


def test_workers_killed_mid_ingest_and_mid_training(site, clean):
    jobs = site.submit_all()
    worker = site.start_worker()
    until(lambda: not site.ws.stores.store("graph").is_empty())
    site.kill(worker)
    assert site.records.count(Kind.ITEM) == 0  # the graph has the items, and the records do not

    worker = site.start_worker()
    until(lambda: (task := site.task(jobs[-1], "fit intersection")) and task.holder)
    site.kill(worker)
    assert site.records.snapshot() is None

    site.start_worker()
    site.assert_ends_as(clean, jobs)


def test_redis_restarts_mid_ingest_and_loses_its_queue(site, clean, cluster):
    site.start_worker()
    with site.records.lock("knowledge"):  # holds the ingest in its last task
        first = site.ingest("items")
        until(lambda: site.task(first, "finish").holder)
        cluster["redis"].kill()
    try:
        site.jobs.wait(first, PATIENCE)
        jobs = site.submit_all()
        assert "Redis at" in site.ws.check()["broker"]
    finally:
        cluster["redis"].start()
    with Redis.from_url(site.ws.settings.broker) as redis:
        redis.flushall()
    assert site.ws.check() == {}
    site.assert_ends_as(clean, jobs)


def test_four_ingests_at_once_and_every_task_delivered_twice(site, clean):
    site.start_worker("--concurrency", "2")
    with ThreadPoolExecutor(4) as pool:
        jobs = list(pool.map(site.ingest, TABLES))
    jobs.append(site.jobs.train("intersection"))
    repeated, attempts = set(), set()

    def repeat():
        for job in site.jobs.jobs():
            attempts.update(task.attempts for task in job.tasks)
            for name in {task.name for task in job.tasks if task.sent and (job.id, task.name) not in repeated}:
                repeated.add((job.id, name))
                assert site.broker.send(job.id, [name]) is None
        return job.ending

    until(repeat)
    site.assert_ends_as(clean, jobs)
    assert sorted(jobs) == [1, 2, 3, 4, 5]
    assert max(attempts) == 1 < len(repeated)

    published = site.records.changes(0)
    site.broker.send(jobs[-1], ["finish"])  # long after it was done
    site.jobs.wait(site.ingest("users"), PATIENCE)
    assert site.records.changes(0) == published


def test_failing_cancelling_and_retrying(site, tmp_path):
    cancelled = site.ingest("events")
    site.jobs.cancel(cancelled)
    site.start_worker()
    training = site.jobs.train("popular")
    with pytest.raises(kgrec.WorkspaceError, match=r"no items or events.*tried 3 times"):
        site.jobs.wait(training, PATIENCE)
    with pytest.raises(kgrec.WorkspaceError, match="was cancelled"):
        site.jobs.wait(cancelled)
    assert site.records.count(Kind.STAGED) == site.records.count_events() == 0

    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    with pytest.raises(kgrec.WorkspaceError, match=f"failed: {tmp_path / 'bad.csv'}"):
        site.jobs.wait(site.jobs.ingest("events", tmp_path / "bad.csv"), PATIENCE)

    assert site.jobs.wait(site.jobs.retry(cancelled), PATIENCE).stored == len(EVENTS)
    with site.records.lock("train"):  # holds the training in a task
        running = site.jobs.retry(training)
        until(lambda: site.task(running, "dataset").holder)
        site.jobs.cancel(running)
    assert site.jobs.wait(site.jobs.retry(running), PATIENCE).events == len(EVENTS)
    assert [job.state for job in site.jobs.jobs()] == ["cancelled", "failed", "failed", "done", "cancelled", "done"]


def test_a_file_larger_than_a_mongodb_document_reaches_the_worker(site, tmp_path):
    site.start_worker()
    (tmp_path / "events.csv").write_text("user,item,note\n" + "".join(f"ann,i{n},{'x' * 9000}\n" for n in range(2000)))
    assert site.jobs.wait(site.jobs.ingest("events", tmp_path / "events.csv"), PATIENCE).stored == 2000
