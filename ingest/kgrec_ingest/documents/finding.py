"""Which files are documents, and their ids."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kgrec_ingest.documents.reading import READERS, UNSUPPORTED
from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Reading, Refusal


@dataclass(frozen=True)
class DocumentFile:
    id: str
    path: Path


def find_documents(paths: Iterable[str | Path]) -> Reading[list[DocumentFile]]:
    """The documents among these files and folders, in order of id. Hidden files are left out."""
    found: dict[str, DocumentFile] = {}
    refusals: list[Refusal] = []
    for root in sorted({Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)}):
        if not root.exists():
            raise InputError("no such file or folder", str(root))
        for path in _walk(root, refusals) if root.is_dir() else [root]:
            id = path.relative_to(root).as_posix() if root.is_dir() else path.name
            real = Path(os.path.realpath(path))
            if root.is_dir() and not real.is_relative_to(root.resolve()):
                cause = "a link that leads outside the folder"
            elif not path.is_file():
                cause = "not an ordinary file; links to folders are not followed"
            elif path.suffix.lower() not in READERS:
                cause = UNSUPPORTED
            elif found.setdefault(id, DocumentFile(id, path)).path.resolve() != real:
                cause = f"has the same id, {id!r}, as {found[id].path}; ingest the folder that holds both"
            else:
                continue
            refusals.append(Refusal(str(path), None, cause))
    return Reading([found[id] for id in sorted(found)], refusals)


def _walk(root: Path, refusals: list[Refusal]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        refusals.append(Refusal(error.filename, None, f"cannot be read: {error.strerror}"))

    for folder, folders, files in os.walk(root, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        # Word keeps a hidden "~$" file beside each open document.
        yield from (Path(folder, name) for name in sorted(files + links) if not name.startswith((".", "~$")))
