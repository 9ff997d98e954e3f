"""Where a training in this process keeps its neural models' checkpoints."""

import shutil
from pathlib import Path


class CheckpointFolder:
    def __init__(self, workspace: Path) -> None:
        self._folder = workspace / "checkpoints"

    def get(self, name: str) -> bytes:
        file = self._folder / name
        return file.read_bytes() if file.exists() else b""

    def put(self, name: str, state: bytes) -> None:
        """A kill leaves the last one whole."""
        self._folder.mkdir(exist_ok=True)
        partial = self._folder / f"{name}.partial"
        partial.write_bytes(state)
        partial.replace(self._folder / name)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
