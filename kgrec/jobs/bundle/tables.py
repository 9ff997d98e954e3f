"""For each item of a bundle, the candidates that the server's models tie to it."""

from dataclasses import replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.histories import Histories
from kgrec.data.queries import Queries
from kgrec.jobs.bundle.shelf import renumbered
from kgrec.models.base import Basis, Model
from kgrec.models.content import GraphWalk, TextNeighbours
from kgrec.recommend.live import View

SHARES = {Basis.SEQUENCE: 4, Basis.USAGE: 2, Basis.GRAPH: 1}
FEWEST_WITNESSES = 2  # other people who liked both items. With one, a row would be a piece of that person's history.
MOST_ASKED = 60  # of an item's people, which bounds the time


def tables(view: View, query: Queries, items: ndarray, candidates: int, cells: int) -> list[tuple[Basis, Rows]]:
    """Items x candidates, both numbered as in `items`, with at most `cells` an item in all. The usual value is 1."""
    sources = _sources(view)
    each = Rows.one_each(items, len(view.data.catalogue))
    histories = Histories(each, np.full(len(items), -np.inf), np.zeros(len(items), np.int16), each)
    offered = np.zeros(each.width, bool)
    offered[items[:candidates]] = True
    singles = Queries(view.data, np.full(len(items), -1), histories, [[]] * len(items), each, offered)

    total = sum(SHARES[source.basis] for source in sources)
    lengths = [cells * SHARES[source.basis] // total for source in sources]
    found = [source.score(singles).top(n * 3 // 2) for source, n in zip(sources, lengths, strict=True)]
    of_people = [at for at, source in enumerate(sources) if source.basis is not Basis.GRAPH]
    if of_people:
        pairs = Rows.union([found[at] for at in of_people])
        witnesses = pairs.with_values(_witnesses(query, items, pairs))
        for at in of_people:
            found[at] = found[at].where(witnesses.at(found[at]) >= FEWEST_WITNESSES)
    cut = [renumbered(rows.where(rows.ranks < n), items[:candidates]) for rows, n in zip(found, lengths, strict=True)]
    return [
        (source.basis, rows.with_values(rows.values / np.median(rows.values)))
        for source, rows in zip(sources, cut, strict=True)
        if len(rows.values)
    ]


def _sources(view: View) -> list[Model]:
    models = view.snapshot.models
    names = dict.fromkeys([*["next-item"] * view.data.has_times, "item-graph", view.snapshot.default])
    trained = [models[name] for name in names if name in models]
    of_usage = [model for model in trained if getattr(model, "basis", None) in (Basis.SEQUENCE, Basis.USAGE)]
    return [*of_usage, TextNeighbours(), GraphWalk()]


def _witnesses(query: Queries, items: ndarray, pairs: Rows) -> ndarray:
    """For each cell, at least how many people liked both items, not counting this user or anyone forgotten."""
    data = query.data
    is_other = np.arange(len(data.liked)) != query.users[0]
    counts = is_other if data.present is None else is_other & data.present
    is_stocked = np.zeros(len(data.catalogue), bool)
    is_stocked[items] = True
    liked = data.liked.where(data.liked.spread(counts) & is_stocked[data.liked.columns])
    liked = replace(liked, values=np.ones(len(liked.columns), np.float32))
    people = liked.transposed().take(items)
    return people.where(people.ranks < MOST_ASKED).times_at(liked, pairs)
