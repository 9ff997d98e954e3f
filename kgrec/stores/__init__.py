"""Three store protocols, and their back ends, chosen by URL scheme."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from kgrec.errors import WorkspaceError
from kgrec.settings import Settings
from kgrec.stores.protocols import AnnotationStore, GraphStore, RecordStore

EMBEDDED = "sqlite"

# store -> the URL schemes of a back end -> its class, under kgrec.stores
BACK_ENDS = {
    "records": {
        EMBEDDED: "embedded.records:SqliteRecords",
        "mongodb mongodb+srv": "servers.records:MongoRecords",
    },
    "graph": {
        EMBEDDED: "embedded.graph:SqliteGraph",
        "neo4j neo4j+s neo4j+ssc bolt bolt+s bolt+ssc": "servers.graph:Neo4jGraph",
    },
    "annotations": {
        EMBEDDED: "embedded.annotations:SqliteAnnotations",
        "elasticsearch elasticsearch+https": "servers.elasticsearch:ElasticsearchAnnotations",
        "opensearch opensearch+https": "servers.opensearch:OpenSearchAnnotations",
    },
}
# module -> the package that has it
DRIVERS = {"pymongo": "pymongo", "neo4j": "neo4j", "elasticsearch": "elasticsearch", "opensearchpy": "opensearch-py"}


class Stores:
    """A workspace's stores, each opened when first used."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._opened: dict[str, Any] = {}

    @property
    def records(self) -> RecordStore:
        return self.store("records")

    @cached_property
    def graph(self) -> GraphStore:
        """The graph as jobs and queries see it: without users and groups."""
        from kgrec.stores.people import WithoutPeople

        return WithoutPeople(self.store("graph"))

    @property
    def annotations(self) -> AnnotationStore:
        return self.store("annotations")

    def store(self, name: str) -> Any:
        """The back end itself."""
        if name not in self._opened:
            self._opened.setdefault(name, self._open(name))
        return self._opened[name]

    def locations(self) -> list[str]:
        """Where each store is, with no credentials."""
        return [self.store(name).location for name in BACK_ENDS]

    def close(self) -> None:
        for store in self._opened.values():
            store.close()

    def _open(self, name: str) -> Any:
        url = getattr(self._settings, name)
        scheme = url.partition(":")[0]
        classes = {each: path for schemes, path in BACK_ENDS[name].items() for each in schemes.split()}
        if scheme not in classes:
            named = f" '{scheme}'" if url.startswith(f"{scheme}://") else ""  # anything else could be a password
            raise WorkspaceError(
                f"the {name} store has no back end{named}; its URL can start with: {', '.join(classes)}"
            )
        module, class_name = classes[scheme].split(":")
        try:
            back_end = getattr(import_module(f"{__name__}.{module}"), class_name)
        except ModuleNotFoundError as error:
            if error.name not in DRIVERS:
                raise
            raise WorkspaceError(f"{scheme}:// needs its driver: pip install {DRIVERS[error.name]}") from error
        if scheme == EMBEDDED:
            return back_end(url, self._folder)
        from kgrec.stores.servers.address import Address

        return back_end(Address.parse(url, name), self._folder, self._settings.retry_seconds)
