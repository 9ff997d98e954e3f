"""Tables in, records out. Every row that is not empty becomes one record or one refusal."""

from kgrec_ingest.ids import read_ids
from kgrec_ingest.tables.events import read_events
from kgrec_ingest.tables.items import read_items
from kgrec_ingest.tables.relations import read_edges, read_groups
from kgrec_ingest.tables.sources import Table
from kgrec_ingest.tables.times import DateOrder
from kgrec_ingest.tables.users import read_users

__all__ = ["DateOrder", "Table", "read_edges", "read_events", "read_groups", "read_ids", "read_items", "read_users"]
