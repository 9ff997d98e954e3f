"""Re-ranking that trades score for variety (maximal marginal relevance)."""

import numpy as np

from kgrec.arrays.rows import Rows

POOL = 5  # times k


def diversified(ranked: Rows, text: Rows, k: int, diversity: float) -> Rows:
    """Each row's k items, picked in turn by their score less their likeness to those already picked."""
    lists = []
    for row in range(len(ranked)):
        items, scores = ranked.columns[ranked.span(row)], ranked.values[ranked.span(row)]
        likeness = text.take(items).dots_at(text, Rows.repeated(len(items), items, ranked.width))
        likeness = likeness.reshape(len(items), len(items))
        gain, overlap = (1 - diversity + 1e-6) * scores / scores.max(initial=1e-30), np.zeros(len(items))
        picked = {}
        for _ in range(min(k, len(items))):
            best = np.argmax(gain - diversity * overlap)
            picked[items[best]] = scores[best]
            gain[best], overlap = -np.inf, np.maximum(overlap, likeness[best])
        lists.append(picked)
    return Rows.from_dicts(lists, ranked.width)
