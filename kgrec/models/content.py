"""Models that need no usage at all: items like those in the history, by their words or their place in the graph."""

from dataclasses import dataclass

from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model
from kgrec.models.scores import Matches, Product, Scores


@dataclass
class Tfidf(Model):
    """`tfidf`: the cosine with the user's interests."""

    basis, cost = Basis.GRAPH, 45

    def score(self, queries: Queries) -> Scores:
        return Matches(queries, queries.interests, queries.data.catalogue.text)


@dataclass
class TextNeighbours(Model):
    """`text-neighbours`: the squared cosine with each liked item, so that one close match beats many loose ones."""

    basis = Basis.GRAPH

    def score(self, queries: Queries) -> Scores:
        return Product(queries, queries.liked, queries.data.catalogue.alike_in_text)


@dataclass
class GraphNeighbours(Model):
    """`graph-neighbours`: shared tags, entities and links."""

    basis, cost = Basis.GRAPH, 75

    def score(self, queries: Queries) -> Scores:
        places = queries.data.catalogue.neighbours
        return Matches(queries, queries.liked.times(places.rows, 150), places)


@dataclass
class GraphWalk(Model):
    """`graph-walk`: two steps through the knowledge graph, which seldom pass through a hub."""

    basis = Basis.GRAPH

    def score(self, queries: Queries) -> Scores:
        return Product(queries, queries.liked, queries.data.catalogue.walks)


@dataclass
class GraphLinks(Model):
    """`graph-links`: the items that an edge joins to a liked one, as a citation does."""

    basis = Basis.GRAPH

    def score(self, queries: Queries) -> Scores:
        return Product(queries, queries.liked, queries.data.catalogue.links.rows)
