"""Which export each item, user and group came from, so that a sync of one leaves the others alone.

Exports are named by their dates, and frames have no names. So an input continues those that it shares an id with.
"""

from collections.abc import Collection, Iterable

from kgrec.arrays.strings import digest
from kgrec.stores.protocols import Kind, RecordStore, marker_id

FIRST = ""  # most workspaces have one export of a kind, and need no records


def note_origin(records: RecordStore, kind: Kind, ids: Collection[str], known: Collection[str]) -> None:
    """Call before an input with these ids is stored. `known` are those that an earlier input brought."""
    if not records.count(kind) or not (new := sorted(set(ids).difference(known))):
        return
    origin = min(_origins(records, kind, known).values(), default=str(digest("\n".join(new))))
    if origin != FIRST:
        records.put(Kind.ORIGIN, {marker_id(kind, id): origin for id in new})
    elif records.count(Kind.ORIGIN):
        records.delete(Kind.ORIGIN, [marker_id(kind, id) for id in new])


def continued(records: RecordStore, kind: Kind, stored: Collection[str], listed: Collection[str]) -> set[str]:
    """The stored ids of the exports that the listed ones continue. If there are none, any could be meant."""
    origins = _origins(records, kind, stored)
    touched = {origins[id] for id in listed if id in origins}
    return {id for id, origin in origins.items() if origin in touched or not touched}


def _origins(records: RecordStore, kind: Kind, ids: Iterable[str]) -> dict[str, str]:
    if not records.count(Kind.ORIGIN):
        return dict.fromkeys(ids, FIRST)
    markers = {id: marker_id(kind, id) for id in ids}
    noted = records.get(Kind.ORIGIN, markers.values())
    return {id: noted.get(marker, FIRST) for id, marker in markers.items()}
