from importlib.resources import files

import polars as pl

from kgrec_ingest.rdf import read_rdf, validate
from kgrec_ontology import iris
from kgrec_ontology.triples import IS_NODE

SAMPLE = files("kgrec") / "sample"
DOCUMENTS = {path.name: path.read_text(encoding="utf-8") for path in (SAMPLE / "documents").iterdir()}


def test_the_vocabulary_is_valid_and_every_name_is_in_a_document():
    triples = read_rdf(SAMPLE / "vocabulary.ttl").records
    assert validate(triples) == []
    edges = triples.filter(IS_NODE, pl.col("predicate") != iris.TYPE)
    assert set(edges["object"]) <= set(triples["subject"])
    topics = triples.filter(object=iris.SKOS + "Concept")
    names = triples.filter(predicate=iris.SKOS + "prefLabel").join(topics, on="subject", how="anti")
    text = " ".join(DOCUMENTS.values())
    assert [name for name in names["object"] if name not in text] == []


def test_the_log_and_groups_name_only_the_samples_users_and_documents():
    users, groups, events = (pl.read_csv(SAMPLE / f"{name}.csv") for name in ("users", "groups", "events"))
    assert set(groups["user"]) <= set(users["user"]) == set(events["user"])
    assert set(events["item"]) == DOCUMENTS.keys()
    assert all(text.startswith("# ") for text in DOCUMENTS.values())
