"""Making one user's bundle for the edge client."""

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.data.histories import RATED
from kgrec.data.queries import Queries
from kgrec.edge.bundle import MAX_BYTES, MAX_UNPACKED, Bundle, Packed, Table
from kgrec.errors import InputError, WorkspaceError
from kgrec.jobs.bundle.imitation import Teacher
from kgrec.jobs.bundle.shelf import LONGEST_NAME, classifier, shelf
from kgrec.jobs.bundle.tables import tables
from kgrec.jobs.context import Context
from kgrec.recommend import filters
from kgrec.recommend.lists import Recommender, Request
from kgrec.recommend.live import View
from kgrec.stores.protocols import Event

CANDIDATES = 4000
EXPLAINED = 50  # of them, which come with the server's reasons
TIES, TIES_BESIDE_LSTM = 150, 85  # from an item to candidates
MAX_KEYWORDS = 100
MAX_EXPLANATION = 3000  # bytes


def make_bundle(context: Context, view: View, user: str) -> bytes:
    if user in view.memberships.members:
        raise InputError(f"'{user}' is a group, and a bundle is for one user")
    query = _query(view, user)
    events = _deciding_events(view, user, query.liked.columns)
    first = next(Recommender(view, Request(EXPLAINED), context.settings.consensus_weight).for_ids([user]))
    first = [result for result in first if not result.fallback]
    catalogue, feedback = view.data.catalogue, view.data.feedback
    actions = {
        name: float(weight) for name, weight in zip(feedback.actions, feedback.weights, strict=True) if name != RATED
    }
    teacher = Teacher(view, query, events, catalogue.items.lookup(result.item for result in first), CANDIDATES)
    lstm = classifier(view, query.allowed)

    def bundle(share: float) -> Bundle:
        """With this share of the usual candidates. The oldest likings go too, but more slowly."""
        ranking = teacher.ranking(int(share * CANDIDATES))
        liked = query.liked.columns[::-1][: int(1000 * share**0.5)]
        items = np.concatenate([ranking.items, liked])
        stock = shelf(catalogue, items, lstm.entities)
        ties = tables(view, query, items, len(ranking.items), TIES_BESIDE_LSTM if lstm.packed else TIES)
        prior, weights = teacher.imitated(ranking, len(items), [rows for _, rows in ties])
        stocked = set(stock.items)
        return Bundle(
            user=user,
            model=view.snapshot.default,
            timed=view.data.has_times,
            actions=actions | context.settings.action_weights,
            rating_scale=(float(scale[0]), float(scale[1])) if (scale := feedback.rating_scale) else None,
            rating_limits=context.settings.rating_scale,
            keywords=[keyword[:LONGEST_NAME] for keyword in query.keywords[0][:MAX_KEYWORDS]],
            events=[event for event in events if event.item in stocked],
            shelf=stock,
            first=[one for one in first if len(msgspec.msgpack.encode(one)) <= MAX_EXPLANATION],
            chosen=ranking.chosen,
            popular=ranking.popular,
            prior=prior.tolist(),
            tables=[Table(basis.name, Packed.of(rows)) for basis, rows in ties],
            weights=weights.tolist(),
            classifier=lstm.packed,
        )

    share = 1.0
    while share * CANDIDATES >= 1:
        made = bundle(share)
        data = made.to_bytes()
        excess = max(len(data) / MAX_BYTES, len(msgspec.msgpack.encode(made)) / MAX_UNPACKED)
        if excess < 1:
            return data
        share *= 0.85 / excess
    raise WorkspaceError(f"no bundle for '{user}' fits in {MAX_BYTES:,} bytes: shorten the longest ids and IRIs")


def _query(view: View, user: str) -> Queries:
    """What the user may not see is neither a candidate nor a liking."""
    visible = filters.visible_to(view, user)
    return view.queries([user], visible).within(visible)


def _deciding_events(view: View, user: str, liked: ndarray) -> list[Event]:
    """For each liking, the latest event of each kind: the earlier ones change nothing."""
    wanted = {view.data.catalogue.items[item] for item in liked.tolist()}
    events = [event for event in view.records.histories([user]) if event.item in wanted]
    events.sort(key=lambda event: (event.timestamp is not None, event.timestamp or 0, event.item, event.action))
    return list({(event.item, event.action, event.rating is None): event for event in events}.values())
