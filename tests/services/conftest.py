"""Real servers, started for this run in a folder of their own. One that does not start is a failure.

KGREC_TEST_SERVERS names the data folder of running servers to use instead. The tests restart them.
"""

import os
import shutil
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest

from kgrec.settings import Settings
from services.cluster import Cluster
from services.install import HOME, install
from tests.stores.conftest import reopen, stores  # noqa: F401


@pytest.fixture(scope="session")
def cluster():
    if given := os.environ.get("KGREC_TEST_SERVERS"):
        yield Cluster(Path(given))
        return
    install()
    folder = Path(tempfile.mkdtemp(prefix="test-", dir=HOME))
    folder.chmod(0o755)
    servers = Cluster(folder)
    try:
        servers.start()
        yield servers
    finally:
        servers.stop()
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def new_urls(cluster):
    """Makes the settings of a new, empty workspace on the servers."""

    def make(search="opensearch"):
        name = f"test-{uuid4().hex[:12]}"
        servers = {"records": "mongodb", "graph": "neo4j", "annotations": search}
        return {store: cluster[server].url(name) for store, server in servers.items()} | {"retry_seconds": 240}

    return make


@pytest.fixture
def settings(new_urls):
    return Settings(**new_urls())
