"""A Parquet file, unpacked."""

from io import BytesIO

import polars as pl

from kgrec_ingest.documents.files import MAX_TABLE_BYTES, check_size
from kgrec_ingest.errors import InputError


def run(content: bytes) -> bytes:
    """The table in Arrow's own format."""
    try:
        frame = pl.read_parquet(BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"not a whole Parquet file ({error})") from error
    check_size(sum(map(_text_size, frame)), MAX_TABLE_BYTES)
    return frame.write_ipc(None).getvalue()


def _text_size(column: pl.Series) -> int:
    """A text that many rows share is held once here, and once for each row later."""
    if column.dtype == pl.Struct:
        return sum(map(_text_size, column.struct.unnest()))
    if column.dtype.is_nested():
        return _text_size(column.explode())
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        column = column.cast(pl.String).cast(pl.Binary)
    return int(column.bin.size().cast(pl.Int64).sum()) if column.dtype == pl.Binary else 0
