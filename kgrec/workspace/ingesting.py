"""Putting files and frames in."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from kgrec.jobs.report import IngestReport, ingest_each
from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec_ingest.tables import DateOrder, Table

Columns = Mapping[str, str] | None


class Ingesting(Base):
    def ingest_documents(self, *paths: str | Path) -> IngestReport:
        from kgrec.jobs.items import ingest_documents

        return ingest_documents(self._context, paths)

    def ingest_items(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.items import ingest_items

        return ingest_each(self._context, tables, lambda table: ingest_items(self._context, table, columns))

    def ingest_events(
        self, *tables: Table, columns: Columns = None, date_order: DateOrder | None = None
    ) -> IngestReport:
        from kgrec.jobs.people import ingest_events

        return ingest_each(self._context, tables, lambda t: ingest_events(self._context, t, columns, date_order))

    def ingest_users(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.people import ingest_users

        return ingest_each(self._context, tables, lambda table: ingest_users(self._context, table, columns))

    def ingest_groups(self, *tables: Table, columns: Columns = None, replace: bool = False) -> IngestReport:
        """Adds members. With `replace`, each group that a table names keeps only the members that it lists."""
        from kgrec.jobs.people import ingest_groups

        return ingest_each(self._context, tables, lambda t: ingest_groups(self._context, t, columns, replace))

    def ingest_graph(self, *tables: Table, columns: Columns = None) -> IngestReport:
        from kgrec.jobs.graph import ingest_graph, link_graph

        report = ingest_each(self._context, tables, lambda table: ingest_graph(self._context, table, columns))
        report.notes += link_graph(self._context)
        return report
