import shutil
import zlib

import pytest

import kgrec
from kgrec.edge import Client
from tests.server.conftest import serve  # noqa: F401  (a fixture)

# Only the group "directors" may see it, and all that it alone has is spelt with "zq".
SECRET = {"item": "zq-plan", "title": "The zqmerger of glass", "tags": "glass|zqtopic", "audience": "directors"}


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory, themed, no_pretrained_models):
    folder = tmp_path_factory.mktemp("shop")
    items, events = themed()
    own = [("ann", "glass-0"), ("ann", "zq-plan"), ("ann", "glass-1"), ("zq-boss", "glass-1"), ("zq-boss", "zq-plan")]
    events += [{"user": user, "item": item, "timestamp": 1_700_001_000 + at} for at, (user, item) in enumerate(own)]
    with kgrec.open(folder) as ws:
        ws.ingest_items([*items, SECRET])
        ws.ingest_events(events)
        ws.ingest_groups([{"group": "directors", "user": "zq-boss"}])
        ws.ingest_users([{"user": "bo", "interests": "metal"}])
        ws.train()
    return folder


@pytest.fixture
def shop(shop_template, tmp_path):
    with kgrec.open(shutil.copytree(shop_template, tmp_path / "shop")) as ws:
        yield ws


@pytest.fixture
def device(tmp_path_factory):
    """Makes a client that holds a user's bundle."""

    def make(ws, user):
        client = Client(tmp_path_factory.mktemp("device"), user)
        client.install(ws.edge_bundle(user))
        return client

    return make


def unpacked(bundle):
    return zlib.decompress(bundle.partition(b"\n")[2])


def items_of(results):
    return [result.item for result in results]
