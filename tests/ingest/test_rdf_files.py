import gzip
import io

import polars as pl
import pytest
import rdflib
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib.compare import isomorphic

from kgrec_ingest import frames
from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf import read, read_rdf, to_rdflib, write_rdf
from kgrec_ontology import iris
from kgrec_ontology.triples import from_quads, to_quads

EX = "http://example.org/"
TURTLE = f"""@prefix : <{EX}> .
:box a :Product ; :name "Box"@en, "caf\\u00e9 \\"x\\" \\\\ <y> .\\r\\n", "", " ", "_:text" ; :size 12 ;
    :part [ :of ( :lid [ :name "base" ] ) ] .
"""
# kgrec's name, the suffix and rdflib's name
FORMATS = [
    ("turtle", "ttl", "turtle"),
    ("ntriples", "nt", "nt"),
    ("rdfxml", "owl", "xml"),
    ("jsonld", "jsonld", "json-ld"),
    ("trig", "trig", "trig"),
    ("nquads", "nq", "nquads"),
]


@pytest.fixture
def load(tmp_path):
    def load(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_rdf(path)

    return load


def written(triples, format):
    out = io.BytesIO()
    write_rdf(triples, out, format)
    return out.getvalue()


def frame(*rows):
    return pl.DataFrame(rows, frames.TRIPLES, orient="row")


def rdfxml(body, head=""):
    return f"""{head}<rdf:RDF xmlns:rdf="{iris.RDF}"
        xmlns:e="{EX}"><rdf:Description rdf:about="{EX}s">
        {body}</rdf:Description></rdf:RDF>"""


@pytest.mark.parametrize(("suffix", "syntax"), [format[1:] for format in FORMATS[:5]])
def test_reads_what_rdflib_writes(load, suffix, syntax):
    expected = rdflib.Graph().parse(data=TURTLE)
    reading = load(f"a.{suffix}", expected.serialize(format=syntax))
    assert reading.records.schema == frames.TRIPLES
    assert reading.refusals == []
    assert isomorphic(to_rdflib(reading.records), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # rdflib's own use of its old classes
@pytest.mark.parametrize(("format", "syntax"), [format[::2] for format in FORMATS[:5]])
def test_rdflib_reads_what_is_written(load, format, syntax):
    triples = load("a.ttl", TURTLE).records
    output = written(triples, format)
    found = rdflib.Graph().parse(data=output, format=syntax)
    assert isomorphic(found, rdflib.Graph().parse(data=TURTLE))
    assert written(pl.concat([triples.reverse(), triples]), format) == output


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.text(st.sampled_from('\\"u0022 .<>_:@^\n') | st.characters(codec="utf-8")),
    st.sampled_from([iris.STRING, "@en-gb", "@ar--rtl", EX + "unit"]),
    st.sampled_from(["", EX + "g", "_:g"]),
)
def test_any_text_survives_the_trip_through_oxigraph(text, datatype, graph):
    triples = frame(("_:s", EX + "p", text, datatype, graph))
    (quad,) = to_quads(triples)
    assert quad.object.value == text
    assert from_quads([quad]).equals(triples)


@pytest.mark.parametrize(("format", "suffix"), [format[:2] for format in FORMATS])
def test_lexical_forms_are_unchanged(load, format, suffix):
    forms = {"1.50": "decimal", "1700000001.25": "double", "007": "int", "1": "boolean", "x": "integer"}
    triples = frame(*[(EX + "s", EX + "p", text, iris.XSD + kind, "") for text, kind in forms.items()])
    again = load(f"a.{suffix}", written(triples, format)).records
    assert sorted(again.rows()) == sorted(triples.rows())
    assert set(map(str, to_rdflib(again).objects())) == forms.keys()


@pytest.mark.parametrize(("format", "suffix"), [format[:2] for format in FORMATS])
def test_named_graphs_are_kept_or_the_format_is_refused(load, format, suffix):
    triples = load("a.trig", f"@prefix : <{EX}> . :a :p :b . :g {{ :a :p :c }}").records
    assert triples["graph"].to_list() == ["", EX + "g"]
    assert len(to_rdflib(triples)) == 2
    if format in ("trig", "nquads", "jsonld"):
        assert load(f"b.{suffix}", written(triples, format)).records.equals(triples)
    else:
        with pytest.raises(InputError, match="named graphs"):
            written(triples, format)


@pytest.mark.parametrize(
    "row",
    [
        (EX + "2024", "x", iris.STRING),
        (EX + "p", "bell\a", iris.STRING),
        (iris.TYPE, EX + "12", ""),
    ],
)
def test_what_xml_cannot_hold_is_refused(row):
    with pytest.raises(InputError, match="use turtle"):
        written(frame((EX + "s", *row, "")), "rdfxml")


def test_minted_iris_survive_every_format(load):
    rows = [
        (iris.node_iri(name), iris.property_iri(name), iris.value_iri(name, name), "", "")
        for name in ("café", "a/b c", "-x.", "7a")
    ]
    for format, suffix, _ in FORMATS:
        assert sorted(load(f"a.{suffix}", written(frame(*rows), format)).records.rows()) == sorted(rows)


def test_blank_nodes_follow_the_content_not_the_folder(load):
    first = load("a.ttl", TURTLE).records
    assert load("elsewhere/a.ttl.gz", gzip.compress(TURTLE.encode())).records.equals(first)
    one, other = (load("b.nt", f'_:x <{EX}p> "{text}" .').records["subject"][0] for text in "12")
    assert one != other


def test_relative_iris_do_not_name_the_machine(load):
    (row,) = load("my terms.ttl", "<#a> <p> <../other.ttl#b> .").records.rows()
    assert row[:3] == ("kgrec://file/my%20terms.ttl#a", "kgrec://file/p", "kgrec://file/other.ttl#b")


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.ttl", f"<{EX}a> <{EX}p> 1 .\n\n<{EX}a> oops 2 .", 3),
        ("a.nt", f'<{EX}a> <{EX}p> "1" .\n<{EX}a> <{EX}p> "caf'.encode() + b'\xe9" .', 2),
        ("a.jsonld", '{\n"@id": oops}', 2),
        ("a.rdf", rdfxml("<e:p>1</e:q>"), 3),
        ("a.rdf", rdfxml('<e:p>1</e:p>\n<e:p rdf:resource="no iri"/>\n<e:p>2</e:p>'), 4),
        ("a.rdf", rdfxml("<e:p>1</e:p>").removesuffix("</rdf:RDF>"), 3),
        ("a.rdf", rdfxml("<e:p>&unknown;</e:p>", '<!DOCTYPE r SYSTEM "absent.dtd">'), 3),
        ("a.owl", TURTLE, 1),
    ],
)
def test_a_syntax_error_names_file_and_line(load, name, content, line):
    with pytest.raises(InputError) as caught:
        load(name, content)
    assert caught.value.file.endswith(name)
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "", "must end in"),
        ("a.rdf", "", "RDF/XML"),
        ("a.ttl.gz", "not packed", "cannot be read"),
        ("a.ttl.gz", gzip.compress(TURTLE.encode(), mtime=0)[:-20], "cannot be read"),
        ("a.owl", f'<Ontology xmlns="{iris.OWL}"><Declaration/></Ontology>', "OWL/XML"),
        ("a.jsonld", '{"a:p":' * 5000 + "1" + "}" * 5000, "nested"),
        ("a.ttl", "<a> <p> " + "<<( <a> <p> " * 50_000 + "1" + ")>> " * 50_000 + ".", "nested"),
    ],
    ids=range(7),
)
def test_an_unusable_file_says_why(load, name, content, cause):
    with pytest.raises(InputError, match=cause):
        load(name, content)


def test_the_size_limit_counts_unpacked_bytes(load, monkeypatch):
    monkeypatch.setattr(read, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        load("a.ttl.gz", gzip.compress(b" " * (2**20 + 1)))


def test_empty_files_and_byte_order_marks(load):
    assert load("a.ttl", "").records.equals(frame())
    assert len(load("a.nt", f"\ufeff<{EX}a> <{EX}p> <{EX}b> .").records) == 1


def test_xml_keeps_its_encoding_simple_entities_and_international_namespaces(load):
    head = f'<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE r [<!ENTITY e "{EX}"><!ENTITY f \'&e;f/\'>]>'
    body = f'<e:p rdf:resource="&f;x"/><n:p xmlns:n="{EX}é#">café</n:p>'
    triples = load("a.owl", rdfxml(body, head).encode("latin-1")).records
    assert triples.select("predicate", "object").rows() == [(EX + "p", EX + "f/x"), (EX + "é#p", "café")]


@pytest.mark.parametrize("body", ["<e:p>&e7;</e:p>", '<e:p e:q="&e7;"/>'])
def test_nested_entities_cannot_fill_memory(load, body):
    nested = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(7))
    with pytest.raises(InputError, match="entit"):
        load("a.rdf", rdfxml(body, f'<!DOCTYPE r [<!ENTITY e0 "ha">{nested}]>'))


def test_an_entity_cannot_read_another_file(load, tmp_path):
    (tmp_path / "other.txt").write_text("private")
    head = f'<!DOCTYPE r [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    with pytest.raises(InputError, match="'x'"):
        load("a.rdf", rdfxml("<e:p>&x;</e:p>", head))


@pytest.mark.parametrize("head", ['<!DOCTYPE r SYSTEM "URI">', '<!DOCTYPE r [<!ENTITY % d SYSTEM "URI"> %d;]>'])
def test_entities_are_not_taken_from_another_file(load, tmp_path, head):
    (tmp_path / "other.dtd").write_text('<!ENTITY x "private">')
    with pytest.raises(InputError, match=r"not (defined|found)"):
        load("a.rdf", rdfxml("<e:p>&x;</e:p>", head.replace("URI", (tmp_path / "other.dtd").as_uri())))


def test_statements_that_cannot_be_stored_are_refusals(load):
    reading = load("a.jsonld", f'{{"@id": "{EX}a", "{EX}p": [1, {{"@id": "no iri"}}], "name": "unmapped"}}')
    assert reading.records["object"].to_list() == ["1"]
    assert [refusal.cause.split("'")[1] for refusal in reading.refusals] == [EX + "p", "name"]
    reading = load("a.ttl", '<a> <p> 1, <<( <a> <p> "x y" )>> .')
    assert reading.records["object"].to_list() == ["1"]
    assert ["triple term" in refusal.cause for refusal in reading.refusals] == [True]
