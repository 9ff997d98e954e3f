"""A file's bytes and text, within a size limit."""

import gzip
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

from charset_normalizer import from_bytes

from kgrec_ingest.errors import InputError

MEGABYTE = 2**20
MAX_TABLE_BYTES = 2048 * MEGABYTE
MAX_DOCUMENT_BYTES = 256 * MEGABYTE

# Among all the encodings that exist, a few accented letters fit too many to choose from.
ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030"]


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if its name ends in .gz."""
    try:
        _check_size(path.stat().st_size, limit, path)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        content = BytesIO()
        with gzip.open(path) as packed:
            while block := packed.read(MEGABYTE):
                content.write(block)
                _check_size(content.tell(), limit, path)
        return content.getvalue()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"not a whole gzip file ({error})", str(path)) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(path)) from error


def check_unpacked_size(content: bytes, limit: int, path: Path) -> None:
    """Office files are zip archives, which can be tiny and still unpack to gigabytes."""
    with zipfile.ZipFile(BytesIO(content)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), limit, path)


def _check_size(size: int, limit: int, path: Path) -> None:
    if size > limit:
        raise InputError(f"holds more than the limit of {limit // MEGABYTE} MB; split it", str(path))


def decode(content: bytes, path: Path) -> str:
    """The text, with "\\n" for every kind of line end."""
    try:
        text = content.decode("utf-8-sig")  # a detector takes some valid UTF-8 for Chinese
    except UnicodeDecodeError as error:
        match = from_bytes(content, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise InputError("not text in a known encoding; save it as UTF-8", str(path)) from error
        text = str(match)
    return text.replace("\r\n", "\n").replace("\r", "\n")
