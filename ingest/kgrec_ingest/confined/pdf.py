"""The text of a PDF file."""

from contextlib import closing

import pypdfium2 as pdfium

from kgrec_ingest.errors import InputError


def run(content: bytes) -> tuple[dict[str, str], list[str], list[int]]:
    """Its properties, each page's text, and the numbers of the pages that have a picture and no text."""
    pages, scanned = [], []
    try:
        with closing(pdfium.PdfDocument(content)) as document:
            for number, page in enumerate(document, 1):
                with closing(page):
                    pages.append(page.get_textpage().get_text_bounded())
                    if not pages[-1].strip() and any(page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                        scanned.append(number)
            return document.get_metadata_dict(), pages, scanned
    except (pdfium.PdfiumError, UnicodeError) as error:
        is_locked = getattr(error, "err_code", 0) in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        cause = "encrypted; save a copy with no password" if is_locked else "corrupt, or not a PDF file"
        raise InputError(cause) from error
