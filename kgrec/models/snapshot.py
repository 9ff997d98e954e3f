"""A trained, immutable state: a JSON manifest and the arrays that it names."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from kgrec.arrays import files
from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue, Edges, Tags
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Feedback, Histories, Log
from kgrec.data.likeness import Embeddings, Features
from kgrec.errors import WorkspaceError
from kgrec.models import MODELS, model_class
from kgrec.models.base import Model
from kgrec.stores.protocols import RecordStore
from kgrec.text.tfidf import TermWeights

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
ARRAYS = (Rows, IdMap, Strings, TermWeights)
DATA = (Catalogue, Edges, Features, Tags, Embeddings, Dataset, Feedback, Histories, Log)


@dataclass
class Snapshot:
    id: str  # when it was trained
    data: Dataset
    models: dict[str, Model]
    default: str
    covers: int  # the last entry of the change log that training saw
    encoder: str  # the model that made the catalogue's embeddings, or "none"

    def __post_init__(self) -> None:
        self.models = dict(sorted(self.models.items()))  # they are fitted in parallel, and finish in any order

    def save(self, folder: Path) -> None:
        manifest = {"format": FORMAT_VERSION, "snapshot": files.save(self, folder)}
        (folder / MANIFEST).write_text(json.dumps(manifest), "utf-8")

    def publish(self, records: RecordStore) -> None:
        with TemporaryDirectory() as folder:
            self.save(Path(folder))
            records.publish(self.id, Path(folder), self.covers)

    @classmethod
    def load(cls, folder: Path) -> Snapshot:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        if manifest["format"] != FORMAT_VERSION:
            raise WorkspaceError(
                f"{folder} has format version {manifest['format']}, and this kgrec reads {FORMAT_VERSION}: "
                "upgrade kgrec, or run `kgrec train` again"
            )
        return files.load(manifest["snapshot"], folder, _Classes().__getitem__)

    @classmethod
    def published(cls, records: RecordStore) -> Snapshot | None:
        while folder := records.snapshot():
            try:
                return cls.load(folder)
            except (OSError, ValueError, EOFError) as error:
                if records.snapshot() == folder:  # otherwise a newer one replaced it while it was read
                    raise WorkspaceError(f"{folder} is damaged ({error}): run `kgrec train` again") from error
        return None


class _Classes(dict[str, type]):
    """The only classes that a manifest can name. A model is imported when it is met, and brings its parts."""

    def __init__(self) -> None:
        super().__init__((part.__name__, part) for part in (Snapshot, *ARRAYS, *DATA))

    def __missing__(self, name: str) -> type:
        model = model_class(next((model for model, path in MODELS.items() if path.endswith(f":{name}")), name))
        self.update((part.__name__, part) for part in model.parts)
        return model
