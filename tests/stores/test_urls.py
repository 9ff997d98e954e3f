"""Servers' URLs, and what users are told when one is wrong or its server is down. No server is needed."""

import socket
import subprocess
import sys
import traceback

import pytest

import kgrec
from kgrec.stores.servers.address import Address
from tests.stores.workspaces import ITEMS, configured

SECRET = "hunter" + "2"  # in two parts, or a traceback would quote it from this file
SERVERS = [
    ("records", "mongodb", "MongoDB"),
    ("graph", "neo4j", "Neo4j"),
    ("annotations", "elasticsearch", "Elasticsearch"),
    ("annotations", "opensearch", "OpenSearch"),
]


@pytest.fixture
def down():
    """A port that this test holds, and that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.mark.parametrize(("written", "meant"), [("a%40b", "a@b"), ("a@b/c:d?e#f", "a@b/c:d?e#f")])
def test_a_password_may_hold_anything(written, meant):
    address = Address.parse(f"mongodb://ann:{written}@a:1,[::1]:2/library?authSource=admin", "records")
    assert (address.user, address.password, address.options) == ("ann", meant, {"authSource": "admin"})
    assert str(address) == "mongodb://a:1,[::1]:2/library"


@pytest.mark.parametrize("url", ["neo4j://u:{}@host", "neo4j://u:{}/x", "neo4j://u:{}@host/Big", "{}@host", "neo4j:{}"])
def test_a_bad_url_is_refused_without_being_quoted(tmp_path, url):
    problem = kgrec.open(tmp_path, graph=url.format(SECRET)).check()["graph"]
    assert "URL" in problem
    assert SECRET not in problem


@pytest.mark.parametrize(("store", "scheme", "name"), SERVERS)
def test_a_server_that_is_down_is_named(tmp_path, down, store, scheme, name, caplog):
    quick = "?serverSelectionTimeoutMS=50" * (scheme == "mongodb")
    url = f"{scheme}://ann:{SECRET}@{down}/library{quick}"
    with kgrec.open(tmp_path, retry_seconds=0.2, **{store: url}) as ws, pytest.raises(kgrec.WorkspaceError) as raised:
        ws.status()
    assert f"{name} at {scheme}://{down}/library is not available" in str(raised.value)
    assert f"waiting up to 0.2 s for {name}" in caplog.text
    assert SECRET not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_status_names_each_bad_store_and_fails(tmp_path, down):
    configured(tmp_path, graph=f"bolt://u:{SECRET}@{down}/x", annotations=f"opensearch://u:{SECRET}@{down}/x")
    done = subprocess.run([sys.executable, "-m", "kgrec", "-w", tmp_path, "status"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "graph: Neo4j at" in done.stdout
    assert "annotations: OpenSearch at" in done.stdout
    assert done.stderr == "error: something is wrong with these stores: graph, annotations\n"
    assert SECRET not in done.stdout


def test_a_url_that_was_changed_without_a_copy_is_noticed(tmp_path):
    configured(tmp_path).ingest_items(ITEMS)
    assert kgrec.open(tmp_path).check() == {}
    assert "kgrec copy" in kgrec.open(tmp_path, graph="sqlite:new.db").check()["graph"]


def test_a_missing_driver_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    monkeypatch.delitem(sys.modules, "kgrec.stores.servers.opensearch", raising=False)
    assert "pip install opensearch-py" in kgrec.open(tmp_path, annotations="opensearch://host/x").check()["annotations"]


def test_embedded_stores_import_no_driver(tmp_path):
    code = f"import sys, kgrec; kgrec.open({str(tmp_path)!r}).status(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pymongo", "neo4j", "elasticsearch", "opensearchpy"}.intersection(loaded)
