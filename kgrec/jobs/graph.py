"""Ingesting RDF and head/relation/tail tables."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import polars as pl

from kgrec.jobs import sources
from kgrec.jobs.annotate import annotate
from kgrec.jobs.context import Context
from kgrec.jobs.forget import forgotten
from kgrec.jobs.knowledge import read_ontology
from kgrec.jobs.profiles import publish_profiles
from kgrec.jobs.report import IngestReport, input_name
from kgrec.stores.frames import as_statements
from kgrec.stores.protocols import Kind
from kgrec_ingest.frames import TRIPLES
from kgrec_ingest.rdf import RDF_SUFFIXES, read_rdf
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables import Table, read_edges
from kgrec_ontology import iris
from kgrec_ontology.ontology import WEIGHT

UNLINKED = "unlinked"  # a STATE record: the graph has changed, and the documents have not been linked to it yet


def ingest_graph(context: Context, table: Table, columns: Mapping[str, str] | None) -> IngestReport:
    """A file replaces what the file at that path stated before. Call `link_graph` after the last one."""
    stores, name = context.stores, input_name(table)
    reading = read_rdf(name) if name.lower().endswith(RDF_SUFFIXES) else read_edges(table, columns)
    triples = _without_forgotten(context, reading.records)
    blocked = [Refusal(name, None, "the row is about an item that was forgotten")] * (
        len(reading.records) - len(triples)
    )
    report = IngestReport(0, len(triples), reading.refusals + blocked)
    if triples.is_empty():
        return report
    triples = triples.unique(maintain_order=True)
    is_file = isinstance(table, str | Path)
    source = sources.FILE + (str(Path(name).resolve()) if is_file else sha256(triples.write_csv().encode()).hexdigest())
    with context.knowledge_lock():
        stated = stores.graph.statements().filter(~pl.col("source").str.starts_with(sources.DERIVED))
        before, others = stated.filter(source=source), stated.filter(pl.col("source") != source)
        if (triples["predicate"] == WEIGHT).any():
            read_ontology(pl.concat([others.select(TRIPLES.names()), triples]), name)  # a bad weight refuses the file
        withdrawn = before.join(triples, on=TRIPLES.names(), how="anti")
        if withdrawn.is_empty() and len(before) == len(triples):
            return report
        sources.mark_stale(stores.records)
        stores.records.put(Kind.STATE, {UNLINKED: True})
        stores.graph.replace([source], as_statements(triples, source))
    report.stored = len(triples.join(stated, on=TRIPLES.names(), how="anti"))
    report.duplicate -= report.stored
    if len(withdrawn):
        report.notes.append(f"{name}: triples of its last version that were withdrawn: {len(withdrawn)}")
    return report


def link_graph(context: Context) -> None:
    """Link the graph's new names in the stored documents."""
    stores = context.stores
    with context.knowledge_lock():
        if not stores.records.get(Kind.STATE, [UNLINKED]):
            return
        if stores.records.count(Kind.ITEM):
            knowledge = annotate(context, None)
            publish_profiles(context, knowledge, stores.records.get(Kind.ITEM))
        stores.records.delete(Kind.STATE, [UNLINKED])


def _without_forgotten(context: Context, triples: pl.DataFrame) -> pl.DataFrame:
    records = context.stores.records
    if not records.count(Kind.FORGOTTEN):
        return triples
    nodes = pl.concat([triples["subject"], triples["object"]]).unique()
    gone = forgotten(records, Kind.ITEM, pl.Series([iris.node_id(node) or "" for node in nodes], dtype=pl.String))
    barred = [iris.node_iri(id) for id in gone.keys() - records.get(Kind.ITEM, gone).keys()]
    return triples.filter(~pl.any_horizontal(pl.col("subject", "object").is_in(barred)))
