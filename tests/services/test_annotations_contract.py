"""The annotation store's contract, on OpenSearch and on Elasticsearch."""

import pytest

from kgrec.settings import Settings
from tests.stores.test_annotations import *  # noqa: F403


@pytest.fixture(params=["opensearch", "elasticsearch"])
def settings(request, new_urls):
    return Settings(**new_urls(request.param))
