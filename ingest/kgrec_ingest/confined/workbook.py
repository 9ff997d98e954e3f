"""The sheets of a workbook."""

from zipfile import BadZipFile

import fastexcel
import polars as pl

from kgrec_ingest.documents.files import MAX_TABLE_BYTES, check_unpacked_size
from kgrec_ingest.errors import InputError

# A workbook has no dates, only times, and a CSV export would write midnight as a date.
_TEXT = pl.all().fill_null("").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")


def run(content: bytes) -> dict[str, bytes]:
    """Each sheet that is not empty, as text cells in Arrow's own format."""
    try:
        if content.startswith(b"PK"):
            check_unpacked_size(content, MAX_TABLE_BYTES)
        book = fastexcel.read_excel(content)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        }
        frames = {name: sheet.to_polars() for name, sheet in sheets.items()}
    except (fastexcel.FastExcelError, BadZipFile) as error:
        raise InputError("not a workbook, or damaged or encrypted; save it again as XLSX or CSV, not zipped") from error
    return {name: frame.select(_TEXT).write_ipc(None).getvalue() for name, frame in frames.items() if len(frame)}
