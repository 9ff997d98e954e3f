"""Copying a workspace to the servers, and back."""

import pytest

from tests.stores.test_copy import *  # noqa: F403


@pytest.fixture
def urls(new_urls):
    return new_urls()
