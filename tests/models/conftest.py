import pytest

from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.models.base import Training


@pytest.fixture
def training(ws):
    """Gives a `Training` on what the workspace holds by then."""
    return lambda: Training(load_dataset(Context(ws.stores, ws.settings), False).data, ws.settings)
