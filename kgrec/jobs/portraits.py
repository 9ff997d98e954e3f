"""Drawing the portraits of a workspace's readers."""

import warnings
from pathlib import Path

import numpy as np

from kgrec.arrays.parallel import single_threaded_blas
from kgrec.errors import InputError, KgrecWarning, WorkspaceError
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset
from kgrec.jobs.embed import NO_ENCODER
from kgrec.jobs.train import require_data
from kgrec.models.base import Training
from kgrec.models.portrait import PortraitOptions
from kgrec.models.snapshot import Snapshot
from kgrec.portraits import FEWEST, groups
from kgrec.portraits.analysis import Analysis
from kgrec.portraits.clusters import sampled
from kgrec.portraits.describing import portrait_id
from kgrec.portraits.findings import findings
from kgrec.portraits.report import as_html
from kgrec.portraits.results import Gallery
from kgrec.recommend.filters import visible
from kgrec.recommend.live import Live, Memberships, View
from kgrec.stores.protocols import Kind


def portraits(context: Context, live: Live, k: int | None, keep: bool, title: str, report: Path | None) -> Gallery:
    if report and (report.is_dir() or not report.parent.is_dir()):
        raise InputError("the report needs a file name in a folder that exists", str(report))
    view = live.view() if context.stores.records.snapshot() else _untrained(context)
    if k is None:
        k = Training(view.data, context.settings).options("portrait", PortraitOptions).k
    with context.progress("Drawing portraits", None), single_threaded_blas():
        ids = sorted({*view.data.users, *view.changed_users} - view.memberships.members.keys() - {""})
        analysis = _analysis(view, ids, k, context.settings.seed)
        members = {id: portrait_id(at) for id, at in zip(ids, analysis.members.tolist(), strict=True) if at >= 0}
        gallery = Gallery(findings(analysis), members)
    if keep:
        _keep(context, view, ids, analysis)
    if report:
        report.write_text(as_html(gallery.findings, title), "utf-8")
    return gallery


def _untrained(context: Context) -> View:
    require_data(context)
    loaded, records = load_dataset(context, False), context.stores.records
    snapshot = Snapshot("portraits", loaded.data, {}, "", loaded.covers, NO_ENCODER)
    return View(records, snapshot, loaded.data, loaded.covers, Memberships(records))


def _analysis(view: View, ids: list[str], k: int | None, seed: int) -> Analysis:
    """Of public items only, as the report is made to be handed around."""
    public = visible(view, ())
    analysis = Analysis.of(view.queries(ids, public).within(public), k, seed)
    if len(analysis.readers) < FEWEST:
        raise WorkspaceError(
            f"portraits need at least {FEWEST} users who liked public items with a topic in common, "
            "or the same item: ingest more events, or items with tags"
        )
    return analysis


def _keep(context: Context, view: View, ids: list[str], analysis: Analysis) -> None:
    records, members, voices = context.stores.records, analysis.clusters.members, {}
    for number in range(len(analysis.clusters.centres)):
        rows = sampled(analysis.readers[np.flatnonzero(members == number)], groups.VOICES, context.settings.seed)
        voices[portrait_id(number)] = [ids[row] for row in rows]
    if taken := [id for id in voices if view.knows(id) or id in view.memberships.members]:
        message = f"a user or group of your own has this id, and `recommend` keeps to that one: {', '.join(taken)}"
        warnings.warn(message, KgrecWarning, stacklevel=4)
    with records.lock("people"):
        chosen = [user for users in voices.values() for user in users]  # one may have been forgotten meanwhile
        present = {event.user for event in records.histories(chosen)}.union(records.get(Kind.USER, chosen))
        groups.keep(records, {id: [user for user in users if user in present] for id, users in voices.items()})
