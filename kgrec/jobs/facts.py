"""What each document states, under its own source: its mentions, its new entities and its facts."""

import json
from dataclasses import replace
from hashlib import sha256
from typing import Any

import msgspec
import polars as pl

from kgrec.data.profiles import MENTIONS
from kgrec.jobs import sources
from kgrec.jobs.cache import cached
from kgrec.jobs.context import Advance, Context
from kgrec.jobs.embed import HAS_TEXT
from kgrec.jobs.knowledge import FILED_UNDER, REFUSED, Knowledge, description, statement_frame
from kgrec.jobs.learned import Learned, learned
from kgrec.jobs.mentions import Linked
from kgrec.jobs.nodes import id_of, node_of
from kgrec_ingest.relations.facts import Extraction
from kgrec_ingest.relations.triggers import TriggerExtractor
from kgrec_ontology import iris

JSON = iris.RDF + "JSON"
_AT_ONCE = 50  # documents that the learned extractor reads between two steps of the progress bar


def extractor_name(context: Context) -> str:
    model = learned(context.stores.records, "relations")
    return f"triggers and {model.name}" if model else "triggers"


def text_statements(context: Context, knowledge: Knowledge, linked: Linked) -> pl.DataFrame:
    extractions = _extract(context, knowledge, linked)
    rows: list[tuple[Any, ...]] = []
    for row, item in enumerate(linked.documents["item"]):
        source, node, extraction = sources.TEXT + item, node_of(item), extractions.get(row, Extraction())
        named = sorted({mention.entity for mention in (*linked.mentions[row], *extraction.mentions)})
        rows += [(source, node, MENTIONS, iri, "") for iri in named]
        arguments = {
            entity.iri: entity for entity in extraction.entities if entity.iri not in linked.vocabulary.entities
        }
        for entity in (arguments | linked.found[row]).values():
            own = tuple(alias for alias in entity.aliases if alias in linked.texts[row])  # the others go with theirs
            rows += description(source, replace(entity, aliases=own))
        for fact in extraction.facts:
            rows.append(
                (source, fact.subject, fact.predicate, fact.object, fact.datatype, fact.sentence, fact.confidence)
            )
        for refused in extraction.refused:
            fact = refused.fact
            said = {
                "subject": fact.subject,
                "predicate": fact.predicate,
                "object": fact.object,
                "reason": refused.reason,
            }
            rows.append(
                (source, node, REFUSED, json.dumps(said, ensure_ascii=False), JSON, fact.sentence, fact.confidence)
            )
    return statement_frame(rows)


def settled(knowledge: Knowledge, statements: pl.DataFrame) -> pl.DataFrame:
    """Documents' statements in terms of merged entities, less all that rests on a blocked link."""
    is_use = pl.col("sentence").is_not_null() | pl.col("predicate").is_in([MENTIONS, FILED_UNDER])
    subject, target = pl.col("subject"), pl.col("object")
    uses = statements.filter(is_use).with_columns(
        subject.replace(knowledge.kept),
        pl.when(datatype="").then(target.replace(knowledge.kept)).otherwise(target),
    )
    barred = [(sources.TEXT + id_of(node), entity) for node, entity in knowledge.blocked.iter_rows()]
    blocks = pl.DataFrame(barred, {"source": pl.String, "entity": pl.String}, orient="row")
    for end in ("subject", "object"):
        uses = uses.join(blocks, left_on=["source", end], right_on=["source", "entity"], how="anti")
    surest = uses.filter(subject != target).sort("confidence", descending=True)
    once = surest.unique(["source", "subject", "predicate", "object", "sentence"], keep="first")
    return pl.concat([statements.filter(~is_use), once])


def _extract(context: Context, knowledge: Knowledge, linked: Linked) -> dict[int, Extraction]:
    """By row. A bare title states no facts."""
    written = linked.documents.with_row_index("row").filter(HAS_TEXT)
    rows, model = written["row"].to_list(), learned(context.stores.records, "relations")
    if not rows or not (knowledge.ontology.relations or model):
        return {}
    with context.progress("Extracting relations", None):
        texts, mentions = [linked.texts[row] for row in rows], [linked.mentions[row] for row in rows]
        found = TriggerExtractor(knowledge.ontology).extract(texts, mentions, linked.types)
    for own, more in zip(found, _learned(context, model, linked, written), strict=True) if model else ():
        own.facts += more.facts
        own.refused += more.refused
        own.mentions, own.entities = more.mentions, more.entities
    return dict(zip(rows, found, strict=True))


def _learned(context: Context, model: Learned, linked: Linked, written: pl.DataFrame) -> list[Extraction]:
    """The transformer reads a document again only if its mentions have changed."""
    types = linked.types

    def extract(missing: pl.DataFrame, advance: Advance) -> list[Any]:
        from kgrec_ingest.relations.learned import LearnedExtractor

        extractor, found = LearnedExtractor.from_bytes(model.read(context.stores.records)), []
        for part in missing.iter_slices(_AT_ONCE):
            rows = part["row"]
            found += extractor.extract([linked.texts[r] for r in rows], [linked.mentions[r] for r in rows], types)
            advance(len(rows))
        return msgspec.to_builtins(found)

    given = ([model.name, *((one, types[one.entity]) for one in linked.mentions[row])] for row in written["row"])
    makers = [sha256(msgspec.msgpack.encode(inputs)).hexdigest() for inputs in given]
    return msgspec.convert(cached(context, "Reading relations", makers, written, extract), list[Extraction])
