"""Ingesting RDF and head/relation/tail tables."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import polars as pl

from kgrec.errors import InputError
from kgrec.jobs import sources
from kgrec.jobs.annotate import apply_everywhere
from kgrec.jobs.context import Context
from kgrec.jobs.forget import forgotten
from kgrec.jobs.knowledge import IS_DERIVED, read_ontology
from kgrec.jobs.nodes import id_of, node_of, with_own_nodes
from kgrec.jobs.report import IngestReport, input_name
from kgrec.stores.frames import among, as_statements
from kgrec.stores.protocols import Kind
from kgrec_ingest.frames import TRIPLES
from kgrec_ingest.rdf import RDF_SUFFIXES, read_rdf, validate
from kgrec_ingest.records import Reading, Refusal
from kgrec_ingest.tables import Table, read_edges
from kgrec_ontology.ontology import WEIGHT

UNLINKED = "unlinked"  # a STATE record: the graph has changed, and the documents have not been linked to it yet
MOST_VALIDATED = 20_000  # triples; `kgrec validate` checks a larger graph
SHOWN_VIOLATIONS = 10


@dataclass
class GraphReading(Reading[pl.DataFrame]):
    source: str = ""


def read_graph(
    context: Context, table: Table, columns: Mapping[str, str] | None, originals: Mapping[Path, str]
) -> GraphReading:
    name = input_name(table)
    is_rdf = name.lower().endswith(RDF_SUFFIXES)
    reading = read_rdf(name) if is_rdf else read_edges(table, columns)
    triples = _without_forgotten(context, reading.records if is_rdf else with_own_nodes(reading.records))
    blocked = [Refusal(name, None, "the row is about an item that was forgotten")] * (
        len(reading.records) - len(triples)
    )
    if isinstance(table, str | Path):
        origin = originals.get(Path(name)) or str(Path(name).resolve())
    else:
        origin = sha256(triples.unique(maintain_order=True).write_csv().encode()).hexdigest()
    refusals = reading.refusals + blocked
    return GraphReading(triples, refusals, reading.refused_ids, reading.nameless, reading.notes, sources.FILE + origin)


def store_graph(context: Context, name: str, reading: GraphReading) -> IngestReport:
    """A file replaces what the file at that path stated before. Call `link_graph` after the last one."""
    stores, source = context.stores, reading.source
    report = IngestReport(0, len(reading.records), reading.refusals)
    if reading.records.is_empty():
        return report
    with context.knowledge_lock():
        stated = stores.graph.statements().filter(~IS_DERIVED)
        before, others = stated.filter(source=source), stated.filter(pl.col("source") != source)
        spared = before.filter(joins_any(reading.refused_ids)).select(TRIPLES.names())
        triples = pl.concat([reading.records, spared]).unique(maintain_order=True)
        if (triples["predicate"] == WEIGHT).any():
            read_ontology(pl.concat([others.select(TRIPLES.names()), triples]), name)  # a bad weight refuses the file
        withdrawn = before.join(triples, on=TRIPLES.names(), how="anti")
        if withdrawn.is_empty() and len(before) == len(triples):
            return report
        stores.records.put(Kind.STATE, {UNLINKED: True})
        stores.graph.replace([source], as_statements(triples, source))
    report.stored = len(triples.join(stated, on=TRIPLES.names(), how="anti"))
    report.duplicate -= report.stored
    if len(withdrawn):
        report.notes.append(f"{name}: triples of its last version that were withdrawn: {len(withdrawn)}")
    return report


def joins_any(ids: Collection[str]) -> pl.Expr:
    """True of the edges that a refused row with these ids may have stated."""
    nodes = [node_of(id) for id in ids]
    return among("subject", nodes) & among("object", nodes)


def restate(context: Context, files: Collection[str], statements: pl.DataFrame) -> None:
    """Make these the only statements of those sources. Call `link_graph` afterwards."""
    if files:
        with context.knowledge_lock():
            context.stores.records.put(Kind.STATE, {UNLINKED: True})
            context.stores.graph.replace(files, statements)


def link_graph(context: Context) -> list[str]:
    """Link the graph's new names in the stored documents. Returns notes on what breaks a SHACL shape."""
    stores = context.stores
    with context.knowledge_lock():
        if not stores.records.get(Kind.STATE, [UNLINKED]):
            return []
        apply_everywhere(context)
        stores.records.delete(Kind.STATE, [UNLINKED])
    return _violations(stores.graph.statements().filter(~IS_DERIVED))


def _violations(stated: pl.DataFrame) -> list[str]:
    try:
        found = validate(stated) if len(stated) <= MOST_VALIDATED else []
    except InputError as error:
        return [str(error)]
    more = [f"`kgrec validate` lists all {len(found)} violations"] * (len(found) > SHOWN_VIOLATIONS)
    return [f"breaks a shape: {violation}" for violation in found[:SHOWN_VIOLATIONS]] + more


def _without_forgotten(context: Context, triples: pl.DataFrame) -> pl.DataFrame:
    records = context.stores.records
    if not records.count(Kind.FORGOTTEN):
        return triples
    nodes = pl.concat([triples["subject"], triples["object"]]).unique()
    gone = forgotten(records, Kind.ITEM, pl.Series([id_of(node) for node in nodes], dtype=pl.String))
    barred = [node_of(id) for id in gone.keys() - records.get(Kind.ITEM, gone).keys()]
    return triples.filter(~pl.any_horizontal(pl.col("subject", "object").is_in(barred)))
