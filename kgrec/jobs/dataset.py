"""Reading the stores into the dataset that models are trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue
from kgrec.data.dataset import Dataset, attribute_lines
from kgrec.data.histories import Feedback, Histories, Log
from kgrec.data.profiles import Profiles
from kgrec.jobs import sources
from kgrec.jobs.annotate import refresh
from kgrec.jobs.context import Context
from kgrec.jobs.embed import embed
from kgrec.jobs.items import adopt_items
from kgrec.jobs.knowledge import Knowledge
from kgrec.jobs.profiles import entity_profiles, item_profiles
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import TermWeights


@dataclass
class Loaded:
    data: Dataset
    log: Log
    covers: int  # the last entry of the change log that is in it


def load_dataset(context: Context, with_embeddings: bool) -> Loaded:
    stores = context.stores
    with context.knowledge_lock():
        stores.records.put(Kind.STATE, {sources.TRAINING: True})
        covers = stores.records.last_change()  # first: a change that comes in later is replayed, never missed
        events = adopted_events(context)
        weights, profiles = describe(context, refresh(context), stores.records.get(Kind.ITEM), with_embeddings)
    return Loaded(*build_dataset(context, weights, profiles, events), covers)


def adopted_events(context: Context) -> pl.DataFrame:
    """Every event, once all that they mention is an item. The caller holds the knowledge lock."""
    records = context.stores.records
    with context.progress("Reading events", None):
        events = records.events()
    adopt_items(context, set(events["item"].unique()) - records.get(Kind.ITEM).keys())
    return events


def build_dataset(
    context: Context, weights: TermWeights, profiles: Profiles, events: pl.DataFrame
) -> tuple[Dataset, Log]:
    """Users and items are numbered in the order of their ids, so the order of the ingests makes no difference."""
    with context.progress("Building the catalogue", None):
        catalogue = Catalogue.empty(weights).updated(profiles)
    people, groups = context.stores.records.get(Kind.USER), context.stores.records.get(Kind.GROUP)
    ids = sorted({*events["user"].unique(), *people, *groups}.union(*groups.values()))
    users = IdMap.of(ids)
    log, feedback = numbered_log(context, events, ids, list(catalogue.items))
    sizes = np.zeros(len(ids), int)
    sizes[users.lookup(groups)] = list(map(len, groups.values()))
    members = users.lookup(member for group in sorted(groups) for member in groups[group])
    keywords = Strings.of("\n".join(people[id]["interests"]) if id in people else "" for id in ids)
    attributes = Strings.of("\n".join(attribute_lines(people[id]["attributes"])) if id in people else "" for id in ids)
    histories = Histories.of(log, feedback, len(users), len(catalogue))
    data = Dataset(
        catalogue,
        feedback,
        users,
        histories,
        keywords,
        Rows.of(sizes, members, np.ones(len(members)), len(ids)),
        attributes=attributes,
        log=log,
    )
    return data, log


def describe(
    context: Context, knowledge: Knowledge, records: Mapping[str, Any], with_embeddings: bool
) -> tuple[TermWeights, Profiles]:
    """What a catalogue of these items is built from. The caller holds the knowledge lock."""
    documents = context.stores.annotations.documents(records)
    vectors = embed(context, documents) if with_embeddings else {}
    with context.progress("Describing items", None):
        items, described = item_profiles(context, knowledge, records, documents)
        for item in items:
            item.embedding = vectors.get(item.id, b"")
        entities = entity_profiles(knowledge, items)
        return TermWeights.fit(described), Profiles(items, entities)


def numbered_log(context: Context, events: pl.DataFrame, users: list[str], items: list[str]) -> tuple[Log, Feedback]:
    def numbered(column: str, names: list[str]) -> np.ndarray:
        return events[column].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)

    settings = context.settings
    feedback = Feedback.of(settings.action_weights, settings.rating_scale)
    actions = events["action"].unique().to_list()
    action_numbers = feedback.numbers(actions)[numbered("action", actions)]
    ratings, times = events["rating"].to_numpy(), events["timestamp"].to_numpy()
    log = Log.of(numbered("user", users), numbered("item", items), action_numbers, ratings, times)
    return log, feedback.covering(log.ratings)
