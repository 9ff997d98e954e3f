"""Which files are documents, and their ids."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kgrec_ingest.documents.reading import READERS, UNSUPPORTED
from kgrec_ingest.errors import InputError
from kgrec_ingest.ids import CALL, IS_CALL
from kgrec_ingest.records import Reading, Refusal


@dataclass(frozen=True)
class DocumentFile:
    id: str
    path: Path


def find_documents(paths: Iterable[str | Path]) -> Reading[list[DocumentFile]]:
    """The documents among these files and folders, in order of id. Hidden files are left out."""
    found: dict[str, DocumentFile] = {}
    reading: Reading[list[DocumentFile]] = Reading([])
    for root in sorted({Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)}):
        if not root.exists():
            raise InputError("no such file or folder", str(root))
        for path in _walk(root, reading) if root.is_dir() else [root]:
            id = path.relative_to(root).as_posix() if root.is_dir() else path.name
            real = Path(os.path.realpath(path))
            if root.is_dir() and not real.is_relative_to(root.resolve()):
                cause = "a link that leads outside the folder"
            elif not path.is_file():
                cause = "not an ordinary file; links to folders are not followed"
            elif path.suffix.lower() not in READERS:
                cause = UNSUPPORTED
            elif re.search(r"[\x00-\x1f\ud800-\udfff]", id):
                cause = "its name is not UTF-8, or holds a control character; rename it"
            elif re.search(CALL, id):
                cause = f"its name {IS_CALL}; rename it"
            elif found.setdefault(id, DocumentFile(id, path)).path.resolve() != real:
                cause = f"has the same id, {id!r}, as {found[id].path}; ingest the folder that holds both"
            else:
                continue
            reading.refusals.append(Refusal(str(path).encode(errors="replace").decode(), None, cause))
            reading.refused_ids.add(id)
    reading.records = [found[id] for id in sorted(found)]
    return reading


def _walk(root: Path, reading: Reading[list[DocumentFile]]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        reading.nameless = Refusal(error.filename, None, f"cannot be read: {error.strerror}")
        reading.refusals.append(reading.nameless)

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        # Word keeps a hidden "~$" file beside each open document.
        yield from (Path(folder, name) for name in sorted(files + links) if not name.startswith((".", "~$")))
