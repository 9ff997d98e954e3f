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
    check_size(int(frame.estimated_size()), MAX_TABLE_BYTES)  # which counts a repeated text each time
    return frame.write_ipc(None).getvalue()
