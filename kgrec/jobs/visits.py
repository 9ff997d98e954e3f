"""Judging the list agent, and making its simulator, from all that is stored. Nothing is published."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kgrec.arrays.parallel import single_threaded_blas
from kgrec.data.dataset import Dataset
from kgrec.errors import WorkspaceError
from kgrec.evaluation.visits.panels import hold_out
from kgrec.evaluation.visits.results import VisitEvaluation
from kgrec.jobs.annotate import refresh
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import adopted_events, build_dataset, describe
from kgrec.jobs.train import new_training
from kgrec.models.agent.model import study
from kgrec.models.agent.options import NAME, AgentOptions
from kgrec.stores.protocols import Kind

if TYPE_CHECKING:
    from kgrec.models.agent.environment import VisitEnv


def evaluate_visits(context: Context) -> VisitEvaluation:
    from kgrec.evaluation.visits.comparison import compare

    data = _stored(context)
    options = new_training(context, data, [NAME], None).options(NAME, AgentOptions)
    rest, validation, test = hold_out(data, options.list_size)
    with single_threaded_blas():
        return compare(new_training(context, rest, [NAME], None), options, validation, test)


def simulator(context: Context) -> VisitEnv:
    from kgrec.models.agent.environment import VisitEnv

    training = new_training(context, _stored(context), [NAME], None)
    options = training.options(NAME, AgentOptions)
    with single_threaded_blas():
        return VisitEnv(*study(training), options, training.data.catalogue.items)


def _stored(context: Context) -> Dataset:
    records = context.stores.records
    if not records.count_events():
        raise WorkspaceError("the workspace has no events: run `kgrec ingest events` first")
    with context.knowledge_lock():
        events = adopted_events(context)
        described = describe(context, refresh(context), records.get(Kind.ITEM), with_embeddings=False)
    return build_dataset(context, *described, events)[0]
