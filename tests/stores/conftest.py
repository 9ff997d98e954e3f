"""The contract suites run on the embedded back ends here, and tests/services runs them on the servers."""

import pytest

from kgrec.settings import Settings
from kgrec.stores import Stores


@pytest.fixture
def settings():
    return Settings()


@pytest.fixture
def reopen(tmp_path, settings):
    """Opens the same stores again, as another process would."""
    opened = []

    def open_stores():
        opened.append(Stores(tmp_path / "workspace", settings))
        return opened[-1]

    yield open_stores
    for stores in opened:
        stores.close()


@pytest.fixture
def stores(reopen):
    return reopen()
