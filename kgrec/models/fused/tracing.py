"""From a signal's score back to the liking or keyword behind it."""

from numpy import ndarray

from kgrec.data.queries import Queries
from kgrec.models.fused.panel import Panel
from kgrec.models.fused.signals import VIEW_WEIGHTS, WHOLE
from kgrec.models.interest_graph import InterestGraph
from kgrec.models.scores import for_each


class Tracer:
    """For some items of one query. Each source is asked once."""

    def __init__(self, panel: Panel, query: Queries, items: ndarray) -> None:
        self._panel, self._query, self._cells = panel, query, for_each(len(query.parts), items, 0)
        self._brought: dict[str, ndarray] = {}
        self._parts: dict[int, list[int]] = {}

    def part(self, signal: int, item: int) -> int:
        if signal not in self._parts:
            self._parts[signal] = self._trace(signal)
        return self._parts[signal][item]

    def _trace(self, signal: int) -> list[int]:
        query, likings = self._query, len(self._query.liked.columns)
        if signal == len(self._panel.signals):
            return (likings + InterestGraph().brought(query, self._cells)[likings:].argmax(axis=0)).tolist()
        source, view = self._panel.signals[signal].source, self._panel.signals[signal].view
        if source not in self._brought:
            self._brought[source] = self._panel.sources[source].brought(query, self._cells)
        if view == WHOLE or not likings:
            return self._brought[source].argmax(axis=0).tolist()
        weights = VIEW_WEIGHTS[view][:likings][::-1]
        first = likings - len(weights)
        return (first + (self._brought[source][first:likings].T * weights).argmax(axis=1)).tolist()
