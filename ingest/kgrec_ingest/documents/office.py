"""PDF and DOCX."""

import re
import threading
from contextlib import closing
from io import BytesIO
from pathlib import Path

from kgrec_ingest.documents.content import Content, heading_of
from kgrec_ingest.documents.files import MAX_DOCUMENT_BYTES, check_unpacked_size
from kgrec_ingest.errors import InputError

_PDFIUM = threading.Lock()  # PDFium is not thread-safe
_RUNS = "./w:r | ./*/w:r | ./w:sdt/w:sdtContent/w:r | .//m:t"  # the last is an equation's text


def read_pdf(content: bytes, path: Path) -> Content:
    import pypdfium2 as pdfium

    with _PDFIUM:
        try:
            document = pdfium.PdfDocument(content)
        except pdfium.PdfiumError as error:
            is_locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
            cause = "encrypted; save a copy with no password" if is_locked else "corrupt, or not a PDF file"
            raise InputError(cause, str(path)) from error
        with closing(document):
            about = document.get_metadata_dict()
            pages = []
            for page in document:
                with closing(page):
                    pages.append(page.get_textpage().get_text_bounded())
    paragraphs = [paragraph for page in pages for paragraph in _paragraphs(page)]
    if not paragraphs:
        raise InputError("has no text, so it is probably scanned; run OCR on it first", str(path))
    title = about["Title"] or heading_of(paragraphs)
    return Content(paragraphs, title, about["Author"], about["Keywords"], about["CreationDate"])


def _paragraphs(page: str) -> list[str]:
    """A PDF has only lines. One well short of the usual width ends a paragraph."""
    lines = [line.strip() for line in re.sub(r"[\x02\ufffe]\s*", "", page).splitlines() if line.strip()]
    usual = sorted(map(len, lines))[len(lines) // 2] if lines else 0
    ends = ("\n" if len(line) < usual * (0.9 if line[-1] in ".!?" else 0.6) else " " for line in lines)
    return "".join(line + end for line, end in zip(lines, ends, strict=True)).splitlines()


def read_docx(content: bytes, path: Path) -> Content:
    import docx

    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("encrypted, or in the old .doc format; save it as DOCX with no password", str(path))
    check_unpacked_size(content, MAX_DOCUMENT_BYTES, path)
    document = docx.Document(BytesIO(content))
    # Every paragraph, those in tables and text boxes too, with tracked insertions.
    paragraphs = [
        "".join(run.text or "" for run in paragraph.xpath(_RUNS))
        for paragraph in document.element.xpath("//w:p[not(ancestor::*[local-name()='Fallback'])]")
    ]
    headings = (p.text for p in document.paragraphs if p.style and re.match("Title|Heading", p.style.name or ""))
    about = document.core_properties
    title = about.title or next(filter(None, headings), "")
    return Content(paragraphs, title, about.author, about.keywords, str(about.created or ""))
