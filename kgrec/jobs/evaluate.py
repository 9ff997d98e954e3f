"""Training models on part of the log, and scoring their lists against the rest. Nothing is published."""

from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kgrec.arrays.parallel import single_threaded_blas
from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.histories import LIKED, Histories
from kgrec.data.profiles import Profiles
from kgrec.errors import InputError, WorkspaceError
from kgrec.evaluation.holdout import PAIR, Holdout, Split, check_split, hold_out
from kgrec.evaluation.lists import Lists
from kgrec.evaluation.ratings import rating_errors
from kgrec.evaluation.report import as_html
from kgrec.evaluation.results import Evaluation
from kgrec.evaluation.segments import Relevant, Trial, trials
from kgrec.jobs.annotate import refresh
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import adopted_events, build_dataset, describe, numbered_log
from kgrec.jobs.embed import NO_ENCODER
from kgrec.jobs.knowledge import Knowledge
from kgrec.jobs.train import new_training
from kgrec.models import DEFAULT, FALLBACK, model_class
from kgrec.models.snapshot import Snapshot
from kgrec.recommend.filters import Filter
from kgrec.recommend.inspect import LAST_EVALUATION
from kgrec.recommend.lists import Request
from kgrec.recommend.live import Memberships, View
from kgrec.stores.protocols import Kind
from kgrec.text.tfidf import TermWeights

MAX_K = 1000

Described = tuple[TermWeights, Profiles]


def evaluate(
    context: Context, models: Sequence[str], split: Split, k: int, name: str, report: Path | None
) -> Evaluation:
    """The report, if one is asked for, is headed with `name`."""
    records = context.stores.records
    requested = tuple(dict.fromkeys(models)) or (DEFAULT,)
    with_embeddings = any(kind.uses_embeddings for kind in list(map(model_class, requested)))
    _check(context, split, k, report)
    with context.knowledge_lock():
        events = adopted_events(context)
        holdout = hold_out(events, split, context.settings.seed)
        relevant, used = _relevant(context, events, holdout), set(holdout.train["item"].unique())
        variants = _variants(context, used, with_embeddings, set(requested) != {FALLBACK})

    items, notes = {item.id for item in variants[True][1].items}, holdout.notes
    segments = trials(relevant, set(holdout.train["user"].unique()), records.get(Kind.GROUP).keys(), items, used)
    names = list(dict.fromkeys([*requested, FALLBACK]))
    for graph, described in variants.items():
        data, _ = build_dataset(context, *described, holdout.train)
        view = _trained(context, data, requested, "" if graph else " without the graph")
        if graph:
            errors = rating_errors(view.snapshot.models, data, holdout)
        for model in names:
            if graph or model != FALLBACK:
                _score(context, view, model, graph, k, segments)

    if len(variants) == 1 and names != [FALLBACK]:
        notes.append("No item is tied to an entity or to another item, so there is no run without the graph.")
    if unknown := sum(len(liked - items) for liked in relevant.values()):
        notes.append(f"Likings of items that only held-out events mention are misses for every model: {unknown:,}.")
    sizes = len(holdout.train), len(holdout.test), len(items)
    finished = [segment.finished(names) for segment in segments]
    evaluation = Evaluation(holdout.split, holdout.description, holdout.cut, k, *sizes, notes, finished, errors)
    records.put(Kind.STATE, {LAST_EVALUATION: evaluation.to_json()})
    if report:
        report.write_text(as_html(evaluation, name), "utf-8", "replace")
    return evaluation


def _check(context: Context, split: Split, k: int, report: Path | None) -> None:
    """What can be refused before the long work begins."""
    check_split(split)
    if not 1 <= k <= MAX_K:
        raise InputError(f"k must be from 1 to {MAX_K}, not {k}")
    if report and (report.is_dir() or not report.parent.is_dir() or report.suffix.lower() not in (".html", ".htm")):
        raise InputError("the report must be an .html file, in a folder that exists", str(report))
    if not context.stores.records.count_events():
        raise WorkspaceError("the workspace has no events to evaluate on: run `kgrec ingest events` first")


def _relevant(context: Context, events: pl.DataFrame, holdout: Holdout) -> Relevant:
    """What each user liked in the test part, and had not had before: no list offers an item a second time."""
    users, items = (events[column].unique().sort() for column in PAIR)
    log, feedback = numbered_log(context, events, users.to_list(), items.to_list())
    seen = Histories.of(log, feedback, len(users), len(items)).seen
    liked = seen.where(seen.values == LIKED)
    pairs = pl.DataFrame([users[liked.rows], items[liked.columns]]).join(holdout.train, PAIR, "anti")
    if pairs.is_empty():
        raise WorkspaceError(
            f"nobody likes an item that is new to them in the held-out events ({holdout.description}): "
            "ingest more events, or try another --split"
        )
    return {user: set(found) for user, found in pairs.group_by("user").agg("item").sort("user").iter_rows()}


def _variants(context: Context, used: Set[str], with_embeddings: bool, compare: bool) -> dict[bool, Described]:
    """The items as training may know them: with the graph and, if there is one to take away, without it."""
    knowledge = refresh(context)
    records = context.stores.records.get(Kind.ITEM)
    written = set(context.stores.annotations.documents().filter(pl.col("text") != "")["item"])
    # If only held-out events tell of an item, offering it at all would be a leak.
    records = {id: record for id, record in records.items() if id in used or id in written or _is_described(record)}
    weights, profiles = describe(context, knowledge, records, with_embeddings)
    _reweigh(weights, profiles)
    variants = {True: (weights, profiles)}
    if compare and any(item.annotations or item.links for item in profiles.items):
        # Described afresh, since an item's terms include the names of its tags.
        edgeless = Knowledge(knowledge.statements.filter(pl.col("datatype") != ""))
        weights, profiles = describe(context, edgeless, records, with_embeddings)
        for item in profiles.items:
            item.annotations = []
        variants[False] = weights, Profiles(profiles.items, [])
    return variants


def _is_described(record: Mapping[str, Any]) -> bool:
    return any(record[part] for part in ("title", "attributes", "links", "audience"))


def _reweigh(weights: TermWeights, profiles: Profiles) -> None:
    """The stored similarities rest on a count of all items, those that only held-out events mention too."""
    numbers = {entity.iri: number for number, entity in enumerate(profiles.entities)}
    ties = [item.annotations for item in profiles.items]
    columns = [numbers[tie.other] for row in ties for tie in row]
    cells = Rows.of(list(map(len, ties)), columns, np.ones(len(columns)), len(numbers))
    vectors = weights.vectors([item.terms for item in profiles.items])
    cosines = iter(vectors.dots_at(weights.vectors([e.terms for e in profiles.entities]), cells).clip(0, 1).tolist())
    for item in profiles.items:
        item.annotations = [tie._replace(weight=next(cosines)) for tie in item.annotations]


def _trained(context: Context, data: Dataset, requested: tuple[str, ...], variant: str) -> View:
    """A view that never follows the change log, and so never reads a held-out event from the store."""
    records, training = context.stores.records, new_training(context, data, requested, None)
    for name in (*requested, FALLBACK):
        with context.progress(f"Training {name}{variant}", None), single_threaded_blas():
            training.model(name)
    snapshot = Snapshot("evaluation", data, training.fitted, requested[0], 0, NO_ENCODER)
    return View(records, snapshot, data, 0, Memberships(records))


def _score(context: Context, view: View, model: str, graph: bool, k: int, segments: list[Trial]) -> None:
    def lists(only: Set[str] | None) -> Lists:
        return Lists(view, Request(k, model, Filter(only), reasons=False), context.settings.consensus_weight)

    usual = lists(None)
    with context.progress(f"Scoring {model}", len(segments)) as advance:
        for segment in segments:
            if segment.relevant:
                segment.score(model, graph, lists(segment.items) if segment.limited else usual)
            advance(1)
