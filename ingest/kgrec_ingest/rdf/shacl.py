"""SHACL Core validation of a frame of triples."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf.write import to_rdflib
from kgrec_ontology.iris import TYPE
from kgrec_ontology.ontology import EQUIVALENT, SH, SUBCLASS
from kgrec_ontology.triples import COLUMNS, CORE_FILE, PACKAGING_FILE, SHAPES_FILE, bundled

if TYPE_CHECKING:
    import rdflib

_PREDICATE, _OBJECT = pl.col("predicate"), pl.col("object")

# pySHACL would hand a shape's query to rdflib, which follows SERVICE and FROM. So it is shown no code.
_CALLS_CODE = _PREDICATE.is_in(
    [SH + name for name in ("sparql", "js", "target", "validator", "nodeValidator", "propertyValidator")]
)
_IS_CODE = _PREDICATE.is_in([SH + "select", SH + "ask", SH + "construct"]) | (_OBJECT == SH + "ConstraintComponent")


@dataclass(frozen=True, order=True)
class Violation:
    """A node that breaks a shape. `path` is the property at fault, or "" where there is no single one."""

    node: str
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.node}{self.path and f', {self.path}'}: {self.message}"


def validate(triples: pl.DataFrame) -> list[Violation]:
    """Check the triples against the bundled shapes and any shapes that they hold themselves.

    A constraint written in SPARQL or JavaScript is not run, and is listed as unchecked.
    """
    triples, shapes = triples.select(COLUMNS), bundled(SHAPES_FILE)
    if triples["predicate"].str.starts_with(SH).any():
        shapes = pl.concat([shapes, triples.filter(~_CALLS_CODE, ~_IS_CODE)])
    elif _has_targets(triples, shapes):  # the bundled shapes read only the properties that they name
        triples = triples.filter(_PREDICATE.is_in([TYPE, SUBCLASS, EQUIVALENT, *shapes["object"]]))
    else:
        return []
    unchecked = {
        Violation(shape, path, "not checked: kgrec runs no SPARQL or JavaScript from shapes")
        for shape, path in triples.filter(_CALLS_CODE).select(COLUMNS[:2]).iter_rows()
    }
    return sorted(unchecked | _violations(_report(_with_hierarchy(triples), shapes)))


def _has_targets(triples: pl.DataFrame, shapes: pl.DataFrame) -> bool:
    classes, properties = (
        shapes.filter(_PREDICATE.eq(SH + kind))["object"].to_list() for kind in ("targetClass", "targetSubjectsOf")
    )
    return triples.select((_OBJECT.is_in(classes) | _PREDICATE.is_in(properties)).any()).item()


def _with_hierarchy(triples: pl.DataFrame) -> pl.DataFrame:
    """Add the bundled classes' parents, and spell equivalence as subclasses: SHACL follows nothing else."""
    axioms = pl.concat([bundled(CORE_FILE), bundled(PACKAGING_FILE), triples])
    twins = axioms.filter(_PREDICATE.eq(EQUIVALENT)).with_columns(predicate=pl.lit(SUBCLASS))
    mirrored = twins.with_columns(subject="object", object="subject")
    return pl.concat([triples, axioms.filter(_PREDICATE.eq(SUBCLASS)), twins, mirrored])


def _report(data: pl.DataFrame, shapes: pl.DataFrame) -> "rdflib.Graph":
    import pyshacl
    from pyshacl.errors import ReportableRuntimeError

    try:
        _, report, _ = pyshacl.validate(
            to_rdflib(data), shacl_graph=to_rdflib(shapes), advanced=False, js=False, do_owl_imports=False
        )
        if isinstance(report, ReportableRuntimeError):  # some failures are returned, not raised
            raise report
    except (ReportableRuntimeError, re.error, ValueError) as error:
        raise InputError(f"the SHACL shapes cannot be used: {error}") from None
    return report


def _violations(report: "rdflib.Graph") -> set[Violation]:
    import rdflib

    found = set()
    for result in report.objects(None, rdflib.SH.result):
        node, path = report.value(result, rdflib.SH.focusNode), report.value(result, rdflib.SH.resultPath)
        messages = map(str, report.objects(result, rdflib.SH.resultMessage))
        found.add(
            Violation(
                node.n3() if isinstance(node, rdflib.BNode) else str(node),
                str(path) if isinstance(path, rdflib.URIRef) else "",
                min(messages, default="it breaks a shape"),
            )
        )
    return found
