"""A trained, immutable state: a JSON manifest and the arrays that it names."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from kgrec.arrays import files
from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue, Edges, Tags
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Feedback, Histories
from kgrec.data.likeness import Embeddings, Features
from kgrec.errors import WorkspaceError
from kgrec.models import MODELS, model_class
from kgrec.models.base import Model
from kgrec.models.fused.groups import GroupRanker, GroupSources
from kgrec.models.fused.network import Network
from kgrec.models.fused.panel import Panel
from kgrec.models.fused.ranker import Ranker
from kgrec.models.fused.signals import Signal
from kgrec.stores.protocols import RecordStore
from kgrec.text.tfidf import TermWeights

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PARTS = (Rows, IdMap, Strings, Catalogue, Edges, Features, Tags, Dataset, Feedback, Histories, TermWeights, Embeddings)
FUSED_PARTS = (Panel, Signal, Ranker, Network, GroupRanker, GroupSources)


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

    @classmethod
    def load(cls, folder: Path) -> Snapshot:
        manifest = json.loads((folder / MANIFEST).read_text("utf-8"))
        if manifest["format"] != FORMAT_VERSION:
            raise WorkspaceError(
                f"{folder} has format version {manifest['format']}, and this kgrec reads {FORMAT_VERSION}: "
                "upgrade kgrec, or run `kgrec train` again"
            )
        return files.load(manifest["snapshot"], folder, _find_class)

    @classmethod
    def published(cls, records: RecordStore) -> Snapshot | None:
        while folder := records.snapshot():
            try:
                return cls.load(folder)
            except (OSError, ValueError, EOFError) as error:
                if records.snapshot() == folder:  # otherwise a newer one replaced it while it was read
                    raise WorkspaceError(f"{folder} is damaged ({error}): run `kgrec train` again") from error
        return None


def _find_class(name: str) -> type:
    for part in (Snapshot, *PARTS, *FUSED_PARTS):
        if part.__name__ == name:
            return part
    return model_class(next((model for model, path in MODELS.items() if path.endswith(f":{name}")), name))
