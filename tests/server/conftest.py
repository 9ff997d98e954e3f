import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
import uvicorn

import kgrec
from kgrec.server.app import create_app
from kgrec.server.tokens import user_token

ADMIN_TOKEN = "the-admin-token-of-these-tests-0123456789"
HOSTILE = "<script>window.hacked = true</script><img src=x onerror='window.hacked = true'>"

VOCABULARY = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
:board a skos:Concept ; skos:prefLabel "corrugated board" ; skos:altLabel "cardboard" ; skos:broader :fibre .
:fibre a skos:Concept ; skos:prefLabel "fibre packaging" .
:maker a <https://schema.org/Organization> ; skos:prefLabel "Northfell" .
:rival a <https://schema.org/Organization> ; skos:prefLabel "Aldervik" .
:buys a <http://www.w3.org/2002/07/owl#ObjectProperty> ; <http://www.w3.org/2000/01/rdf-schema#label> "acquires" ;
    <urn:kgrec:core:trigger> "acquires" .
"""
DOCUMENTS = [
    {
        "item": "guide",
        "title": "A guide to boxes",
        "text": "📦 Northfell makes cardboard. Corrugated boards are light.",
    },
    {"item": "a/b c+d", "title": HOSTILE, "text": f"Aldervik tests a crush strength. {HOSTILE}", "tags": HOSTILE},
]
# Only the group "directors" may see it, and all that it alone has is spelt with "zq".
SECRET = {
    "item": "zq-plan",
    "title": "The zqmerger plan",
    "text": "Northfell acquires Aldervik. The zqprice of corrugated board stays high.",
    "tags": "board|zqtopic",
    "audience": "directors",
}


class Server:
    def __init__(self, url, clients):
        self.url, self._clients = url, clients

    def token(self, user=None, days=1):
        return ADMIN_TOKEN if user is None else user_token(ADMIN_TOKEN, user, days)

    def headers(self, user=None):
        return {"Authorization": f"Bearer {self.token(user)}"}

    def client(self, user=None, *, signed=True):
        headers = self.headers(user) if signed else {}
        client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)
        return self._clients.enter_context(client)


@pytest.fixture(scope="session")
def serve():
    """Runs a real server on loopback, with a view of the workspace of its own, as another process has."""

    @contextmanager
    def running(folder, tokens=True, origins=(), max_subscribers=100, **settings):
        with kgrec.open(folder, **settings) as ws, socket.create_server(("127.0.0.1", 0)) as listener:
            app = create_app(ws, ADMIN_TOKEN if tokens else None, origins, max_subscribers)
            server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))
            thread = threading.Thread(target=server.run, args=[[listener]])
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            thread.start()
            try:
                with ExitStack() as clients:
                    yield Server(url, clients)
            finally:
                server.should_exit = True
                thread.join()

    return running


@pytest.fixture(scope="session")
def library_template(tmp_path_factory, themed, no_pretrained_models):
    folder = tmp_path_factory.mktemp("library")
    (folder / "vocabulary.ttl").write_text(VOCABULARY, "utf-8")
    items, events = themed()
    with kgrec.open(folder / "workspace") as ws:
        ws.ingest_graph(folder / "vocabulary.ttl")
        ws.ingest_items([*items, *DOCUMENTS, SECRET | {"zqcolumn": "12"}])
        ws.ingest_events([*events, {"user": "zq-boss", "item": "zq-plan", "timestamp": 1_700_000_000}])
        ws.ingest_users([{"user": "zq-boss", "interests": "zqtopic"}, {"user": "ann", "interests": "cardboard"}])
        members = {"directors": ["zq-boss"], "team": ["ann", "zq-boss", "board-fan-0"]}
        ws.ingest_groups([{"group": group, "user": user} for group in members for user in members[group]])
        ws.train()
    return folder / "workspace"


@pytest.fixture
def library(library_template, tmp_path):
    with kgrec.open(shutil.copytree(library_template, tmp_path / "library")) as ws:
        yield ws


@pytest.fixture
def server(serve, library):
    with serve(library.folder) as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(serve, library_template, tmp_path_factory):
    """For tests that change nothing."""
    with serve(shutil.copytree(library_template, tmp_path_factory.mktemp("shared") / "library")) as running:
        yield running
