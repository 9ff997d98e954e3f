"""PDF and DOCX."""

import re
from io import BytesIO
from pathlib import Path

from kgrec_ingest.confined import confined
from kgrec_ingest.documents.content import Content, heading_of
from kgrec_ingest.documents.files import MAX_DOCUMENT_BYTES, check_unpacked_size
from kgrec_ingest.errors import InputError

SHOWN_PAGES = 20
_NOTES = ("/word/footnotes.xml", "/word/endnotes.xml")
_RUNS = "./w:r | ./*/w:r | ./w:sdt/w:sdtContent/w:r | .//m:t"  # the last is an equation's text


def read_pdf(content: bytes, path: Path) -> Content:
    about, pages, scanned = confined("pdf", content, file=str(path))
    paragraphs = [paragraph for page in pages for paragraph in _paragraphs(page)]
    if not paragraphs:
        raise InputError("has no text, so it is probably scanned; run OCR on it first", str(path))
    title = about["Title"] or heading_of(paragraphs)
    numbers = ", ".join(map(str, scanned[:SHOWN_PAGES])) + ", ..." * (len(scanned) > SHOWN_PAGES)
    note = f"only a picture on {len(scanned)} of its {len(pages)} pages ({numbers}); if they are scans, run OCR on it"
    return Content(paragraphs, title, about["Author"], about["Keywords"], about["CreationDate"], note * bool(scanned))


def _paragraphs(page: str) -> list[str]:
    """A PDF has only lines. One well short of the usual width ends a paragraph."""
    lines = [line.strip() for line in re.sub(r"[\x02\ufffe]\s*", "", page).splitlines() if line.strip()]
    usual = sorted(map(len, lines))[len(lines) // 2] if lines else 0
    ends = ("\n" if len(line) < usual * (0.9 if line[-1] in ".!?" else 0.6) else " " for line in lines)
    return "".join(line + end for line, end in zip(lines, ends, strict=True)).splitlines()


def read_docx(content: bytes, path: Path) -> Content:
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import qn

    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("encrypted, or in the old .doc format; save it as DOCX with no password", str(path))
    check_unpacked_size(content, MAX_DOCUMENT_BYTES, path)
    document = docx.Document(BytesIO(content))
    notes = [parse_xml(part.blob) for part in document.part.package.iter_parts() if part.partname in _NOTES]
    # Every paragraph, those in tables and text boxes too, with tracked insertions.
    paragraphs = [
        "".join(run.text or "" for run in paragraph.xpath(_RUNS))
        for root in (document.element, *notes)
        for paragraph in root.iter(qn("w:p"))
        if next(paragraph.iterancestors("{*}Fallback"), None) is None
    ]
    headings = (p.text for p in document.paragraphs if p.style and re.match("Title|Heading", p.style.name or ""))
    about = document.core_properties
    title = about.title or next(filter(None, headings), "")
    return Content(paragraphs, title, about.author, about.keywords, str(about.created or ""))
