"""SPARQL and SHACL, and that neither they nor a file can make kgrec fetch anything."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import ProxyHandler, build_opener

import pyoxigraph as ox
import pytest

from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf import Violation, read_rdf, sparql, validate
from kgrec_ingest.rdf.write import PREFIXES
from kgrec_ontology import iris
from kgrec_ontology.ontology import SH
from kgrec_ontology.triples import from_quads

EX = "http://example.org/"
PACK = PREFIXES["pack"]


def triples(trig):
    head = "".join(f"@prefix {name}: <{iri}> ." for name, iri in (PREFIXES | {"": EX, "sh": SH}).items())
    return from_quads(ox.parse(head + trig, ox.RdfFormat.TRIG))


DATA = triples(':a rdfs:label "A" ; :service _:x . :g { :a rdfs:label "A" . :b rdfs:label "customer service" }')


@pytest.fixture
def url(monkeypatch):
    """A server on the loopback interface. The test fails if it is asked for anything."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(204)
            self.end_headers()

        do_POST = do_GET

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        yield address
        build_opener(ProxyHandler({})).open(address + "alive").close()
        server.shutdown()
    assert asked == ["/alive"]


def test_select_sees_each_triple_of_the_union_once():
    found = sparql(DATA, f"SELECT ?l ?x {{ ?s rdfs:label ?l OPTIONAL {{ ?s <{EX}service> ?x }} }} ORDER BY ?l")
    assert found.to_dicts() == [{"l": "A", "x": "_:x"}, {"l": "customer service", "x": None}]
    assert sparql(DATA, "SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }").rows() == [(EX + "g",)]
    assert sparql(DATA, f"SELECT (COUNT(*) AS ?n) FROM <{EX}g> {{ ?s ?p ?o }}").rows() == [("2",)]
    assert sparql(DATA.clear(), "SELECT ?s { ?s ?p ?o }").to_dict(as_series=False) == {"s": []}


def test_ask_construct_and_describe():
    assert sparql(DATA, 'ASK { ?s rdfs:label "Z" }').to_dicts() == [{"result": False}]
    assert sparql(DATA, 'CONSTRUCT { ?s a skos:Concept } { ?s rdfs:label "A" }').to_dicts() == [
        {"subject": EX + "a", "predicate": iris.TYPE, "object": iris.SKOS + "Concept"}
    ]
    assert sparql(DATA, f"DESCRIBE <{EX}b>").rows() == [(EX + "b", iris.LABEL, "customer service")]


def test_the_word_service_is_fine_outside_the_keyword():
    query = f"""PREFIX service: <{EX}> SELECT ?service {{  # SERVICE <x> {{}}
        ?service rdfs:label "customer service" . ?other service:service [] }}"""
    assert sparql(DATA, query).rows() == [(EX + "b",)]


@pytest.mark.parametrize(
    "query",
    ["SELECT", "DELETE WHERE { ?s ?p ?o }", "SELECT (<a:f>(1) AS ?x) {}", "ASK " + "{" * 5000 + "}" * 5000],
    ids=["syntax", "update", "function", "depth"],
)
def test_a_bad_query_is_an_input_error(query):
    with pytest.raises(InputError, match="query"):
        sparql(DATA, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "ASK{sErViCe#comment\nSILENT<URL>{?s ?p ?o}}",
        "PREFIX : <URL> ASK { SERVICE:x { ?s ?p ?o } }",
        "ASK { BIND('#' AS ?x) FILTER NOT EXISTS { SERVICE <URL> { ?s ?p ?o } } }",
        "ASK { VALUES ?u { <URL> } SERVICE ?u { ?s ?p ?o } }",
        "ASK { \\u0053ERVICE <URL> { ?s ?p ?o } }",
        "LOAD <URL>",
    ],
)
def test_service_and_load_are_refused(url, query):
    with pytest.raises(InputError, match=r"SERVICE|not a valid SELECT"):
        sparql(DATA, query.replace("URL", url))


def test_from_reads_no_url_and_no_file(url, tmp_path):
    other = tmp_path / "other.ttl"
    other.write_text(f"<{EX}a> <{EX}p> 1 .")
    for source in (url, other.as_uri()):
        assert sparql(DATA, f"SELECT * FROM <{source}> {{ ?s ?p ?o }}").is_empty()


def test_a_json_ld_context_is_never_fetched(url, tmp_path):
    other, path = tmp_path / "context.jsonld", tmp_path / "a.jsonld"
    other.write_text(json.dumps({"@context": {"name": iris.LABEL}}))
    for context in (url, other.as_uri(), other.name, {"@version": 1.1, "@import": url}):
        path.write_text(json.dumps({"@context": context, "name": "x"}))
        with pytest.raises(InputError, match="does not fetch"):
            read_rdf(path)


def test_a_document_type_and_imports_are_never_fetched(url, tmp_path):
    path = tmp_path / "a.owl"
    path.write_text(f"""<!DOCTYPE r SYSTEM "{url}"><rdf:RDF xmlns:rdf="{iris.RDF}" xmlns="{iris.OWL}">
        <Ontology rdf:about="{EX}"><imports rdf:resource="{url}"/></Ontology></rdf:RDF>""")
    assert read_rdf(path).records["object"].to_list() == [iris.OWL + "Ontology", url]


def test_the_bundled_shapes():
    found = validate(
        triples("""
            :acme a pack:Company ; rdfs:label "Acme" ; pack:executive :ann, :box ; pack:hasProduct :box .
            :ann a <http://xmlns.com/foaf/0.1/Person> .
            :box a pack:Product .
            :glass a pack:KnowledgePoint ; skos:prefLabel "glass" ; skos:broader "materials" .
            core:text core:weight 2 .
        """)
    )
    assert [(violation.node, violation.path) for violation in found] == [
        (EX + "acme", PACK + "executive"),
        (EX + "box", ""),
        (EX + "glass", iris.SKOS + "broader"),
        (iris.CORE + "text", iris.CORE + "weight"),
    ]


def test_shapes_among_the_triples():
    found = validate(
        triples("""
            :S sh:targetClass :Book ; sh:property [ sh:path :isbn ; sh:minCount 1 ; sh:message "no ISBN" ] .
            :Novel rdfs:subClassOf :Book .
            :dune a :Book ; :isbn "1" .
            :g { :emma a :Novel }
        """)
    )
    assert found == [Violation(EX + "emma", EX + "isbn", "no ISBN")]


def test_pyshacl_is_not_run_when_no_shape_applies(monkeypatch):
    monkeypatch.delattr("pyshacl.validate")
    assert validate(DATA) == []


@pytest.mark.parametrize("constraint", ["sh:property [ sh:minCount 1 ]", 'sh:pattern "("', 'sh:minLength "x"'])
def test_a_malformed_shape_is_an_input_error(constraint):
    with pytest.raises(InputError, match="shapes"):
        validate(triples(f":S sh:targetNode :a ; {constraint} ."))


def test_code_in_shapes_is_reported_and_not_run(url):
    found = validate(
        triples(f"""
            : owl:imports <{url}> .
            :S sh:targetNode :a ; :flag true ;
                sh:sparql [ sh:select "SELECT $this FROM <{url}> {{ SERVICE <{url}> {{ $this ?p ?o }} }}" ] ;
                sh:js [ sh:jsFunctionName "f" ; sh:jsLibrary [ sh:jsLibraryURL "{url}" ] ] .
            :C a sh:ConstraintComponent ; sh:parameter [ sh:path :flag ] ;
                sh:validator [ a sh:SPARQLAskValidator ; sh:ask "ASK FROM <{url}> {{ ?s ?p ?o }}" ] .
        """)
    )
    assert [violation.path for violation in found] == [SH + "validator", SH + "js", SH + "sparql"]
    assert all(violation.message.startswith("not checked") for violation in found)
