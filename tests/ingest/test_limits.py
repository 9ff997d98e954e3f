"""Small files and queries that would take all memory, or for ever."""

import gzip
import io
import resource
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest

from kgrec_ingest import confined
from kgrec_ingest.documents import DocumentFile, read_documents
from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf import read_rdf, sparql
from kgrec_ingest.tables import grid, read_items
from tests.ingest.test_documents import PDF
from tests.ingest.test_tables import events, workbook

MEGABYTE = 2**20


def test_a_gzip_bomb_is_refused_in_little_memory(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(bytes(16 * MEGABYTE)) * 20)
    code = "from pathlib import Path; from kgrec_ingest.documents.files import *; read_bytes(Path('a.gz'), 300 * 2**20)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (100 * MEGABYTE,) * 2),
    )
    assert b"more than the limit of 300 MB" in done.stderr


def test_a_pdf_bomb_is_refused_and_the_next_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(confined, "MEMORY", 100 * MEGABYTE)
    stream = zlib.compress(zlib.compress(b" " * 120 * MEGABYTE, 1))
    head = b"<</Filter[/FlateDecode/FlateDecode]/Length %d>> stream\n" % len(stream)
    (tmp_path / "a.pdf").write_bytes(PDF.replace(b"<</Length 42>> stream\n", head + stream))
    (tmp_path / "b.pdf").write_bytes(PDF)
    reading = read_documents([DocumentFile(name, tmp_path / name) for name in ("a.pdf", "b.pdf")])
    assert "limit of 100 MB" in reading.refusals[0].cause
    assert reading.records[0].text == "Fluted board"


def test_a_workbook_with_one_cell_in_the_far_corner(tmp_path):
    with pytest.raises(InputError, match="limit of 1024 MB"):
        events(workbook(tmp_path / "a.xlsx", {1: {"A": "user", "B": "item"}, 1_048_576: {"XFD": 1}}))


def test_a_parquet_file_that_repeats_one_long_text(tmp_path):
    texts = pl.Series(["x" * MEGABYTE], dtype=pl.Categorical).gather([0] * 3000)
    pl.DataFrame({"item": range(3000), "text": texts}).write_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="limit"):
        read_items(tmp_path / "a.parquet")


def test_an_office_file_that_says_it_is_huge(tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("word/document.xml", "")
        archive.filelist[0].file_size = 300 * MEGABYTE
    (tmp_path / "a.docx").write_bytes(content.getvalue())
    assert "limit of 256 MB" in read_documents([DocumentFile("a", tmp_path / "a.docx")]).refusals[0].cause


def test_a_query_that_would_never_end(tmp_path, monkeypatch):
    (tmp_path / "a.nt").write_text("".join(f"<urn:x:{n}> <urn:x:p> <urn:x:o> .\n" for n in range(100)))
    triples, patterns = read_rdf(tmp_path / "a.nt").records, " . ".join(f"?s{n} ?p{n} ?o{n}" for n in range(8))
    monkeypatch.setattr(confined, "SECONDS", 1)
    with pytest.raises(InputError, match="limit of 1 seconds"):
        sparql(triples, f"SELECT (COUNT(*) AS ?n) {{ {patterns} }}")
    assert sparql(triples, "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }").item() == "100"


@pytest.mark.parametrize("depth", [600, 100_000])
def test_deep_json_spoils_only_its_line(tmp_path, depth):
    (tmp_path / "a.jsonl").write_text(f'{{"item": "a", "tags": {"[" * depth}{"]" * depth}}}\n{{"item": "b"}}')
    reading = read_items(tmp_path / "a.jsonl")
    assert ([item.id for item in reading.records], "nested" in reading.refusals[0].cause) == (["b"], True)


def test_a_file_of_nothing_but_refusals_is_one_error(monkeypatch):
    monkeypatch.setattr(grid, "MAX_REFUSALS", 2)
    with pytest.raises(InputError, match=r"--date-order.*none is read"):
        events([{"user": "a", "item": "b", "date": "03/04/2021"}] * 3)
