"""An ingest as tasks: batches fill the cache on any worker, and the last task is the ordinary ingest."""

from collections.abc import Iterable
from contextlib import nullcontext, suppress
from pathlib import Path

import polars as pl

from kgrec.background.board import PEOPLE, REPORT, Task
from kgrec.background.forgetting import PEOPLE_LOCK
from kgrec.background.inputs import as_named, download, in_batches, renamed
from kgrec.background.lease import Lease
from kgrec.errors import InputError
from kgrec.jobs import ingest, items
from kgrec.jobs.cache import content_hash
from kgrec.jobs.context import Context
from kgrec.jobs.embed import HAS_TEXT, embed
from kgrec.jobs.learned import learned
from kgrec.jobs.mentions import find_names, name_model
from kgrec.jobs.report import IngestReport
from kgrec.jobs.topics import classified
from kgrec.stores.frames import DOCUMENTS
from kgrec.stores.protocols import Kind
from kgrec_ingest.documents import DocumentFile
from kgrec_ingest.records import Reading

Document = tuple[str, str, str]  # item, title, text


def plan_items(context: Context, lease: Lease, scratch: Path) -> list[Task]:
    """Batches of the texts that will be new, as they will stand once the tables are merged into what is stored."""
    rows = []
    for table in download(lease, "tables", scratch):
        with suppress(InputError):  # the last task reports it
            rows += items.read_catalogue(context, table, lease.job.request.options.get("columns")).records
    stored = context.stores.records.get(Kind.ITEM, [row.id for row in rows])
    titles = {id: record["title"] for id, record in stored.items()}
    titles |= {row.id: row.title for row in rows if row.title is not None}
    kept = context.stores.annotations.documents(row.id for row in rows if row.text is None)
    texts = dict(kept.select("item", "text").iter_rows()) | {row.id: row.text for row in rows if row.text is not None}
    documents = [(id, titles.get(id, ""), text) for id, text in texts.items() if text]
    batches = in_batches([new for new in documents if content_hash(*new[1:]) != stored.get(new[0], {}).get("content")])
    for part, batch in batches.items():
        lease.put(f"batch {part}", batch)
    return [Task("batch", part) for part in batches]


def prepare_items(context: Context, lease: Lease, scratch: Path) -> None:
    _fill_cache(context, lease.get(lease.task.name, list[Document]))


def prepare_documents(context: Context, lease: Lease, scratch: Path) -> None:
    files = download(lease, lease.task.name, scratch)
    parsed = items.parse_changed(context, [DocumentFile(upload.id, path) for path, upload in files.items()])
    parsed.refusals = renamed(parsed.refusals, files)
    _fill_cache(context, [(item.id, item.title or "", item.text or "") for item in parsed.items])
    lease.put(f"parsed {lease.task.part}", parsed)


def store_documents(context: Context, lease: Lease, scratch: Path) -> IngestReport:
    whole = items.Parsed([], {}, [])
    for task in lease.job.tasks:
        if task.step == "batch":
            parsed = lease.get(f"parsed {task.part}", items.Parsed)
            whole.items += parsed.items
            whole.hashes |= parsed.hashes
            whole.refusals += parsed.refusals
            whole.unchanged += parsed.unchanged
    found, sync = lease.get("found", Reading[list[str]]), lease.job.request.options.get("sync", False)
    report = ingest.store_found(context, found, lambda: whole, sync)
    lease.put(REPORT, report)
    return report


def store_tables(context: Context, lease: Lease, scratch: Path) -> IngestReport:
    request = lease.job.request
    with context.stores.records.lock(PEOPLE_LOCK) if request.command in PEOPLE else nullcontext():
        files = download(lease, "tables", scratch)
        options = ingest.Options(**request.options, originals={path: upload.id for path, upload in files.items()})
        try:
            report = ingest.ingest_tables(context, request.command, list(files), options)
        except InputError as error:
            raise InputError(as_named(str(error), files)) from error
        report.refusals = renamed(report.refusals, files)
        report.notes = [as_named(note, files) for note in report.notes]
        lease.put(REPORT, report)
    return report


def _fill_cache(context: Context, rows: Iterable[Document]) -> None:
    """All the costly work that rests on one document alone."""
    documents = pl.DataFrame(list(rows), DOCUMENTS, orient="row")
    find_names(context, documents, name_model(context))
    embed(context, documents.filter(HAS_TEXT))
    if classifier := learned(context.stores.records, "topics"):
        classified(context, classifier, documents)
