"""Putting files and frames in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgrec.jobs.report import IngestReport, Sync
from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec_ingest.tables import DateOrder, Table

Columns = Mapping[str, str] | None


class Ingesting(Base):
    """With `sync=True`, what an input's earlier versions held and it does not is withdrawn, unless that is more than
    half of it. "force" withdraws it even so, and "dry-run" only reports it."""

    def ingest_documents(self, *paths: str | Path, sync: Sync = False) -> IngestReport:
        from kgrec.jobs.ingest import ingest_documents

        return ingest_documents(self._context, paths, sync)

    def ingest_items(self, *tables: Table, columns: Columns = None, sync: Sync = False) -> IngestReport:
        return self._ingest("items", tables, columns=columns, sync=sync)

    def ingest_events(
        self, *tables: Table, columns: Columns = None, date_order: DateOrder | None = None, sync: Sync = False
    ) -> IngestReport:
        return self._ingest("events", tables, columns=columns, date_order=date_order, sync=sync)

    def ingest_users(self, *tables: Table, columns: Columns = None, sync: Sync = False) -> IngestReport:
        return self._ingest("users", tables, columns=columns, sync=sync)

    def ingest_groups(
        self, *tables: Table, columns: Columns = None, replace: bool = False, sync: Sync = False
    ) -> IngestReport:
        """Adds members. With `replace`, each group that a table names keeps only the members that it lists."""
        return self._ingest("groups", tables, columns=columns, replace=replace, sync=sync)

    def ingest_graph(self, *tables: Table, columns: Columns = None, sync: Sync = False) -> IngestReport:
        return self._ingest("graph", tables, columns=columns, sync=sync)

    def _ingest(self, kind: str, tables: Sequence[Table], **options: Any) -> IngestReport:
        from kgrec.jobs.ingest import Options, ingest_tables

        return ingest_tables(self._context, kind, tables, Options(**options))
