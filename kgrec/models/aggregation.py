"""From members' scores to a group's."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Groups
from kgrec.errors import InputError
from kgrec.models.scores import Scores

Strategy = Literal["consensus", "average", "least-misery"]

STRATEGIES = get_args(Strategy)
PROPOSALS = 50  # the least that each member puts forward


@dataclass(frozen=True)
class Aggregation:
    strategy: Strategy
    weight: float  # w1 of the consensus function; w2 is 1 - w1

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"there is no strategy '{self.strategy}'; use: {', '.join(STRATEGIES)}")

    def combine(self, scores: ndarray) -> ndarray:
        """Members x items, in [0, 1], to items. An item with no evidence gets 0: it must not win on agreement."""
        mean = scores.mean(axis=0)
        if self.strategy == "average":
            return mean
        if self.strategy == "least-misery":
            return scores.min(axis=0) + 1e-4 * mean  # many items have a minimum of 0; the mean orders those
        return (self.weight * mean + (1 - self.weight) * (1 - scores.var(axis=0))) * (mean > 0)

    def rank(self, groups: Groups, members: Scores, own: Scores | None, n: int) -> Rows:
        """Each group's n best. A group with a history of its own counts as one more member."""
        depth = max(n, PROPOSALS)
        proposals = members.top(depth)
        proposed = [groups.membership.times(proposals)]
        if own is not None:
            proposed.append(own.top(depth))
        cells = Rows.summed(proposed)
        by_member = _scaled(members, proposals, cells.take(groups.membership.rows))
        by_group = None if own is None else _scaled(own, proposed[1], cells)

        combined = np.zeros(len(cells.columns), np.float32)
        has_opinion = proposals.lengths > 0  # a member of whom nothing is known does not disagree
        has_history = groups.own.liked.lengths > 0
        for group in np.flatnonzero(cells.lengths).tolist():
            span, voters = cells.span(group), groups.membership.span(group)
            votes = by_member.values[by_member.starts[voters.start] : by_member.starts[voters.stop]]
            votes = votes.reshape(-1, span.stop - span.start)[has_opinion[voters]]
            if by_group is not None and has_history[group]:
                votes = np.vstack([votes, by_group.values[span]])
            if len(votes):
                combined[span] = self.combine(votes)
        return cells.with_values(combined).top(n, groups.own.barred)


def _scaled(scores: Scores, proposals: Rows, cells: Rows) -> Rows:
    """The scores at these cells, as shares of each voter's best proposal; 0 for what the voter disliked."""
    best = cells.spread(proposals.reduce(np.maximum))
    shares = np.divide(scores.at(cells), best, out=np.zeros_like(best), where=best > 0).clip(0, 1)
    return cells.with_values(shares * ~scores.queries.histories.dislikes(cells))
