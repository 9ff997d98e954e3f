"""The record store's contract, on MongoDB."""

from tests.stores.test_records import *  # noqa: F403
