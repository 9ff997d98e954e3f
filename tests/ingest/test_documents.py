import docx
import pypdfium2
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls

from kgrec_ingest.documents import find_documents, read_documents, reading
from kgrec_ingest.errors import InputError

PROSE = "Corrugated board is made of a fluted sheet between two liners, and it is strong for its weight."
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R>> endobj
4 0 obj <</Length 42>> stream
BT /F1 12 Tf 20 200 Td (Fluted board) Tj ET
endstream endobj
5 0 obj <</Title(Board)/Author(Ann Lee, Bo Chen)/CreationDate(D:20240305120000Z)>> endobj
trailer <</Root 1 0 R/Info 5 0 R>>"""


def read(folder):
    return read_documents(find_documents([folder]).records)


def test_finding(tmp_path):
    for name in ["a/x.txt", "a/sub/y.md", "a/.hidden.txt", "a/z.png", "b/x.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(PROSE)
    (tmp_path / "a/link.txt").symlink_to(tmp_path / "b/x.txt")
    found = find_documents([tmp_path / "a", tmp_path / "b/x.txt"])
    assert [file.id for file in found.records] == ["sub/y.md", "x.txt"]
    for refusal, cause in zip(found.refusals, ["outside", "supported", "same id"], strict=True):
        assert cause in refusal.cause
    with pytest.raises(InputError):
        find_documents([tmp_path / "gone"])


def test_each_type(tmp_path):
    (tmp_path / "a.pdf").write_bytes(PDF)
    (tmp_path / "b.md").write_text("---\nauthor: Austen, Jane\ntags: [paper]\n---\n# Board\n\nA [*box*](a.md).")
    (tmp_path / "c.xml").write_text("<doc><title>Board</title><p>A <b>box</b>.</p></doc>")
    article = f"<article><h1>Board</h1><p>{PROSE * 4}</p></article>"
    (tmp_path / "d.html").write_text(f"<html><body><nav><a href='/'>Menu</a></nav>{article}</body></html>")
    word = docx.Document()
    word.add_heading("Board")
    word.add_table(1, 1).cell(0, 0).text = "A box."
    word.save(tmp_path / "e.docx")
    (tmp_path / "f.txt").write_text("Board\n\nA box.")
    pdf, markdown, xml, page, *others = items = read(tmp_path).records
    assert [item.title for item in items] == ["Board"] * 6
    assert (pdf.text, pdf.links["authors"], pdf.attributes["date"]) == (
        "Fluted board",
        ["Ann Lee", "Bo Chen"],
        "2024-03-05",
    )
    assert markdown.links == {"authors": ["Austen, Jane"], "keywords": ["paper"]}
    assert {item.text for item in [markdown, xml, *others]} == {"Board\n\nA box."}
    assert PROSE in page.text and "Menu" not in page.text


def test_bad_files_are_refused_and_the_rest_go_on(tmp_path):
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(100, 100)
    scan.save(tmp_path / "a.pdf")
    (tmp_path / "b.pdf").write_text(PROSE)
    (tmp_path / "c.docx").write_text(PROSE)
    (tmp_path / "d.txt").write_text("\n")
    good = tmp_path / "good.txt"
    good.write_text(PROSE)
    (tmp_path / "e.xml").write_text(f'<!DOCTYPE a [<!ENTITY x SYSTEM "{good.as_uri()}">]><a>&x;</a>')
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(7))
    (tmp_path / "f.xml").write_text(f'<!DOCTYPE a [<!ENTITY e0 "box">{nested}]><a>&e7;</a>')
    lock = b"/Encrypt <</Filter/Standard/V 1/R 2/P -4/O(%b)/U(%b)>>/ID[(a)(a)]/Root" % (b"o" * 32, b"u" * 32)
    (tmp_path / "g.pdf").write_bytes(PDF.replace(b"/Root", lock))
    result = read(tmp_path)
    assert [(item.title, item.text) for item in result.records] == [("good", PROSE)]
    causes = ["scanned", "corrupt", "corrupt", "empty", "XML", "XML", "encrypted"]
    for refusal, cause in zip(result.refusals, causes, strict=True):
        assert cause in refusal.cause


def test_footnotes_are_text(tmp_path):
    word = docx.Document()
    word.add_paragraph("A box.")
    note = "<w:footnote><w:p><w:r><w:t>Or a crate.</w:t></w:r></w:p></w:footnote>"
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), docx.opc.constants.CONTENT_TYPE.WML_FOOTNOTES, notes.encode())
    word.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    word.save(tmp_path / "a.docx")
    assert read(tmp_path).records[0].text == "A box.\n\nOr a crate."


def test_a_scanned_page_is_reported_and_a_blank_one_is_not(ws, tmp_path):
    pdf = pypdfium2.PdfDocument(PDF)
    pdf.new_page(100, 100)
    page, image = pdf.new_page(100, 100), pypdfium2.PdfImage.new(pdf)
    image.set_bitmap(pypdfium2.PdfBitmap.new_native(4, 4, pypdfium2.raw.FPDFBitmap_BGR))
    page.insert_obj(image)
    page.gen_content()
    pdf.save(tmp_path / "a.pdf")
    report = ws.ingest_documents(tmp_path / "a.pdf")
    assert (report.stored, "a.pdf: only a picture on 1 of its 3 pages (3)" in report.notes[0]) == (1, True)


def test_a_name_that_cannot_be_an_id_is_refused(ws, tmp_path):
    (tmp_path / "docs").mkdir()
    for name in ("caf\udce9.txt", "=SUM(A1).txt", "good.txt"):
        (tmp_path / "docs" / name).write_text(PROSE)
    report = ws.ingest_documents(tmp_path / "docs")
    assert (report.stored, report.refused) == (1, 2)


def test_workers_give_the_same_result(tmp_path, monkeypatch):
    for name in "abc":
        (tmp_path / f"{name}.xml").write_text(f"<p>{name}</p>")
    alone, done = read(tmp_path), []
    monkeypatch.setattr(reading, "PARALLEL_FILES", 2)
    assert read_documents(find_documents([tmp_path]).records, lambda: done.append(1)) == alone
    assert len(done) == len(alone.records) == 3
