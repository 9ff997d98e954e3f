"""An ingest from start to end, for each kind of input: read, store, and for a sync, withdraw what is missing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from kgrec.errors import InputError
from kgrec.jobs import graph, items, people, sync
from kgrec.jobs.context import Context
from kgrec.jobs.report import IngestReport, Sync, ingest_each, input_name
from kgrec_ingest.documents import find_documents
from kgrec_ingest.records import Reading
from kgrec_ingest.tables import DateOrder, Table, read_groups, read_users

SHOWN = 10  # names in a refusal to withdraw


@dataclass
class Options:
    columns: Mapping[str, str] | None = None
    date_order: DateOrder | None = None
    replace: bool = False
    sync: Sync = False
    originals: Mapping[Path, str] = field(default_factory=dict)  # the real paths of a worker's copies


def ingest_documents(context: Context, paths: Sequence[str | Path], mode: Sync) -> IngestReport:
    found = find_documents(paths)
    listed = found.holding([file.id for file in found.records])
    return store_found(context, listed, lambda: items.parse_changed(context, found.records), mode)


def store_found(
    context: Context, found: Reading[list[str]], parse: Callable[[], items.Parsed], mode: Sync
) -> IngestReport:
    """`found` has the ids of all the files, whether or not they can be read."""

    def store() -> IngestReport:
        return IngestReport(refusals=found.refusals) + items.store_documents(context, parse())

    return _synced(sync.missing_documents(context, found), [found], store, mode) if mode else store()


def ingest_tables(context: Context, kind: str, tables: Sequence[Table], options: Options) -> IngestReport:
    read, store_records, missing = _steps(context, kind, options)

    def store(table: Table, reading: Reading[Any]) -> IngestReport:
        return IngestReport(notes=reading.notes) + store_records(input_name(table), reading)

    if options.sync:
        # All are read first: what an unreadable one held must not pass for missing.
        with context.progress("Comparing with what is stored", None):
            readings = [read(table) for table in tables]
            withdrawal = missing(context, readings)
        stored = map(store, tables, readings)
        report = _synced(withdrawal, readings, lambda: sum(stored, IngestReport()), options.sync)
    else:
        report = ingest_each(context, tables, lambda table: store(table, read(table)))
    if kind == "graph" and not report.dry_run:
        report.notes += graph.link_graph(context)
    return report


def _steps(
    context: Context, kind: str, options: Options
) -> tuple[Callable[[Table], Any], Callable[[str, Any], IngestReport], Callable[[Context, Any], sync.Withdrawal]]:
    """How to read a table of this kind, to store what was read, and to find what it lacks."""
    columns = options.columns
    steps: dict[str, Any] = {
        "items": (
            lambda table: items.read_catalogue(context, table, columns),
            lambda name, reading: items.store_catalogue(context, reading),
            sync.missing_items,
        ),
        "events": (
            lambda table: people.read_log(context, table, columns, options.date_order),
            lambda name, reading: people.store_events(context, name, reading),
            sync.missing_events,
        ),
        "users": (
            lambda table: read_users(table, columns),
            lambda name, reading: people.store_users(context, name, reading),
            sync.missing_users,
        ),
        "groups": (
            lambda table: read_groups(table, columns),
            lambda name, reading: people.store_groups(context, name, reading, options.replace and not options.sync),
            sync.missing_memberships,
        ),
        "graph": (
            lambda table: graph.read_graph(context, table, columns, options.originals),
            lambda name, reading: graph.store_graph(context, name, reading),
            sync.missing_triples,
        ),
    }
    return steps[kind]


def _synced(
    withdrawal: sync.Withdrawal, readings: Sequence[Reading[Any]], store: Callable[[], IngestReport], mode: Sync
) -> IngestReport:
    if mode not in get_args(Sync):
        raise InputError(f"sync is True, False, 'dry-run' or 'force', not {mode!r}")
    objection = _objection(withdrawal, readings)
    if mode == "dry-run":
        report = IngestReport(refusals=[refusal for one in readings for refusal in one.refusals], dry_run=True)
        report.notes += [f"this needs --force: {objection}"] * bool(objection)
    elif objection and mode != "force":
        names = "; ".join(withdrawal.names[:SHOWN]) + "; ..." * (len(withdrawal.names) > SHOWN)
        raise InputError(
            f"nothing was changed, since {objection}. It would withdraw: {names}. "
            "--dry-run lists all, --force goes ahead, and without --sync nothing is withdrawn"
        )
    else:
        report = store()
        withdrawal.carry_out()
    report.withdrawn = withdrawal.names
    if withdrawal.others:
        report.notes.append(f"{withdrawal.noun} {withdrawal.whose}, and so left alone: {withdrawal.others}")
    return report


def _objection(withdrawal: sync.Withdrawal, readings: Sequence[Reading[Any]]) -> str:
    """Why the inputs look more like a failed export than like the truth, if they do."""
    count = len(withdrawal.names)
    if count > withdrawal.size / 2:
        return f"the sync would withdraw {count} of {withdrawal.size} {withdrawal.noun}, which is more than half"
    nameless = next((one.nameless for one in readings if one.nameless), None)
    return f"a refusal may be about one of the missing {withdrawal.noun} ({nameless})" if count and nameless else ""
