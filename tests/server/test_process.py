"""`kgrec serve` as users start it."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

import httpx

from kgrec.server import tokens


@contextmanager
def serving(folder, *options):
    command = [sys.executable, "-m", "kgrec", "serve", "--workspace", folder, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0) as run:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", run.stdout.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield run, client
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def test_a_kill_under_load_loses_no_acknowledged_event(library):
    acknowledged = []

    def write(writer):
        with suppress(httpx.TransportError):
            for number in count():
                events = [{"user": f"w{writer}-{number}", "item": item} for item in ("film-1", "film-2")]
                assert client.post("/api/events", json=events).json()["stored"] == 2
                acknowledged.extend((event["user"], event["item"]) for event in events)
                if len(acknowledged) >= 300:
                    server.kill()

    with serving(library.folder) as (server, client), ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert len(acknowledged) >= 300
    assert set(acknowledged) <= set(library.events().select("user", "item").rows())


def test_several_processes_share_tokens_and_metrics_and_stop_cleanly(library):
    tokens.make_admin_token(library.folder)
    admin = tokens.admin_token(library.folder)
    with serving(library.folder, "--workers", "2") as (server, client):
        assert client.get("/api/session").status_code == 401
        client.headers.update({"Authorization": f"Bearer {admin}", "Connection": "close"})
        for _ in range(10):
            assert client.get("/api/recommendations?members=ann&members=zq-stranger").status_code == 200
        assert 'kgrec_request_seconds_count{route="recommendations",status="200"} 10.0' in client.get("/metrics").text
        with client.stream("GET", "/api/recommendations/stream?id=ann") as response:
            lines = response.iter_lines()
            assert next(lines).startswith("data: [")
            server.terminate()
            assert server.wait(120) == 0
        assert server.stdout.read() == ""  # no token, no id and no complaint
