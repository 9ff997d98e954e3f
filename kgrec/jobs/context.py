"""What every job is given."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from kgrec.settings import Settings
from kgrec.stores import Stores

Advance = Callable[[int], None]
# Called with a stage's name and its size, if that is known.
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def silent(stage: str, total: int | None) -> Iterator[Advance]:
    yield lambda done: None


@dataclass(frozen=True)
class Context:
    stores: Stores
    settings: Settings
    progress: Progress = silent

    def knowledge_lock(self) -> AbstractContextManager[object]:
        """Held while items, the graph and annotations change, since those span all three stores."""
        return self.stores.records.lock("knowledge")
