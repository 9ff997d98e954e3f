"""Tables of users."""

from collections.abc import Mapping

from kgrec_ingest.records import Reading, User
from kgrec_ingest.tables.attributes import standard
from kgrec_ingest.tables.roles import USER_ROLES
from kgrec_ingest.tables.sources import Table, open_table
from kgrec_ingest.tables.values import split_cells, tidy


def read_users(table: Table, columns: Mapping[str, str] | None = None) -> Reading[list[User]]:
    """One record a row. Rows that repeat an id all carry the interests of them all."""
    grid = open_table(table, USER_ROLES, columns)
    ids = grid.rows["user"].to_list()
    users = {id: User(id) for id in ids}
    for column in grid.other_columns:
        for id, cell in zip(ids, standard(grid.rows[column]), strict=True):
            if cell is not None:
                users[id].attributes[column] = cell or users[id].attributes.get(column, "")
    if "interests" in grid.names:
        given = grid.rows.drop_nulls("interests")
        interests: dict[str, list[str]] = {}
        for id, values in zip(given["user"], split_cells("interests", given["interests"].to_list()), strict=True):
            interests.setdefault(id, []).extend(values)
        for id, values in interests.items():
            users[id].interests = tidy(values)
    return grid.reading([users[id] for id in ids])
