"""A document, and an entity's neighbourhood, as one user may see them. What is hidden looks as if it did not exist."""

from collections.abc import Iterable

import msgspec
import polars as pl

from kgrec.errors import NotFoundError
from kgrec.jobs import sources
from kgrec.jobs.knowledge import ALTERNATIVE, IS_EDGE, IS_FACT, SAME_AS
from kgrec.jobs.nodes import id_of
from kgrec.recommend import inspect
from kgrec.recommend.audience import Audience
from kgrec.recommend.directory import Named
from kgrec.stores import Stores
from kgrec.stores.frames import among
from kgrec.stores.protocols import Kind
from kgrec_ingest.entities.linking import Linker
from kgrec_ingest.entities.vocabulary import Entity, Merge, Vocabulary
from kgrec_ingest.records import Mention
from kgrec_ontology import iris

MOST_FACTS = 100
MOST_ITEMS = 50
LINKED_CHARACTERS = 200_000  # the rest of a longer text has no mentions marked


class Annotation(msgspec.Struct):
    entity: str
    label: str
    relation: str
    similarity: float


class Document(msgspec.Struct):
    """A mention's `start` and `end` count Unicode code points."""

    item: str
    title: str
    text: str
    columns: dict[str, str | list[str]]
    annotations: list[Annotation]
    title_mentions: list[Mention]
    mentions: list[Mention]


class Fact(msgspec.Struct):
    subject: Named
    relation: str
    object: Named | str  # an entity, or a value
    sentence: str | None  # if a document states it,
    found_in: str | None  # and that document's id


class Neighbourhood(msgspec.Struct):
    iri: str
    label: str
    aliases: list[str]
    classes: list[str]
    description: str
    facts: list[Fact]
    items: list[Named]  # the closest first
    item_count: int


def document(stores: Stores, item: str, user: str | None) -> Document:
    audience = Audience(stores.records, user)
    if not (record := audience.items([item]).get(item)):
        raise NotFoundError(f"there is no item '{item}'")
    text = "".join(stores.annotations.documents([item])["text"])
    rows = stores.annotations.annotations([item]).sort("similarity", descending=True, maintain_order=True)
    entities = _Graph(stores, audience).entities(rows["entity"])
    annotations = [
        Annotation(iri, entities[iri].label, iris.local_name(relation), similarity)
        for iri, relation, similarity in rows.select("entity", "relation", "similarity").iter_rows()
    ]
    # Positions are not stored, so the linker finds them again, among this item's entities.
    mentions = Linker(Vocabulary(entities)).link([record["title"], text[:LINKED_CHARACTERS]])
    return Document(item, record["title"], text, record["attributes"] | record["links"], annotations, *mentions)


def neighbourhood(stores: Stores, iri: str, user: str | None) -> Neighbourhood:
    audience = Audience(stores.records, user)
    graph = _Graph(stores, audience)
    said, merges = graph.about([iri])
    tied = stores.annotations.annotated_with([iri]).sort("similarity", "item", descending=[True, False])["item"]
    items = audience.items(tied)
    edges = graph.without_items(said.filter(IS_EDGE | IS_FACT, pl.col("subject") != pl.col("object")))
    if not items and graph.without_items(said.filter(pl.col("source") != sources.CONCEPTS)).is_empty():
        raise NotFoundError(f"there is no entity '{iri}'")

    entity, triple = _described(said, merges, [iri])[iri], ["predicate", "subject", "object"]
    edges = edges.with_columns(pl.col("subject", "object").replace({merge.merged: merge.kept for merge in merges}))
    edges = edges.sort(*triple, "source", "sentence").unique(triple, keep="first", maintain_order=True).head(MOST_FACTS)
    ends = graph.entities({*edges["subject"], *edges.filter(datatype="")["object"]})
    words = inspect.labels(stores, [*edges["predicate"], *entity.types])
    facts = [
        Fact(
            Named(edge["subject"], "entity", ends[edge["subject"]].label),
            words[edge["predicate"]],
            edge["object"] if edge["datatype"] else Named(edge["object"], "entity", ends[edge["object"]].label),
            edge["sentence"],
            edge["sentence"] and edge["source"].removeprefix(sources.TEXT),
        )
        for edge in edges.iter_rows(named=True)
    ]
    closest = [Named(item, "item", items[item]["title"] or item) for item in tied if item in items][:MOST_ITEMS]
    classes = [words[type] for type in entity.types]
    return Neighbourhood(iri, entity.label, [*entity.aliases], classes, entity.description, facts, closest, len(items))


class _Graph:
    """The graph, less all that items outside the audience state."""

    def __init__(self, stores: Stores, audience: Audience) -> None:
        self._stores, self._audience = stores, audience

    def about(self, nodes: Iterable[str]) -> tuple[pl.DataFrame, list[Merge]]:
        """What is said of these nodes and of those that were merged into them, and those merges."""
        nodes = list(nodes)
        said = self._stores.graph.about(nodes)
        fused = said.filter(among("object", nodes), source=sources.FUSION, predicate=SAME_AS)
        merges = [Merge(kept, merged, "") for merged, kept in fused.select("subject", "object").iter_rows()]
        if merges:
            said = pl.concat([said, self._stores.graph.about(merge.merged for merge in merges)])
        owner = pl.col("source").str.extract(f"(?s)^(?:{sources.TEXT}|{sources.COLUMNS})(.*)")
        visible = self._audience.items(said.select(owner.drop_nulls().unique()).to_series())
        # A mined concept's other spellings may come from any text.
        is_mined_alias = (pl.col("source") == sources.CONCEPTS) & (pl.col("predicate") == ALTERNATIVE)
        is_visible = owner.is_null() | owner.is_in(pl.Series(list(visible), dtype=pl.String).implode())
        return said.filter(is_visible, ~is_mined_alias, pl.col("source") != sources.FUSION), merges

    def entities(self, nodes: Iterable[str]) -> dict[str, Entity]:
        nodes = list(nodes)
        return _described(*self.about(nodes), nodes)

    def without_items(self, said: pl.DataFrame) -> pl.DataFrame:
        """The statements that have no item and no blank node at either end."""
        nodes = {*said["subject"], *said.filter(datatype="")["object"]}
        items = self._stores.records.get(Kind.ITEM, map(id_of, nodes))
        barred = [node for node in nodes if node.startswith("_:") or id_of(node) in items]
        return said.filter(~among("subject", barred), ~among("object", barred) | (pl.col("datatype") != ""))


def _described(said: pl.DataFrame, merges: list[Merge], nodes: list[str]) -> dict[str, Entity]:
    own = said.filter(among("subject", [*nodes, *(merge.merged for merge in merges)]))
    known = Vocabulary.from_triples(own).merged(merges).entities
    return {iri: known.get(iri) or Entity(iri, iris.local_name(iri)) for iri in nodes}
