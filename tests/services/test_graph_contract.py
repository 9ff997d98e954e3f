"""The graph store's contract, on Neo4j."""

from tests.stores.test_graph import *  # noqa: F403
