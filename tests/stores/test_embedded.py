"""What is particular to the SQLite back ends."""

import sqlite3
import subprocess
import sys

import pytest

import kgrec
from kgrec.stores.protocols import Kind

WRITER = """
import sys, kgrec
records = kgrec.open(sys.argv[1]).stores.records
for number in range(40):
    records.put("user", {f"{sys.argv[2]}-{number}": number})
"""


def test_processes_that_create_one_workspace_at_once_lose_nothing(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "new", name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    records = kgrec.open(tmp_path / "new").stores.records
    assert records.count(Kind.USER) == len(records.changes(0)) == 120


def test_reading_creates_nothing(tmp_path):
    assert kgrec.open(tmp_path / "new").status()["items"] == 0
    assert not (tmp_path / "new").exists()


def test_a_later_format_is_refused(tmp_path):
    kgrec.open(tmp_path).stores.records.put(Kind.USER, {"a": 1})
    sqlite3.connect(tmp_path / "records.db").execute("PRAGMA user_version=99")
    with pytest.raises(kgrec.WorkspaceError, match="format version 99"):
        kgrec.open(tmp_path).status()


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "graph.db").write_bytes(b"not a database" * 100)
    with pytest.raises(kgrec.WorkspaceError, match=r"graph\.db"):
        kgrec.open(tmp_path).status()


def test_an_unknown_scheme_is_named(tmp_path):
    with pytest.raises(kgrec.WorkspaceError, match="no back end 'oracle'"):
        kgrec.open(tmp_path, records="oracle://user:secret@host")
