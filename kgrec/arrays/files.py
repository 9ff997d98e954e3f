"""Saving nested dataclasses as JSON and .npy files, and mapping them back. Nothing is ever pickled."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


def save(value: Any, folder: Path) -> Any:
    """Write the arrays in `value` to `folder`, and return JSON that describes the whole."""
    names: dict[int, str] = {}  # an array that several parts share is written once

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in names:
                names[id(value)] = f"{len(names)}.npy"
                np.save(folder / names[id(value)], value, allow_pickle=False)
            return {"array": names[id(value)]}
        if is_dataclass(value):
            parts = {field.name: describe(getattr(value, field.name)) for field in fields(value)}
            return {"class": type(value).__name__, "fields": parts}
        if isinstance(value, dict):
            return {"entries": [[key, describe(entry)] for key, entry in value.items()]}
        if isinstance(value, list | tuple):
            return [describe(entry) for entry in value]
        return value.item() if isinstance(value, np.generic) else value

    return describe(value)


def load(description: Any, folder: Path, find_class: Callable[[str], Any]) -> Any:
    @cache
    def mapped(name: str) -> np.ndarray:
        # Copy-on-write, as Numba would compile everything again for read-only arrays.
        return np.asarray(np.load(folder / name, mmap_mode="c", allow_pickle=False))

    def build(part: Any) -> Any:
        match part:
            case {"array": name}:
                return mapped(name)
            case {"class": name, "fields": parts}:
                return find_class(name)(**{field: build(entry) for field, entry in parts.items()})
            case {"entries": entries}:
                return {key: build(entry) for key, entry in entries}
            case list():
                return [build(entry) for entry in part]
        return part

    return build(description)
