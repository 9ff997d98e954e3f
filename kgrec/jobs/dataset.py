"""Reading the stores into the dataset that models are trained on."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Feedback, Histories, Log
from kgrec.data.profiles import Profiles
from kgrec.jobs import sources
from kgrec.jobs.annotate import refresh
from kgrec.jobs.context import Context
from kgrec.jobs.embed import embed
from kgrec.jobs.items import adopt_items
from kgrec.jobs.profiles import entity_profiles, item_profiles
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import TermWeights


@dataclass
class Loaded:
    data: Dataset
    log: Log
    covers: int  # the last entry of the change log that is in it


def load_dataset(context: Context, with_embeddings: bool) -> Loaded:
    """Users and items are numbered in the order of their ids, so the order of the ingests makes no difference."""
    stores = context.stores
    with context.knowledge_lock():
        stores.records.put(Kind.STATE, {sources.TRAINING: True})
        covers = stores.records.last_change()  # first: a change that comes in later is replayed, never missed
        with context.progress("Reading events", None):
            events = stores.records.events()
        adopt_items(context, set(events["item"].unique()) - stores.records.get(Kind.ITEM).keys())
        catalogue = _catalogue(context, with_embeddings)
    people, groups = stores.records.get(Kind.USER), stores.records.get(Kind.GROUP)
    ids = sorted({*events["user"].unique(), *people, *groups}.union(*groups.values()))
    users = IdMap.of(ids)
    log, feedback = _log(context, events, ids, list(catalogue.items))
    sizes = np.zeros(len(ids), int)
    sizes[users.lookup(groups)] = list(map(len, groups.values()))
    members = users.lookup(member for group in sorted(groups) for member in groups[group])
    keywords = Strings.of("\n".join(people[id]["interests"]) if id in people else "" for id in ids)
    histories = Histories.of(log, feedback, len(users), len(catalogue))
    data = Dataset(
        catalogue,
        feedback,
        users,
        histories,
        keywords,
        Rows.of(sizes, members, np.ones(len(members)), len(ids)),
    )
    return Loaded(data, log, covers)


def _catalogue(context: Context, with_embeddings: bool) -> Catalogue:
    knowledge = refresh(context)
    records = context.stores.records.get(Kind.ITEM)
    documents = context.stores.annotations.documents(records)
    vectors = embed(context, documents) if with_embeddings else {}
    with context.progress("Building the catalogue", None):
        items, described = item_profiles(context, knowledge, records, documents)
        for item in items:
            item.embedding = vectors.get(item.id, b"")
        entities = entity_profiles(knowledge, items, [item.id for item in items if item.audience])
        return Catalogue.empty(TermWeights.fit(described)).updated(Profiles(items, entities))


def _log(context: Context, events: pl.DataFrame, users: list[str], items: list[str]) -> tuple[Log, Feedback]:
    def numbered(column: str, names: list[str]) -> np.ndarray:
        return events[column].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)

    settings = context.settings
    feedback = Feedback.of(settings.action_weights, settings.rating_scale)
    actions = events["action"].unique().to_list()
    action_numbers = feedback.numbers(actions)[numbered("action", actions)]
    ratings, times = events["rating"].to_numpy(), events["timestamp"].to_numpy()
    log = Log.of(numbered("user", users), numbered("item", items), action_numbers, ratings, times)
    return log, feedback.covering(log.ratings)
