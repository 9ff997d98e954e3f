"""`annotation`, the paper's L2: items ranked by their annotations with the instances that the user follows."""

from dataclasses import dataclass

from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model
from kgrec.models.scores import Matches, Scores


@dataclass
class Annotation(Model):
    basis, cost = Basis.GRAPH, 85

    def score(self, queries: Queries) -> Scores:
        return Matches(queries, queries.follows, queries.data.catalogue.about)
