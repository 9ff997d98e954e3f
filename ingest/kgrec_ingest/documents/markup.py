"""HTML, XML, and MARC files taken as one document."""

import re
from pathlib import Path

from lxml import etree, html

from kgrec_ingest.documents.content import Content
from kgrec_ingest.documents.files import decode
from kgrec_ingest.errors import InputError


def parse_xml(content: bytes, path: Path) -> etree._Element:
    """No external entity or DTD is read, and libxml2 bounds how far internal entities expand."""
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"not well-formed XML: {error.msg}", str(path), error.lineno) from error


def read_html(content: bytes, path: Path) -> Content:
    import trafilatura

    page = decode(content, path)
    # The extensive search would take any year in the text for the date.
    dates = {"extensive_search": False, "original_date": True}
    found = trafilatura.bare_extraction(page, with_metadata=True, include_comments=False, date_extraction_params=dates)
    if found is None or isinstance(found, dict):
        return Content([])
    keywords = ",".join(found.tags or [])
    return Content((found.text or "").split("\n"), found.title or "", found.author or "", keywords, found.date or "")


def read_xml(content: bytes, path: Path) -> Content:
    root = parse_xml(content, path)
    if root.find(".//{*}record/{*}datafield") is not None or root.find("{*}datafield") is not None:
        return read_records(content, path)

    def texts(*names: str) -> list[str]:
        found = root.iter(*(f"{{*}}{name}" for name in names))
        return [
            text for e in found if (text := e.findtext("{*}name") or " ".join(e.itertext()).strip() or e.get("term"))
        ]

    title, date = texts("title", "article-title"), texts("date", "pubDate", "published", "updated")
    keywords = texts("keyword", "keywords", "kwd", "category", "subject", "tag")
    if etree.QName(root).localname in ("rss", "feed"):
        prose = root.iter(*(f"{{*}}{name}" for name in ("title", "description", "summary", "content", "encoded")))
        paragraphs = [text for element in prose for text in _paragraphs(element)]
    else:
        paragraphs = _paragraphs(root)
    return Content(paragraphs, "".join(title[:1]), texts("author", "creator"), ",".join(keywords), "".join(date[:1]))


def _paragraphs(element: etree._Element) -> list[str]:
    """An element with text of its own is a paragraph, and its children are inline."""
    if not (element.text or "").strip() and not any((child.tail or "").strip() for child in element):
        return [text for child in element for text in _paragraphs(child)]
    text = "".join(element.itertext())
    if re.search(r"</(p|a|div|li|em|strong)>", text):  # feeds carry HTML as text
        fragment = html.fragment_fromstring(re.sub(r"(</(p|div|li|h\d)>|<br ?/?>)", "\\1\n\n", text), "div")
        etree.strip_elements(fragment, "script", "style", with_tail=False)
        text = fragment.text_content()
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def read_records(content: bytes, path: Path) -> Content:
    from kgrec_ingest.marc import read_marc

    reading = read_marc(content, path)
    if reading.refusals:
        cause = f"record {reading.refusals[0].line}: {reading.refusals[0].cause}"
        raise InputError(f"{cause}; `kgrec ingest items` reads the other records", str(path))
    items = reading.records
    return Content(
        [text or "" for item in items for text in (item.title, item.text)],
        title=items[0].title or "" if len(items) == 1 else "",
        authors=[author for item in items for author in item.links["authors"]],
        keywords=[subject for item in items for subject in item.links["subjects"]],
        date=items[0].attributes["date"] if len(items) == 1 else "",
    )
