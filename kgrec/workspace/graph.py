"""Reading and correcting the graph."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, BinaryIO

from kgrec.recommend import directory, inspect
from kgrec.workspace.base import Base, Id, optional

if TYPE_CHECKING:
    import polars as pl
    import rdflib

    from kgrec.jobs.explore import Document, Neighbourhood
    from kgrec_ingest.rdf import Violation


class Graph(Base):
    def show(self, id: Id) -> dict[str, Any]:
        """An item, a user or a group by its id, or an entity by its name or IRI."""
        from kgrec.jobs import browse

        return inspect.show(self.stores, str(id), lambda: browse.entity(self.stores, str(id)))

    def document(self, item: Id, *, user: Id | None = None) -> Document:
        """An item with its text, its entities and where the text names them. Like the next three, it shows what is
        public, and with `user` also what is in that user's audience."""
        from kgrec.jobs.explore import document

        return document(self.stores, str(item), optional(user))

    def neighbourhood(self, iri: str, *, user: Id | None = None) -> Neighbourhood:
        """An entity with its facts and its items."""
        from kgrec.jobs.explore import neighbourhood

        return neighbourhood(self.stores, iri, optional(user))

    def entities(self, text: str = "", k: int = 10, *, user: Id | None = None) -> list[directory.FoundEntity]:
        """The entities whose names best match the text; with no text, those with the most items."""
        return directory.entities(self._live.view(), text, k, optional(user))

    def labels(self, ids: Iterable[str], *, user: Id | None = None) -> list[directory.Named]:
        """The names of items, entities and relations, such as those in a recommendation's `paths`."""
        return directory.labels(self._live.view(), ids, optional(user))

    def merges(self) -> pl.DataFrame:
        from kgrec.jobs import browse

        return browse.merges(self.stores)

    def facts(self, *, refused: bool = False) -> pl.DataFrame:
        """The facts found in documents; or those that the ontology refused, with the reason."""
        from kgrec.jobs import browse

        return browse.facts(self.stores, refused)

    def annotations(self) -> pl.DataFrame:
        return self.stores.annotations.annotations().select("item", "entity", "similarity", "relation")

    def sparql(self, query: str) -> pl.DataFrame:
        from kgrec_ingest.rdf import sparql

        return sparql(self._triples(), query)

    def validate(self) -> list[Violation]:
        """What breaks kgrec's SHACL shapes, or those in the graph."""
        from kgrec_ingest.rdf import validate

        return validate(self._triples())

    def graph(self) -> rdflib.Graph:
        """A copy of the graph."""
        from kgrec_ingest.rdf import to_rdflib

        return to_rdflib(self._triples())

    def export_graph(self, file: BinaryIO, format: str = "turtle") -> None:
        from kgrec_ingest.rdf import write_rdf

        write_rdf(self._triples(), file, format)

    def unmerge(self, entity: str) -> tuple[str, str]:
        """Undo a merge for good. An entity is given by name or IRI. Returns the two IRIs that are now apart."""
        from kgrec.jobs.curate import unmerge

        return unmerge(self._context, entity)

    def block(self, item: Id, entity: str, *, undo: bool = False) -> str:
        """Remove a wrong link for good. Returns the entity's IRI."""
        from kgrec.jobs.curate import block

        return block(self._context, str(item), entity, undo)

    def _triples(self) -> pl.DataFrame:
        return self.stores.graph.statements().drop("source", "sentence", "confidence").unique()
