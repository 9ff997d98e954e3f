"""Ingesting catalogues and documents."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any

import polars as pl

from kgrec.jobs import sources
from kgrec.jobs.annotate import annotate, refresh
from kgrec.jobs.cache import content_hash
from kgrec.jobs.context import Context
from kgrec.jobs.knowledge import AUDIENCE
from kgrec.jobs.nodes import node_of
from kgrec.jobs.origins import note_origin
from kgrec.jobs.profiles import publish_profiles
from kgrec.jobs.report import IngestReport
from kgrec.stores.frames import DOCUMENTS, as_statements
from kgrec.stores.protocols import Kind
from kgrec_ingest.documents import DocumentFile, read_documents
from kgrec_ingest.records import Item, Reading, Refusal
from kgrec_ingest.tables import Table, read_items
from kgrec_ontology import iris

Record = dict[str, Any]

LINK_COLUMNS = "link columns"  # a STATE record
# The audience of a withdrawn item. No group has this id, since ids have no spaces around them.
NOBODY = " withdrawn"


@dataclass
class Parsed:
    """Document files, read but not stored yet."""

    items: list[Item]
    hashes: dict[str, str]  # of the files, by id
    refusals: list[Refusal]
    unchanged: int = 0


def store_catalogue(context: Context, reading: Reading[list[Item]]) -> IngestReport:
    _note_origin(context, {item.id for item in reading.records})
    stored = store_items(context, reading.records, {})
    used = {column for item in reading.records for column, values in item.links.items() if values}
    if not used <= set(known := _link_columns(context)):
        context.stores.records.put(Kind.STATE, {LINK_COLUMNS: sorted(used.union(known))})
    return IngestReport(stored, len(reading.records) - stored, reading.refusals, _notes(reading.records))


def read_catalogue(context: Context, table: Table, columns: Mapping[str, str] | None) -> Reading[list[Item]]:
    return read_items(table, columns, link_columns=_link_columns(context))


def _link_columns(context: Context) -> list[str]:
    return context.stores.records.get(Kind.STATE, [LINK_COLUMNS]).get(LINK_COLUMNS, [])


def parse_changed(context: Context, files: Sequence[DocumentFile]) -> Parsed:
    stored = context.stores.records.get(Kind.ITEM, [file.id for file in files])
    for id in context.stores.records.get(Kind.WITHDRAWN, stored):  # a killed sync may have dropped only the text
        del stored[id]
    hashes = {file.id: _file_hash(file.path) for file in files}
    changed = [file for file in files if stored.get(file.id, {}).get("file") != hashes[file.id]]
    with context.progress("Reading documents", len(changed)) as advance:
        reading = read_documents(changed, lambda: advance(1))
    return Parsed(reading.records, hashes, reading.refusals, len(files) - len(changed))


def store_documents(context: Context, parsed: Parsed) -> IngestReport:
    _note_origin(context, parsed.hashes.keys())
    count = store_items(context, parsed.items, parsed.hashes)
    return IngestReport(count, parsed.unchanged + len(parsed.items) - count, parsed.refusals, _notes(parsed.items))


def _note_origin(context: Context, ids: Collection[str]) -> None:
    records = context.stores.records
    known = [id for id, record in records.get(Kind.ITEM, ids).items() if "adopted" not in record]
    note_origin(records, Kind.ITEM, ids, known)


def _notes(items: Iterable[Item]) -> list[str]:
    return list(dict.fromkeys(f"{item.id}: {item.note}" for item in items if item.note))


def store_items(context: Context, items: Sequence[Item], file_hashes: Mapping[str, str]) -> int:
    """Merge these into the stored items, and annotate those that changed. Returns how many did."""
    if not items:
        return 0
    stores = context.stores
    with context.knowledge_lock():
        before = stores.records.get(Kind.ITEM, [item.id for item in items])
        kept_texts = stores.annotations.documents(item.id for item in items if item.text is None)
        texts = dict(kept_texts.select("item", "text").iter_rows())
        back = stores.records.get(Kind.WITHDRAWN, before)  # with their audiences, and what other tables said
        after = before | {id: record | {"file": None} for id, record in back.items()}
        for item in items:
            texts[item.id] = texts.get(item.id, "") if item.text is None else item.text
            after[item.id] = _merged(after.get(item.id, {}), item, texts[item.id], file_hashes.get(item.id))
        changed = {id: record for id, record in sorted(after.items()) if record != before.get(id) or id in back}
        if changed:
            is_everything = stores.records.count(Kind.ITEM) == len(before) and len(changed) == len(after)
            _change(context, before, changed, texts, is_everything)
        if back:
            stores.records.delete(Kind.WITHDRAWN, back)
    return len(changed)


def withdraw_items(context: Context, ids: Iterable[str]) -> None:
    """Leave of each only an id that nobody may see. Its events stay, so that it can come back as it was."""
    records = context.stores.records
    with context.knowledge_lock():
        if before := {id: record for id, record in records.get(Kind.ITEM, ids).items() if is_listed(record)}:
            records.put(Kind.WITHDRAWN, before)
            hidden = {id: _merged({}, Item(id, audience=[NOBODY]), "", None) for id in before}
            _change(context, before, hidden, dict.fromkeys(hidden, ""), is_everything=False)


def is_listed(record: Record) -> bool:
    """Whether a table or a folder brought this item, and has not dropped it since."""
    return "adopted" not in record and record["audience"] != [NOBODY]


def _change(
    context: Context,
    before: Mapping[str, Record],
    changed: Mapping[str, Record],
    texts: Mapping[str, str],
    is_everything: bool,
) -> None:
    """The caller holds the knowledge lock."""
    records = context.stores.records
    write_items(context, changed, texts)
    knowledge = refresh(context) if is_everything else annotate(context, list(changed))
    publish_profiles(context, knowledge, changed)
    outdated = {before[id]["content"] for id in changed if id in before}
    records.delete(Kind.CACHE, outdated - {record["content"] for record in changed.values()})
    records.put(Kind.ITEM, changed)  # last: an ingest that is killed before this is done again


def adopt_items(context: Context, ids: Iterable[str]) -> None:
    """Make items of ids that only events mention. The caller holds the knowledge lock."""
    if bare := {id: _merged({}, Item(id), "", None) | {"adopted": True} for id in ids}:
        # A killed ingest may have left a document under such an id, and that stays.
        written = set(context.stores.annotations.documents(bare)["item"])
        write_items(context, {id: bare[id] for id in bare if id not in written}, dict.fromkeys(bare, ""))
        context.stores.records.put(Kind.ITEM, bare)


def write_items(context: Context, records: Mapping[str, Record], texts: Mapping[str, str]) -> None:
    stores = context.stores
    with context.progress("Storing items", None):
        documents = [(id, record["title"], texts[id]) for id, record in records.items()]
        stores.annotations.put_documents(pl.DataFrame(documents, DOCUMENTS, orient="row"))
        stores.graph.replace([sources.COLUMNS + id for id in records], _statements(records))


def _merged(stored: Record, item: Item, text: str, file_hash: str | None) -> Record:
    title = stored.get("title", "") if item.title is None else item.title
    replaced = item.links.keys() | item.attributes.keys()

    def columns(kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
        kept = {column: value for column, value in stored.get(kind, {}).items() if column not in replaced}
        return kept | {column: value for column, value in given.items() if value}

    return {
        "title": title,
        "links": columns("links", {column: sorted(values) for column, values in item.links.items()}),
        "attributes": columns("attributes", item.attributes),
        "audience": stored.get("audience", []) if item.audience is None else item.audience,
        "content": content_hash(title, text),
        "file": file_hash or (stored.get("file") if item.text is None else None),
    }


def _statements(records: Mapping[str, Record]) -> pl.DataFrame:
    rows = []
    values: dict[tuple[str, str], str] = {}
    for id, record in records.items():
        node, source = node_of(id), sources.COLUMNS + id
        rows.append((node, iris.TYPE, iris.ITEM, "", source))
        if record["title"]:
            rows.append((node, iris.TITLE, record["title"], iris.STRING, source))
        rows += [(node, AUDIENCE, group, iris.STRING, source) for group in record["audience"]]
        for column, value in record["attributes"].items():
            rows.append((node, iris.property_iri(column), value, iris.STRING, source))
        for column, names in record["links"].items():
            relation = iris.property_iri(column)
            for name in names:
                entity = values.get((column, name)) or values.setdefault((column, name), iris.value_iri(column, name))
                rows += [
                    (node, relation, entity, "", source),
                    (entity, iris.LABEL, name, iris.STRING, source),
                ]
    given = pl.DataFrame(
        rows, dict.fromkeys(["subject", "predicate", "object", "datatype", "source"], pl.String), orient="row"
    )
    return as_statements(given.with_columns(graph=pl.lit("")), given["source"])


def _file_hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"  # its reader will say why
