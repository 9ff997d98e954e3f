"""The commands that read and correct the graph."""

import json
import subprocess
import sys

import pytest
import rdflib
from typer.testing import CliRunner

from kgrec.cli.app import app
from kgrec_ingest.entities import spacy_import
from kgrec_ontology.triples import PACKAGING_FILE

VOCABULARY = """@prefix pack: <urn:kgrec:packaging:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<urn:x:acme> a pack:Company ; rdfs:label "Acme Inc." . <urn:x:foldo> a pack:Product ; rdfs:label "Foldo" .
<urn:x:nameless> a pack:Product .
"""


@pytest.fixture
def run(ws, tmp_path, monkeypatch):
    (tmp_path / "vocabulary.ttl").write_text(VOCABULARY)
    ws.ingest_graph(PACKAGING_FILE, tmp_path / "vocabulary.ttl")
    ws.ingest_items([{"item": "a", "title": "=News", "text": "Acme makes Foldo.", "maker": "ACME"}])
    monkeypatch.setenv("KGREC_WORKSPACE", str(ws.folder))
    monkeypatch.setattr(spacy_import, "_may_hide_torch", False)  # put back afterwards

    def run(*arguments, code=0):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == code
        return done.stdout

    return run


def test_reading(run):
    assert run("search", "acme", "foldo", "--format", "csv") == "item,rank,score,title\na,1,0.666667,'=News\n"
    assert run("sparql", "SELECT ?t (-1 AS ?n) { id:a dcterms:title ?t }", "--format", "csv") == "t,n\n'=News,-1\n"
    assert json.loads(run("facts", "--format", "json"))[0]["sentence"] == "Acme makes Foldo."
    assert "Acme Inc.  has product  Foldo  (found in a)" in run("show", "foldo")
    assert "urn:x:nameless" in run("validate", code=1)
    exported = rdflib.Graph().parse(data=run("export", "graph"))
    assert exported.query("ASK { <urn:x:acme> <urn:kgrec:packaging:hasProduct> <urn:x:foldo> }").askAnswer


def test_correcting(run):
    assert "same name" in run("merges")
    assert "apart from urn:x:acme" in run("unmerge", "ACME")
    assert run("block", "a", "Foldo") == "a is no longer linked to urn:x:foldo\n"
    assert (run("merges").count("\n"), run("facts").count("\n")) == (1, 1)


def test_an_ingest_of_titles_loads_no_model_and_no_torch(tmp_path, monkeypatch):
    for setting in ("NAMES", "ENCODER"):
        monkeypatch.delenv(f"KGREC_{setting}")
    (tmp_path / "items.csv").write_text("item,title,tags\na,Glass jars,glass\nb,Boxes,glass\n")
    arguments = [sys.executable, "-X", "importtime", "-m", "kgrec", "ingest", "items", "items.csv"]
    log = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "spacy" in imported
    assert not imported & {"torch.nn", "transformers", "onnxruntime", "huggingface_hub"}
