"""`interest-graph`, the paper's L1: widen the user's instances through the graph, then rank by content."""

from dataclasses import dataclass

from kgrec.arrays.rows import Rows
from kgrec.data.queries import FOLLOWED_ENTITIES, INTEREST_TERMS, Queries
from kgrec.models.base import Basis, Model
from kgrec.models.scores import Matches, Scores

TOPIC_WEIGHT = 0.15  # of the widened topics' terms, beside the user's own


@dataclass
class InterestGraph(Model):
    basis, cost = Basis.GRAPH, 170

    def score(self, queries: Queries) -> Scores:
        catalogue = queries.data.catalogue
        topics = queries.follows.times(catalogue.widening, 2 * FOLLOWED_ENTITIES)
        terms = topics.with_values(TOPIC_WEIGHT * topics.values).times(catalogue.entity_text.rows, INTEREST_TERMS)
        return Matches(queries, Rows.summed([queries.interests, terms], INTEREST_TERMS), catalogue.text)
