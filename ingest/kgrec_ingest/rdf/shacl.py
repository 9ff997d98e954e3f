"""SHACL validation of a frame of triples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf.write import to_rdflib
from kgrec_ontology import iris
from kgrec_ontology.ontology import SUBCLASS
from kgrec_ontology.triples import COLUMNS, CORE_FILE, IS_NODE, PACKAGING_FILE, SHAPES_FILE, bundled

if TYPE_CHECKING:
    import rdflib

SH = "http://www.w3.org/ns/shacl#"

_SUBJECT, _PREDICATE, _OBJECT = (pl.col(name) for name in COLUMNS[:3])


@dataclass(frozen=True, order=True)
class Violation:
    """A node that breaks a shape. `path` is the property at fault, or "" where there is no single one."""

    node: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.node}{self.path and f', {self.path}'}: {self.message}"


def validate(triples: pl.DataFrame) -> list[Violation]:
    """Check the triples against the bundled shapes and any shapes that they hold themselves."""
    import pyshacl

    data = pl.concat([triples.select(COLUMNS), bundled(CORE_FILE), bundled(PACKAGING_FILE)])
    _, report, _ = pyshacl.validate(to_rdflib(data), shacl_graph=to_rdflib(bundled(SHAPES_FILE)))
    return _violations(report)


def _violations(report: "rdflib.Graph") -> list[Violation]:
    import rdflib

    sh = rdflib.Namespace(SH)
    found = set()
    for result in report.objects(None, sh.result):
        node, path = report.value(result, sh.focusNode), report.value(result, sh.resultPath)
        found.add(
            Violation(
                node.n3() if isinstance(node, rdflib.BNode) else str(node),
                str(path) if isinstance(path, rdflib.URIRef) else "",
                min(map(str, report.objects(result, sh.resultMessage)), default="it breaks a shape"),
            )
        )
    return sorted(found)
