"""A file's bytes and text, within a size limit."""

import gzip
import re
import warnings
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

from kgrec_ingest.errors import InputError

MEGABYTE = 2**20
MAX_TABLE_BYTES = 2048 * MEGABYTE
MAX_DOCUMENT_BYTES = 256 * MEGABYTE

# Among all the encodings that exist, a few accented letters fit too many to choose from. Even cp1257 claims "Zoë".
CODE_PAGES = [f"cp{number}" for number in (*range(1250, 1257), 874, 932, 949, 950)]
ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", *CODE_PAGES]


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        check_size(path.stat().st_size, limit, path)
        buffer = BytesIO()
        with path.open("rb") as file:
            while block := file.read(MEGABYTE):  # a pipe has no size
                check_size(buffer.tell() + buffer.write(block), limit, path)
        if not buffer.getvalue().startswith(b"\x1f\x8b"):
            return buffer.getvalue()
        buffer.seek(0)
        with gzip.open(buffer) as packed:
            while packed.read(MEGABYTE):  # measured first, which takes no memory
                check_size(packed.tell(), limit, path)
            size = packed.tell()
            packed.seek(0)
            return packed.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: not a whole gzip file ({error})", str(path)) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from error


def check_unpacked_size(content: bytes, limit: int, path: Path | None = None) -> None:
    """Office files are zip archives, which can be tiny and still unpack to gigabytes."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), limit, path)


def check_size(size: int, limit: int, path: Path | None = None) -> None:
    if size > limit:
        raise InputError(f"holds more than the limit of {limit // MEGABYTE} MB; split it", str(path) if path else None)


def decode(content: bytes, path: Path) -> str:
    """The text, with "\\n" for every kind of line end."""
    try:
        text = content.decode("utf-8-sig")  # a detector takes some valid UTF-8 for binary data
    except UnicodeDecodeError:
        text = _detected(content, path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detected(content: bytes, path: Path) -> str:
    import chardet

    encoding = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content))["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError("not text in a known encoding; save it as UTF-8", str(path), line) from error
    if not encoding.lower().startswith("utf") and (letter := re.search(r"[^\x00-\x7f]", text)):
        sample = " ".join(text[max(letter.start() - 12, 0) : letter.end() + 12].split())
        cause = f"is not UTF-8, and was read as {encoding}; if {sample!r} looks wrong, save it as UTF-8"
        warnings.warn(f"{path} {cause}", UnicodeWarning, stacklevel=1)
    return text
