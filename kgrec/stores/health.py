"""What is wrong with a workspace's stores, if anything."""

from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from kgrec.errors import WorkspaceError
from kgrec.settings import Settings
from kgrec.stores import BACK_ENDS, Stores
from kgrec.stores.protocols import Kind

COPYING = "copying"  # the STATE record of a workspace that is being copied into
UNFINISHED = "a copy into this workspace has not finished: run that `kgrec copy` again"


def problems(folder: Path, settings: Settings) -> dict[str, str]:
    found, empty = {}, []
    with closing(Stores(folder, replace(settings, retry_seconds=0))) as stores:
        for name in BACK_ENDS:
            try:
                empty += [name] * stores.store(name).is_empty()
            except WorkspaceError as error:
                found[name] = str(error)
        if "records" in found:
            return found
        if stores.records.get(Kind.STATE, [COPYING]):
            return {"records": UNFINISHED} | found
        if items := stores.records.count(Kind.ITEM):  # every item is in all three stores
            advice = f"it is empty, but the records have {items} items: to change a store's URL, use `kgrec copy`"
            found |= dict.fromkeys(empty, advice)
    return found
