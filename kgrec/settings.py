"""A workspace's settings: its `kgrec.toml`, overridden by `KGREC_*` variables."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any

import msgspec

from kgrec.errors import WorkspaceError
from kgrec_ingest.names import DEFAULT_NAME_MODEL
from kgrec_ingest.neural import DEFAULT_EMBEDDING_MODEL

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]

SKIP = "skip"
ACTIONS = {
    "": 1.0,
    "download": 1.0,
    "share": 0.8,
    "comment": 0.6,
    "collect": 0.4,
    "click": 0.2,
    "browse": 0.1,
    SKIP: 0.0,
}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    records: str = "sqlite:records.db"
    graph: str = "sqlite:graph.db"
    annotations: str = "sqlite:annotations.db"
    retry_seconds: Annotated[float, msgspec.Meta(ge=0)] = 60  # how long to wait for a server that is away
    broker: str = ""  # Redis, for background jobs
    lease_seconds: Annotated[float, msgspec.Meta(ge=1)] = 30  # how long a silent worker keeps its task
    retrain_minutes: Annotated[float, msgspec.Meta(ge=0)] = 0  # how often workers train, if at all
    actions: dict[str, Share] = {}  # a weight of 0 is a dislike
    rating_scale: tuple[float, float] | None = None
    consensus_weight: Share = 0.8  # w1: the group's mean score, against its agreement
    encoder: str = DEFAULT_EMBEDDING_MODEL  # or "none"
    names: str = DEFAULT_NAME_MODEL  # a hub name, a folder, "spacy:PIPELINE" or "none"
    seed: int = 0
    models: dict[str, dict[str, Any]] = {}  # each model checks its own

    def __post_init__(self) -> None:
        if self.rating_scale and self.rating_scale[0] >= self.rating_scale[1]:
            raise ValueError("rating_scale must be [lowest, highest]")

    @property
    def action_weights(self) -> dict[str, float]:
        return ACTIONS | {action.lower(): weight for action, weight in self.actions.items()}


def load_settings(folder: Path, overrides: dict[str, Any]) -> Settings:
    file = folder / "kgrec.toml"
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}
        for name in Settings.__struct_fields__:
            if text := os.environ.get(f"KGREC_{name.upper()}"):
                values[name] = tomllib.loads(f"value = {text}")["value"] if text[0] in "[{" else text
        return msgspec.convert(values | overrides, Settings, strict=False)
    except ValueError as error:
        raise WorkspaceError(f"bad settings in {file} or a KGREC_ variable: {error}") from error
