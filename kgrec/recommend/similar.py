"""Items like a given one."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.catalogue import Catalogue
from kgrec.data.queries import Queries
from kgrec.errors import NotFoundError
from kgrec.recommend import filters
from kgrec.recommend.lists import Request, trained_model
from kgrec.recommend.live import View
from kgrec.recommend.results import Hit
from kgrec.stores.protocols import Event

# Those of these that are trained are averaged, each as a share of its best score.
LIKENESS = ("interest-graph", "annotation", "bert", "graph-neighbours", "item-graph")
LSTM = "lstm-text"  # no model of the snapshot: the cosine of the topic classifier's embeddings


def similar(
    view: View, item: str, request: Request, user: str | None, lstm_vectors: Callable[[], dict[str, bytes]]
) -> list[Hit]:
    catalogue = view.data.catalogue
    number, visible = catalogue.items.number(item), filters.visible_to(view, user)
    if number < 0 or (user is not None and visible is not None and not visible[number]):
        raise NotFoundError(f"there is no item '{item}'")
    allowed = filters.both(visible, request.filter.mask(catalogue))
    histories = view.histories([""], [Event("", item, "", None, None)])
    query = Queries(view.data, np.array([-1]), histories, [[]], histories.seen, allowed)
    names = [request.model] if request.model else [name for name in LIKENESS if name in view.snapshot.models]
    if request.model == LSTM:
        lists = [_nearest(catalogue, lstm_vectors(), item, allowed, request.k)]
    else:
        lists = [trained_model(view, name).score(query).top(max(100, request.k)).scaled() for name in names]
    ranked = Rows.summed(lists, request.k).row(0)
    return [
        Hit(catalogue.items[other], rank, score / len(lists), catalogue.title(other))
        for rank, (other, score) in enumerate(ranked.items(), 1)
    ]


def _nearest(catalogue: Catalogue, vectors: dict[str, bytes], item: str, allowed: ndarray | None, k: int) -> Rows:
    cosines = np.zeros(len(catalogue), np.float32)
    if item in vectors:
        matrix = np.frombuffer(b"".join(vectors.values()), np.float32).reshape(len(vectors), -1)
        rows = catalogue.items.lookup(vectors)
        cosines[rows[rows >= 0]] = (matrix @ np.frombuffer(vectors[item], np.float32))[rows >= 0]
    cosines[catalogue.items.number(item)] = 0
    near = np.flatnonzero((cosines > 0) & (True if allowed is None else allowed))
    return Rows.of([len(near)], near, cosines[near], len(catalogue)).top(k)
