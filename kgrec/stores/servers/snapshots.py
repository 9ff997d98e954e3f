"""Snapshots in GridFS, each as one zip file, and the local folder that they are mapped from."""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import BadZipFile, ZipFile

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

    def local(self, id: str) -> Path | None:
        """None if the server no longer has the whole of it."""
        if Path(id).name != id or id.startswith("."):
            raise self._mongo.error(f"names a snapshot that kgrec did not publish: {id!r}")
        folder, draft = self._cache / id, self._cache / ".download"

        def fetch(db: Database[Any]) -> bool:
            shutil.rmtree(draft, ignore_errors=True)
            with suppress(NoFile, CorruptGridFile, BadZipFile), TemporaryFile() as file:
                GridFSBucket(db, BUCKET).download_to_stream(id, file)
                ZipFile(file).extractall(draft)
                draft.rename(folder)
            return folder.exists()

        with self._cache_lock():
            if not folder.exists() and not self._mongo.run(fetch):
                return None
            self._prune(id)
        return folder

    def _cache_lock(self) -> Any:
        from filelock import FileLock

        self._cache.mkdir(parents=True, exist_ok=True)
        return FileLock(self._cache.with_suffix(".lock"))

    def _prune(self, kept: str | None) -> None:
        for older in self._cache.iterdir():
            if older.name != kept:
                shutil.rmtree(older, ignore_errors=True)  # readers keep the files that they have mapped


def _delete(db: Database[Any], ids: dict[str, Any]) -> None:
    db[f"{BUCKET}.files"].delete_many({"_id": ids})
    db[f"{BUCKET}.chunks"].delete_many({"files_id": ids})
