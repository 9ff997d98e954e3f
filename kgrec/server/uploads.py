"""Uploaded files on disk, for as long as the ingest that reads them lasts."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from starlette.datastructures import UploadFile

from kgrec.errors import InputError

LONGEST_NAME = 250  # bytes


@contextmanager
def upload_folder(workspace: Path) -> Iterator[Path]:
    """Always the same folder, since a graph file replaces what the file at its path stated before."""
    folder = workspace / "uploads"
    with FileLock(workspace / "locks" / "uploads"):
        shutil.rmtree(folder, ignore_errors=True)  # what a killed server left
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def saved(uploads: Sequence[UploadFile], folder: Path) -> list[Path]:
    paths = [folder / _name(upload.filename or "") for upload in uploads]
    for upload, path in zip(uploads, paths, strict=True):
        if path.exists():
            raise InputError("two of the files have this name", path.name)
        with path.open("wb") as file:
            shutil.copyfileobj(upload.file, file)
    return paths


def as_uploaded(text: str, workspace: Path) -> str:
    """A message, with files under the names that they came with."""
    return text.replace(f"{workspace / 'uploads'}{os.sep}", "")


def _name(given: str) -> str:
    """Only the last part counts: the name is the client's word, and no path here."""
    name = re.split(r"[/\\]", given)[-1]
    if not name.strip(". ") or not name.isprintable() or len(name.encode()) > LONGEST_NAME:
        raise InputError(f"a file needs a name of at most {LONGEST_NAME} bytes, with no control characters")
    return name
