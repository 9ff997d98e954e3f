"""Snapshots in GridFS, each as one zip file, and the local folder that they are mapped from."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import BadZipFile, ZipFile

from filelock import BaseFileLock, FileLock
from gridfs import GridFSBucket
from gridfs.errors import CorruptGridFile, NoFile
from pymongo.database import Database

from kgrec.stores.servers.mongo import Mongo

BUCKET = "snapshots"


class Snapshots:
    def __init__(self, mongo: Mongo, cache: Path) -> None:
        self._mongo, self._cache = mongo, cache

    def upload(self, id: str, folder: Path) -> None:
        with TemporaryFile() as file:
            with ZipFile(file, "w") as archive:
                for path in sorted(folder.rglob("*")):
                    archive.write(path, path.relative_to(folder))

            def send(db: Database[Any]) -> None:
                _delete(db, {"$eq": id})  # what an earlier try left
                file.seek(0)
                GridFSBucket(db, BUCKET).upload_from_stream_with_id(id, f"{id}.zip", file)

            self._mongo.run(send)

    def keep_only(self, id: str | None) -> None:
        self._mongo.run(lambda db: _delete(db, {"$ne": id}))
        with self._cache_lock():
            self._prune(id)

    def local(self, published: Callable[[], str | None]) -> Path | None:
        """The folder of the snapshot that `published` names, fetched if need be. Older ones are deleted."""
        with self._cache_lock():
            id = published()
            while id and not self._folder(id).exists() and not self._mongo.run(partial(self._fetch, id)):
                id, lost = published(), id
                if id == lost:  # otherwise a newer one replaced it while it was fetched
                    raise self._mongo.error(f"has lost part of the snapshot {id}: run `kgrec train` again")
            self._prune(id)
        return self._folder(id) if id else None

    def _folder(self, id: str) -> Path:
        if Path(id).name != id or id.startswith("."):
            raise self._mongo.error(f"names a snapshot that kgrec did not publish: {id!r}")
        return self._cache / id

    def _fetch(self, id: str, db: Database[Any]) -> bool:
        draft = self._cache / ".download"
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(NoFile, CorruptGridFile, BadZipFile), TemporaryFile() as file:
            GridFSBucket(db, BUCKET).download_to_stream(id, file)
            ZipFile(file).extractall(draft)
            draft.rename(self._folder(id))
        return self._folder(id).exists()

    def _cache_lock(self) -> BaseFileLock:
        self._cache.mkdir(parents=True, exist_ok=True)
        return FileLock(self._cache.with_suffix(".lock"))

    def _prune(self, kept: str | None) -> None:
        for older in self._cache.iterdir():
            if older.name != kept:
                shutil.rmtree(older, ignore_errors=True)  # readers keep the files that they have mapped


def _delete(db: Database[Any], ids: dict[str, Any]) -> None:
    db[f"{BUCKET}.files"].delete_many({"_id": ids})
    db[f"{BUCKET}.chunks"].delete_many({"files_id": ids})
