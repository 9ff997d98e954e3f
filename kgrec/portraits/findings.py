"""An analysis as findings: the portraits, and the statistics behind them."""

import numpy as np
from numpy import ndarray
from scipy.special import fdtrc

from kgrec.portraits import wording
from kgrec.portraits.analysis import Analysis
from kgrec.portraits.clusters import Clusters, means
from kgrec.portraits.describing import Describer, portrait_id
from kgrec.portraits.results import Branch, Factor, Findings

LEAVES = 32
STRONG = 0.4  # a loading


def findings(analysis: Analysis) -> Findings:
    factors, clusters, names = analysis.factors, analysis.clusters, analysis.placing.topics.names
    tests = np.column_stack(anova(analysis.scores, clusters.members)).round(4).tolist()
    return Findings(
        int(np.count_nonzero(analysis.members >= 0)),
        len(analysis.readers),
        clusters.proposed,
        round(clusters.silhouette, 4),
        _notes(analysis),
        Describer(analysis).portraits(),
        names,
        factors.eigenvalues.round(4).tolist(),
        [
            Factor(_name(loadings, names), round(float(variance) / len(names), 4), loadings.round(4).tolist(), *test)
            for loadings, variance, test in zip(factors.loadings.T, factors.variances, tests, strict=True)
        ],
        _tree(clusters) if len(clusters.tree) else None,
    )


def anova(scores: ndarray, members: ndarray) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """For each factor: the mean squares between the clusters and within them, F, and p."""
    centres, sizes = means(scores, members), np.bincount(members)
    freedom = max(len(sizes) - 1, 1), len(scores) - len(sizes)
    between = sizes @ (centres - scores.mean(axis=0)) ** 2 / freedom[0]
    within = ((scores - centres[members]) ** 2).sum(axis=0) / freedom[1]
    f = between / np.maximum(within, 1e-6)  # JSON has no infinity
    return between, within, f, fdtrc(*freedom, f)


def _name(loadings: ndarray, names: list[str]) -> str:
    order, least = np.argsort(-loadings, kind="stable"), min(STRONG, loadings.max())
    name = wording.heading(names[label] for label in order if loadings[label] >= least)
    against = wording.distinct((names[label] for label in order[::-1] if loadings[label] <= -STRONG), 2)
    return f"{name}, not {wording.listed(against, 'or')}" if against else name


def _tree(clusters: Clusters) -> Branch:
    count, members = len(clusters.sample), clusters.members[clusters.sample]
    tallies = list(np.eye(len(clusters.centres), dtype=int)[members])
    children = clusters.tree[:, :2].astype(int).tolist()
    for left, right in children:
        tallies.append(tallies[left] + tallies[right])

    def branch(node: int) -> Branch:
        portrait = portrait_id(int(tallies[node].argmax()))
        if node < max(count, 2 * count - LEAVES):
            return Branch(0.0, portrait, [])
        return Branch(round(float(clusters.tree[node - count, 2]), 4), portrait, [*map(branch, children[node - count])])

    return branch(2 * count - 2)


def _notes(analysis: Analysis) -> list[str]:
    placed = int(np.count_nonzero(analysis.members >= 0))
    guessed, left_out = placed - len(analysis.readers), len(analysis.members) - placed
    by_items = not len(analysis.placing.topics.of_entities)
    notes = {
        "The graph has too few topics for these items, so the most liked items stand in for topics.": by_items,
        f"Users with no topics, placed by their attributes or else in the most average portrait: {guessed:,}.": guessed,
        f"Users left out, as too little is known of them: {left_out:,}.": left_out,
        "Items that have an audience are left out.": len(analysis.queries.data.catalogue.audiences.by_row.columns),
    }
    return [note for note, applies in notes.items() if applies]
