"""How a user's files reach a worker that shares no disk with them, and keep their own names in what it reports."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kgrec.background.board import Request, Task
from kgrec.background.lease import Lease
from kgrec.errors import InputError
from kgrec_ingest.documents import find_documents, read_documents
from kgrec_ingest.documents.files import MAX_DOCUMENT_BYTES, MAX_TABLE_BYTES, check_size
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables.grid import LINE
from kgrec_ingest.tables.relations import companion
from kgrec_ingest.tables.roles import ITEM_ROLES
from kgrec_ingest.tables.sources import open_table

T = TypeVar("T")

BATCH = 32  # documents: a few seconds' work
MOST_BATCHES = 250  # which keeps a job's record small


@dataclass
class Upload:
    member: str  # its path in the staged files
    name: str  # as the user knows it
    id: str  # a document's id, or a table's real path


def in_batches(values: Sequence[T], least: int = BATCH) -> dict[str, Sequence[T]]:
    size = max(least, -(-len(values) // MOST_BATCHES))
    return {str(start // size + 1): values[start : start + size] for start in range(0, len(values), size)}


def upload(lease: Lease) -> list[Task]:
    """Stage the request's files. Returns the tasks that are to come before the last one."""
    request = lease.job.request
    # A retry may come from another folder.
    here = Path() if Path.cwd() == Path(request.folder) else Path(request.folder)
    paths = [here / argument for argument in request.arguments]
    if request.command == "documents":
        return _upload_documents(lease, paths)
    uploads = [Upload(f"{number}/{path.name}", str(path), str(path.resolve())) for number, path in enumerate(paths)]
    files: dict[str, Path] = {}
    for number, path in enumerate(paths):
        if path.is_file():
            check_size(path.stat().st_size, MAX_TABLE_BYTES, path)
        files |= {f"{number}/{name}": path.parent / name for name in (path.name, *_attached(request, path))}
    _put(lease, "tables", uploads, files)
    return [Task("plan")] if request.command == "items" else []


def download(lease: Lease, name: str, scratch: Path) -> dict[Path, Upload]:
    folder = lease.get_files(name, scratch)
    return {folder / upload.member: upload for upload in lease.get(f"names of {name}", list[Upload])}


def as_named(text: str, files: dict[Path, Upload]) -> str:
    """With the user's own paths in the place of this worker's."""
    for path, upload in files.items():
        text = text.replace(str(path), upload.name)
    return text


def renamed(refusals: list[Refusal], files: dict[Path, Upload]) -> list[Refusal]:
    return [Refusal(as_named(one.file, files), one.line, as_named(one.cause, files)) for one in refusals]


def _upload_documents(lease: Lease, paths: list[Path]) -> list[Task]:
    found, wanted = find_documents(paths), []
    for file in found.records:
        if not os.access(file.path, os.R_OK) or file.path.stat().st_size > MAX_DOCUMENT_BYTES:
            found.refusals += read_documents([file]).refusals  # which says why, and reads none of it
        else:
            wanted.append(file)
    lease.put("found", found.holding([file.id for file in found.records]))
    batches = in_batches(wanted)
    for part, files in batches.items():
        uploads = [Upload(f"{number}/{file.path.name}", str(file.path), file.id) for number, file in enumerate(files)]
        _put(lease, f"batch {part}", uploads, {upload.member: Path(upload.name) for upload in uploads})
    return [Task("batch", part) for part in batches]


def _put(lease: Lease, name: str, uploads: list[Upload], files: dict[str, Path]) -> None:
    lease.put(f"names of {name}", uploads)
    lease.put_files(name, files)


def _attached(request: Request, table: Path) -> list[str]:
    """The files in a table's folder that are read with it. The worker refuses the rows that name others."""
    if request.command == "graph" and (other := companion(table)):
        return [other.name]
    if request.command != "items" or not table.is_file():
        return []
    try:
        grid = open_table(table, ITEM_ROLES, request.options.get("columns"))
    except InputError:  # MARC, or a table that the worker will refuse
        return []
    folder, names = table.parent.resolve(), []
    for cell in filter(None, grid.rows["file"].unique()) if "file" in grid.names else ():
        name = cell.replace("\\", "/").replace("\0", "")
        real = Path(os.path.realpath(folder / name))
        if real.is_relative_to(folder) and real.is_file():
            if real.relative_to(folder) != Path(os.path.normpath(name)):
                cause = f"in the background, the file '{cell}' must be a path relative to the table, and no link"
                raise InputError(cause, str(table), grid.rows.filter(file=cell)[LINE][0])
            names.append(real.relative_to(folder).as_posix())
    return names
