"""From what each signal added to a score back to the kind of cause, and the liking or keyword, behind it."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import TRACEABLE, Basis, Cause
from kgrec.models.fused.panel import Panel
from kgrec.models.fused.signals import LAST, VIEW_WEIGHTS, WHOLE
from kgrec.models.interest_graph import InterestGraph
from kgrec.models.scores import for_each

SECOND_CAUSE = 0.7  # the least effect, as a share of the main cause's, that is also given as a reason


class Tracer:
    """For some items of one query. Each source is asked once."""

    def __init__(self, panel: Panel, query: Queries, items: ndarray) -> None:
        self._panel, self._query, self._items = panel, query, items
        self._brought: dict[str, ndarray] = {}

    def causes(self, effects: ndarray) -> list[list[Cause]]:
        """From items x signals, where the last signal is the stated interests."""
        bases, kinds = self._panel.bases
        strongest = _strongest(effects, kinds).tolist()
        named = {signal for signals in strongest for signal in signals if signal >= 0}
        untraced = [-1] * len(strongest)
        parts = {signal: self._trace(signal) if bases[signal] in TRACEABLE else untraced for signal in named}
        return [
            [Cause(bases[signal], parts[signal][item]) for signal in signals if signal >= 0] or [Cause(Basis.PATTERN)]
            for item, signals in enumerate(strongest)
        ]

    @lazy
    def _cells(self) -> Rows:
        return for_each(len(self._query.parts), self._items, 0)

    def _trace(self, signal: int) -> list[int]:
        query, likings = self._query, len(self._query.liked.columns)
        if signal == len(self._panel.signals):
            return (likings + InterestGraph().brought(query, self._cells)[likings:].argmax(axis=0)).tolist()
        source, view = self._panel.signals[signal].source, self._panel.signals[signal].view
        if view == LAST and likings:
            return [likings - 1] * len(self._items)
        if source not in self._brought:
            self._brought[source] = self._panel.sources[source].brought(query, self._cells)
        if view == WHOLE or not likings:
            return self._brought[source].argmax(axis=0).tolist()
        weights = VIEW_WEIGHTS[view][:likings][::-1]
        first = likings - len(weights)
        return (first + (self._brought[source][first:likings].T * weights).argmax(axis=1)).tolist()


@kernel
def _strongest(effects: ndarray, kinds: ndarray) -> ndarray:
    """For each item, the strongest signal of the kind that added most, and that of a close second; or -1."""
    count = len(kinds)
    found = np.full((effects.shape[0], 2), -1)
    for item in range(effects.shape[0]):
        totals, leaders = np.zeros(count), np.arange(count)  # a kind's number is that of its first signal
        for signal, kind in enumerate(kinds):
            totals[kind] += max(effects[item, signal], 0)
            if effects[item, signal] > effects[item, leaders[kind]]:
                leaders[kind] = signal
        least = SECOND_CAUSE * totals.max()
        for place in range(2):
            first = totals.argmax()
            if totals[first] > least:
                found[item, place], totals[first] = leaders[first], 0
    return found
