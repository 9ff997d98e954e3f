"""Reading many documents, each by its type."""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from kgrec_ingest.documents.files import MAX_DOCUMENT_BYTES, MEGABYTE, read_bytes
from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Item, Reading, Refusal

if TYPE_CHECKING:
    from kgrec_ingest.documents.finding import DocumentFile

# By name, so that a parser is imported only when a file needs it.
READERS = {
    ".pdf": "office.read_pdf",
    ".docx": "office.read_docx",
    **dict.fromkeys([".html", ".htm", ".xhtml"], "markup.read_html"),
    **dict.fromkeys([".xml", ".rss", ".atom", ".marcxml"], "markup.read_xml"),
    **dict.fromkeys([".mrc", ".marc"], "markup.read_records"),
    **dict.fromkeys([".md", ".markdown"], "plain.read_markdown"),
    ".txt": "plain.read_text",
}
UNSUPPORTED = "not a supported type; use PDF, DOCX, HTML, XML, MARC, TXT or Markdown"

# Starting workers takes about a second, which a few small files do not repay.
PARALLEL_FILES = 100
PARALLEL_BYTES = 16 * MEGABYTE


def read_documents(files: Sequence["DocumentFile"], on_done: Callable[[], None] = lambda: None) -> Reading[list[Item]]:
    """The documents in the order given. `on_done` is called once for each file."""
    results: Iterable[Item | Refusal] = (_read(file.id, file.path, str(file.path)) for file in files)
    costly = [f.path for f in files if f.path.suffix.lower() not in (".txt", ".md") and f.path.is_file()]
    if len(costly) >= PARALLEL_FILES or (len(costly) > 1 and sum(p.stat().st_size for p in costly) > PARALLEL_BYTES):
        from joblib import Parallel, delayed

        # loky neither forks nor imports the caller's script again. Its workers may be in another folder.
        jobs = (delayed(_read)(file.id, file.path.absolute(), str(file.path)) for file in files)
        results = Parallel(n_jobs=-1, backend="loky", return_as="generator")(jobs)
    reading: Reading[list[Item]] = Reading([])
    for result in results:
        if isinstance(result, Item):
            reading.records.append(result)
        else:
            reading.refusals.append(result)
        on_done()
    return reading


def _read(id: str, path: Path, file: str) -> Item | Refusal:
    if path.suffix.lower() not in READERS:
        return Refusal(file, None, UNSUPPORTED)
    module, name = READERS[path.suffix.lower()].split(".")
    reader = getattr(import_module(f"kgrec_ingest.documents.{module}"), name)
    try:
        content = read_bytes(path, MAX_DOCUMENT_BYTES)
        item: Item = reader(content, path).item(id, path) if content.strip() else Item(id)
    except InputError as error:
        return Refusal(file, error.line, error.cause)
    except RecursionError:
        return Refusal(file, None, "is nested too deeply")
    except Exception as error:  # parsers raise almost anything on a damaged file, and the rest must go on
        return Refusal(file, None, f"corrupt, or not a {path.suffix} file ({type(error).__name__}: {error})")
    return item if item.text else Refusal(file, None, "is empty, or holds no text")
