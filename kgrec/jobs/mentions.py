"""Where documents name entities: those of the graph, and new ones that a name finder sees."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from kgrec.jobs import sources
from kgrec.jobs.cache import cached
from kgrec.jobs.context import Advance, Context
from kgrec.jobs.embed import HAS_TEXT, prose
from kgrec.jobs.knowledge import IS_FROM_TEXT, SAME_AS, Knowledge, statement_frame
from kgrec.jobs.learned import learned
from kgrec_ingest.entities.fusion import find_merges
from kgrec_ingest.entities.linking import Linker
from kgrec_ingest.entities.new import adopt_names, with_repeated_names
from kgrec_ingest.entities.vocabulary import Entity, Vocabulary
from kgrec_ingest.names import NameFinder, name_finder
from kgrec_ingest.records import Mention, Name

NO_NAMES = "none"

_pretrained = lru_cache(maxsize=1)(name_finder)


@dataclass
class Linked:
    """Documents with their mentions. Positions are in `texts`."""

    documents: pl.DataFrame
    texts: list[str]
    mentions: list[list[Mention]]
    found: list[dict[str, Entity]]  # each document's entities that only texts name
    vocabulary: Vocabulary  # all the others

    @property
    def types(self) -> dict[str, tuple[str, ...]]:
        """The classes of each entity that is mentioned."""
        return {
            mention.entity: (found.get(mention.entity) or self.vocabulary.entities[mention.entity]).types
            for mentions, found in zip(self.mentions, self.found, strict=True)
            for mention in mentions
        }


def name_model(context: Context) -> str:
    tagger = learned(context.stores.records, "names")
    return tagger.name if tagger else context.settings.names


def find_names(context: Context, documents: pl.DataFrame, model: str) -> list[list[Name]]:
    """The names in each document's body. A title is left out, since its capitals mark no names."""
    records = context.stores.records

    def find(missing: pl.DataFrame, advance: Advance) -> list[list[tuple[int, int, str]]]:
        finder: NameFinder
        if (tagger := learned(records, "names")) and tagger.name == model:
            from kgrec_ingest.names.lstm import LstmTagger

            finder = LstmTagger.from_bytes(tagger.read(records))
        else:
            finder = _pretrained(model)
        found = finder.find(missing["text"].to_list(), on_done=advance)
        return [[(name.start, name.end, name.type) for name in names] for names in found]

    written = documents.filter(HAS_TEXT & (model != NO_NAMES))
    spans = dict(zip(written["item"], cached(context, "Finding names", model, written, find), strict=True))
    return [[Name(*span) for span in spans.get(item, ())] for item in documents["item"]]


def fused(knowledge: Knowledge) -> Knowledge:
    """With its merges found afresh."""
    merges = find_merges(knowledge.unmerged, knowledge.stated.statements)
    rows = [(sources.FUSION, merge.merged, SAME_AS, merge.kept, "", merge.reason, None) for merge in merges]
    restated = knowledge.restated(pl.col("source") == sources.FUSION, statement_frame(rows))
    restated.unmerged = knowledge.unmerged
    return restated


def link(context: Context, known: Knowledge, others: Knowledge, documents: pl.DataFrame) -> Linked:
    """Link what is `known` apart from any text's names. Then adopt the names that are left, and link those wherever
    else they stand, with the names that `others` has from other documents."""
    texts = prose(documents)
    names = find_names(context, documents, name_model(context))
    for row, (text, body) in enumerate(zip(texts, documents["text"], strict=True)):
        shift = len(text) - len(body.rstrip())  # a text ends as its body does
        names[row] = [Name(name.start + shift, name.end + shift, name.type) for name in names[row]]
    with context.progress("Linking", None):
        mentions = _linked(known.vocabulary, texts)
        found: list[dict[str, Entity]] = [{} for _ in texts]
        shared = others.derived_entities(IS_FROM_TEXT & ~others.is_private)
        is_private = [item in known.stated.restricted for item in documents["item"]]
        # A text with an audience is adopted alone, so that its spellings reach no other text.
        public = [row for row in range(len(texts)) if names[row] and not is_private[row]]
        for rows in (public, *([row] for row in range(len(texts)) if names[row] and is_private[row])):
            new, added = adopt_names([texts[r] for r in rows], [names[r] for r in rows], [mentions[r] for r in rows])
            entities = {entity.iri: entity for entity in new}
            if rows is public:
                shared = entities | shared
            for row, own in zip(rows, added, strict=True):
                mentions[row], found[row] = own, entities
        for row, repeats in enumerate(_linked(Vocabulary(shared), texts)):
            mentions[row] = with_repeated_names(mentions[row], repeats)
            named = {mention.entity for mention in mentions[row] if mention.entity not in known.vocabulary.entities}
            found[row] = {iri: shared.get(iri) or found[row][iri] for iri in sorted(named)}
    return Linked(documents, texts, mentions, found, known.vocabulary)


def _linked(vocabulary: Vocabulary, texts: list[str]) -> list[list[Mention]]:
    return Linker(vocabulary).link(texts) if vocabulary.entities and any(texts) else [[] for _ in texts]
