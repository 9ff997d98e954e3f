"""From what each signal added to a score back to the kind of cause, and the liking or keyword, behind it."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.data.queries import Queries
from kgrec.models.base import TRACEABLE, Basis, Cause
from kgrec.models.fused.panel import Panel
from kgrec.models.fused.signals import LAST, VIEW_WEIGHTS, WHOLE
from kgrec.models.interest_graph import InterestGraph

SECOND_CAUSE = 0.7  # the least effect, as a share of the main cause's, that is also given as a reason

_UNWEIGHTED = np.empty(0, np.float32)


class Tracer:
    """For some items of one query. Each source is asked once."""

    def __init__(self, panel: Panel, query: Queries, items: ndarray) -> None:
        self._panel, self._query, self._items = panel, query, items
        self._brought: dict[str, ndarray] = {}

    def causes(self, effects: ndarray) -> list[list[Cause]]:
        """From items x signals, where the last signal is the stated interests."""
        (bases, kinds), strongest = self._panel.bases, np.empty((len(effects), 2), np.int64)
        _strongest(effects, kinds, strongest)
        untraced, causes = [-1] * len(effects), []
        parts: dict[int, list[int]] = {}
        for item, signals in enumerate(strongest.tolist()):
            own = []
            for signal in signals:
                if signal >= 0:
                    if signal not in parts:
                        parts[signal] = self._trace(signal) if bases[signal] in TRACEABLE else untraced
                    own.append(Cause(bases[signal], parts[signal][item]))
            causes.append(own or [Cause(Basis.PATTERN)])
        return causes

    def _trace(self, signal: int) -> list[int]:
        query, likings = self._query, len(self._query.liked.columns)
        if signal == len(self._panel.signals):
            return (likings + InterestGraph().brought(query, self._items)[likings:].argmax(axis=0)).tolist()
        source, view = self._panel.signals[signal].source, self._panel.signals[signal].view
        if view == LAST and likings:
            return [likings - 1] * len(self._items)
        if source not in self._brought:
            self._brought[source] = self._panel.sources[source].brought(query, self._items)
        weights = VIEW_WEIGHTS[view] if view != WHOLE and likings else _UNWEIGHTED
        parts = np.empty(len(self._items), np.int64)
        _leading(self._brought[source], likings, weights, parts)
        return parts.tolist()


@kernel
def _leading(brought: ndarray, likings: int, weights: ndarray, parts: ndarray) -> None:
    """For each item, the part that brought most. With weights, it is one of the likings that they reach."""
    first, end = (max(likings - len(weights), 0), likings) if len(weights) else (0, brought.shape[0])
    for item in range(len(parts)):
        parts[item], most = first, -np.inf
        for part in range(first, end):
            share = brought[part, item] * (weights[end - 1 - part] if len(weights) else 1.0)
            if share > most:
                parts[item], most = part, share


@kernel
def _strongest(effects: ndarray, kinds: ndarray, found: ndarray) -> None:
    """For each item, the strongest signal of the kind that added most, and that of a close second; or -1."""
    count = len(kinds)
    for item in range(effects.shape[0]):
        totals, leaders = np.zeros(count), np.arange(count)  # a kind's number is that of its first signal
        for signal, kind in enumerate(kinds):
            totals[kind] += max(effects[item, signal], 0)
            if effects[item, signal] > effects[item, leaders[kind]]:
                leaders[kind] = signal
        least = SECOND_CAUSE * totals.max()
        for place in range(2):
            first, found[item, place] = totals.argmax(), -1
            if totals[first] > least:
                found[item, place], totals[first] = leaders[first], 0
