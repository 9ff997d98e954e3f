"""Copying a whole workspace from its back ends to others."""

import json
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl

from kgrec.errors import WorkspaceError
from kgrec.jobs.context import Context
from kgrec.settings import Settings, load_settings
from kgrec.stores import BACK_ENDS, Stores
from kgrec.stores.health import COPYING
from kgrec.stores.protocols import ONLY_LOGGED, Kind

SETTINGS = "kgrec.toml"
STORED = [kind for kind in Kind if kind not in {*ONLY_LOGGED, Kind.JOB, Kind.STAGED}]


def copy(context: Context, folder: Path, other: Path, restore: bool) -> None:
    """The other workspace's stores are those in its own kgrec.toml: KGREC_ variables name this one's."""
    written = _written_settings(other)
    settings = load_settings(other, {name: written.get(name, getattr(Settings(), name)) for name in BACK_ENDS})
    with closing(Stores(other, settings)) as stores:
        ends = [(context.stores, folder), (stores, other)]
        (source, source_folder), (target, target_folder) = reversed(ends) if restore else ends
        if source.records.is_empty() and source.store("graph").is_empty():
            raise WorkspaceError(f"there is nothing to copy in {source_folder}")
        if source.records.get(Kind.STATE, [COPYING]):
            raise WorkspaceError(f"{source_folder} is itself a copy that has not finished")
        # Events may still come in. Everything else waits, so that the three stores agree.
        with source.records.lock("train"), source.records.lock("knowledge"), source.records.lock("people"):
            marker = {COPYING: sha256(str([source.locations(), target.locations()]).encode()).hexdigest()}
            with target.records.lock("copy"):
                if _make_ready(source, target, marker, target_folder):
                    _transfer(context, source, target)
                _copy_settings(source_folder, target_folder)
                target.records.delete(Kind.STATE, [COPYING])


def contents(stores: Stores) -> Iterator[tuple[str, Any]]:
    """All that the stores hold but the change log, part by part, in a form that is the same on any back end."""
    for kind in STORED:
        yield kind, stores.records.get(kind)
    yield "events", stores.records.events().rows()
    yield "graph", stores.store("graph").statements().sort(pl.all()).rows()
    yield "documents", stores.annotations.documents().rows()
    yield "annotations", stores.annotations.annotations().rows()
    snapshot = stores.records.snapshot()
    yield "snapshot", snapshot and snapshot.name


def _make_ready(source: Stores, target: Stores, marker: dict[str, str], target_folder: Path) -> bool:
    """Leave the target empty but for the marker, or return False if it is a whole copy already."""
    if target.records.get(Kind.STATE, [COPYING]) == marker:  # this copy was killed, and the source may have changed
        for name in BACK_ENDS:
            target.store(name).clear()
        target.records.delete(Kind.STATE, target.records.get(Kind.STATE).keys() - {COPYING})
    elif used := [name for name in BACK_ENDS if not target.store(name).is_empty()]:
        if all(ours == theirs for ours, theirs in zip(contents(source), contents(target), strict=True)):
            return False
        raise WorkspaceError(f"{target_folder} holds other data ({', '.join(used)}): copy into an empty workspace")
    target.records.put(Kind.STATE, marker)
    return True


def _transfer(context: Context, source: Stores, target: Stores) -> None:
    with context.progress("Copying the graph", None):
        target.store("graph").replace([], source.store("graph").statements())
    with context.progress("Copying the documents", None):
        target.annotations.put_documents(source.annotations.documents())
        target.annotations.replace([], source.annotations.annotations())
    with context.progress("Copying the records", None):
        for kind in STORED:
            target.records.put(kind, source.records.get(kind))
        if len(events := source.records.events()):
            target.records.add_events(events)
    with context.progress("Copying the snapshot", None):
        if snapshot := source.records.snapshot():
            target.records.publish(snapshot.name, snapshot, 0)
        # Read last, so that it names every event that was copied.
        target.records.restore_log(source.records.changes(0))


def _copy_settings(source: Path, target: Path) -> None:
    """The settings that shape results, where the target has none of its own. URLs belong to each workspace."""
    own = {*_written_settings(target), *BACK_ENDS}
    given = {name: value for name, value in _written_settings(source).items() if name not in own}
    if lines := [f"{name} = {_toml(value)}\n" for name, value in given.items() if "://" not in str(value)]:
        file = target / SETTINGS
        file.touch()
        draft = Path(shutil.copy(file, file.with_suffix(".new")))  # with its permissions, as it may hold passwords
        draft.write_text("".join(lines) + file.read_text("utf-8-sig"), "utf-8")
        draft.replace(file)


def _written_settings(folder: Path) -> dict[str, Any]:
    load_settings(folder, {})  # reports a bad file
    file = folder / SETTINGS
    return tomllib.loads(file.read_text("utf-8-sig")) if file.exists() else {}


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(entry)}" for name, entry in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
