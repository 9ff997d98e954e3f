"""Recommendations that say why, from a knowledge graph."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from kgrec.errors import (
    InputError,
    KgrecError,
    KgrecWarning,
    ModelUnavailableError,
    NotFoundError,
    WorkspaceError,
)

if TYPE_CHECKING:
    from kgrec.jobs.context import Progress
    from kgrec.workspace import Workspace

__all__ = [
    "InputError",
    "KgrecError",
    "KgrecWarning",
    "ModelUnavailableError",
    "NotFoundError",
    "WorkspaceError",
    "open",
]

DEFAULT_FOLDER = "kgrec-workspace"


def open(
    folder: str | os.PathLike[str] | None = None, *, progress: Progress | None = None, **settings: Any
) -> Workspace:
    """The workspace in `folder`, or in KGREC_WORKSPACE. Keywords override its kgrec.toml."""
    from kgrec.workspace import Workspace

    return Workspace(folder or os.environ.get("KGREC_WORKSPACE") or DEFAULT_FOLDER, progress, settings)
