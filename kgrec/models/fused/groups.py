"""Ranking for groups where groups have made choices of their own, which often say more than their members' do."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.queries import Groups
from kgrec.models.base import Basis, Cause, Model
from kgrec.models.fused.ranker import Evidence, Ranker, as_scores
from kgrec.models.item_graph import ItemGraph, walks
from kgrec.models.item_to_item import damped
from kgrec.models.popular import Popular
from kgrec.models.scores import Product, Scores, listed

PROPOSALS = 60
PEERS = 200  # overlapping groups

# Each signal's basis and its weight in the blend. The first is the consensus over the members' own scores.
SIGNALS = {
    "members": (Basis.MEMBERS, 4.0),
    "own history": (Basis.USAGE, 1.5),
    "own history, two steps": (Basis.GROUPS, 0.0),
    "overlapping groups": (Basis.GROUPS, 1.5),
    "closely overlapping groups": (Basis.GROUPS, 0.0),
    "count of overlapping groups": (Basis.GROUPS, 0.0),
    "overlapping groups with like choices": (Basis.GROUPS, 0.0),
    "overlapping groups, two steps": (Basis.GROUPS, 0.0),
    "members' share": (Basis.GROUPS, 0.0),
    "popular with groups": (Basis.POPULARITY, 0.1),
}


@dataclass
class GroupSources:
    chosen: Rows  # users x items: the groups' rows only
    groups_of: Rows  # users x groups
    together: Model  # `item-graph` on the groups' choices
    popular: Popular
    member_shares: Rows  # users x items: the choices of the groups that a user is in, as shares of the item's

    @classmethod
    def fit(cls, data: Dataset) -> GroupSources:
        chosen, groups_of = data.histories.liked.where(~data.personal), data.members.transposed()
        counts = chosen.column_counts()
        together = ItemGraph(walks(chosen, damped(counts, 0.1)[chosen.columns]))
        shares = groups_of.times(chosen.with_values(chosen.values * damped(counts, 1)[chosen.columns]), 200)
        return cls(chosen, groups_of, together, Popular.counting(chosen.columns, chosen.values), shares)

    def scores(self, groups: Groups, consensus: Rows) -> list[Scores]:
        """In the order of SIGNALS."""
        own, data, users = groups.own, groups.own.data, groups.members.users
        members = replace(groups.membership, columns=users.astype(np.int32)).where(users >= 0)
        shared = members.times(self.groups_of, PEERS, own.themselves, data.present)
        sizes = shared.spread(groups.membership.lengths) * data.members.lengths[shared.columns]
        cosines = shared.with_values(shared.values / np.sqrt(sizes))
        like_choices = cosines.with_values(cosines.values * own.liked.dots_at(self.chosen, cosines))
        peers = [cosines, cosines.with_values(cosines.values**3), shared.with_values(shared.values > 0), like_choices]
        steps = [own.liked.times(self.neighbours, 20), cosines.times(self.chosen, 20)]
        return [
            listed(own, consensus),
            self.together.score(own),
            Product(own, steps[0].shares(), self.neighbours),
            *(Product(own, weights, self.chosen) for weights in peers),
            Product(own, steps[1].shares(), self.neighbours),
            Product(own, members, self.member_shares),
            self.popular.score(own),
        ]

    @property
    def neighbours(self) -> Rows:
        assert isinstance(self.together, ItemGraph)
        return self.together.neighbours

    def evidence(self, groups: Groups, consensus: Rows, depth: int) -> Evidence:
        scores = self.scores(groups, consensus)
        cells = Rows.union([source.top(depth) for source in scores])
        values = [source.at(cells) for source in scores]
        sizes = np.log1p(np.column_stack([groups.membership.lengths, groups.own.liked.lengths]))
        return Evidence.of(cells, values, cells.spread(sizes).astype(np.float32))


@dataclass
class GroupRanker:
    sources: GroupSources
    signals: ndarray
    ranker: Ranker

    def rank(self, groups: Groups, consensus: Callable[[int], Rows], n: int) -> Rows:
        evidence = self._evidence(groups, consensus, n)
        return as_scores(evidence.cells, self.ranker.logits(evidence)).top(n)

    def causes(self, group: Groups, consensus: Callable[[int], Rows], items: ndarray) -> list[Cause | None]:
        """None where it is the members' consensus that counted most."""
        evidence = self._evidence(group, consensus, len(items))
        places = evidence.cells.columns.searchsorted(items).clip(max=len(evidence.scores) - 1)
        strongest = self.ranker.effects(self.ranker.features(evidence), places).argmax(axis=1)
        bases = [list(SIGNALS.values())[signal][0] for signal in self.signals[strongest]]
        traced = self.sources.together.causes(group.own, self.sources.together.score(group.own), 0, items)
        return [
            None if basis is Basis.MEMBERS else own[0] if basis is Basis.USAGE else Cause(basis)
            for basis, own in zip(bases, traced, strict=True)
        ]

    def _evidence(self, groups: Groups, consensus: Callable[[int], Rows], n: int) -> Evidence:
        depth = max(n, PROPOSALS)
        return self.sources.evidence(groups, consensus(depth), depth).of_signals(self.signals)
