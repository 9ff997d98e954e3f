"""Find a pretrained model's files: in a folder, in the hub's cache, or on the hub."""

import json
import sys
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from kgrec_ingest.errors import InputError, ModelUnavailableError

# Data only: no code and no pickle is ever fetched.
_SETTINGS = ["*.json", "*.model", "vocab.txt", "merges.txt", "*_Dense/model.safetensors"]
_WEIGHTS = ["model.safetensors", "model-*-of-*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*"]
_PATIENCE_SECONDS = 10


def model_folder(model: str) -> Path:
    """The folder of a model, downloaded if need be. A cached model costs no network call."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _cached(model) or _download(model)
    if not _holds_model(folder):
        raise InputError(
            "this is no model that kgrec can load: it needs config.json and model.safetensors "
            "(pickled weights are never loaded; convert them with save_pretrained)",
            model,
        )
    return folder


def read_settings(file: Path) -> Any:
    """One of a model's JSON files. Most are optional, so an absent one is empty."""
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}", str(file)) from error


def _holds_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(any(folder.glob(name)) for name in _WEIGHTS)


def _snapshot(model: str, files: list[str], offline: bool = False) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(model, allow_patterns=files, ignore_patterns=_OTHER_RUNTIMES, local_files_only=offline)
    )


def _cached(model: str) -> Path | None:
    with suppress(OSError, ValueError):
        # Asking for the weights alone accepts what other libraries cached, with fewer settings files.
        if _holds_model(folder := _snapshot(model, _WEIGHTS, offline=True)):
            return folder
    return None


def _download(model: str) -> Path:
    from huggingface_hub import model_info
    from huggingface_hub.utils import disable_progress_bars

    try:
        model_info(model, timeout=_PATIENCE_SECONDS)  # the download itself would wait and retry for long
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            _snapshot(model, _SETTINGS)
            return _snapshot(model, _WEIGHTS)  # last, so that a broken-off download never looks whole
    except Exception as error:  # the hub client lets its HTTP library's own errors through
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelUnavailableError(
            f"The model {model} is no folder, is not cached, and could not be downloaded ({cause}). "
            f"Check its name and connect to the network once, or run `hf download {model} --local-dir FOLDER` "
            "on another machine and name a copy of that folder as the model."
        ) from error
