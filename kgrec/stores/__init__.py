"""Three store protocols, and their back ends, chosen by URL scheme."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from kgrec.errors import WorkspaceError
from kgrec.settings import Settings
from kgrec.stores.protocols import AnnotationStore, GraphStore, RecordStore

# store -> URL scheme -> class, which takes the URL and the workspace's folder
BACK_ENDS = {
    "records": {"sqlite": "kgrec.stores.embedded.records:SqliteRecords"},
    "graph": {"sqlite": "kgrec.stores.embedded.graph:SqliteGraph"},
    "annotations": {"sqlite": "kgrec.stores.embedded.annotations:SqliteAnnotations"},
}


class Stores:
    """A workspace's stores, each opened when first used."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings

    @cached_property
    def records(self) -> RecordStore:
        return self._open("records")

    @cached_property
    def graph(self) -> GraphStore:
        return self._open("graph")

    @cached_property
    def annotations(self) -> AnnotationStore:
        return self._open("annotations")

    def close(self) -> None:
        for name in BACK_ENDS:
            if store := vars(self).pop(name, None):
                store.close()

    def _open(self, name: str) -> Any:
        url = getattr(self._settings, name)
        scheme = url.partition(":")[0]
        if scheme not in BACK_ENDS[name]:
            known = ", ".join(BACK_ENDS[name])
            raise WorkspaceError(f"the {name} store has no back end '{scheme}'; its URL can start with: {known}")
        module, class_name = BACK_ENDS[name][scheme].split(":")
        return getattr(import_module(module), class_name)(url, self._folder)
