"""Read-only SPARQL over a frame of triples."""

import hashlib
import re

import polars as pl
import pyoxigraph as ox

from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf.write import PREFIXES
from kgrec_ontology.triples import COLUMNS, from_quads, to_quads

MAX_BRACKETS = 1000  # a few thousand, nested, overflow Oxigraph's stack

_SERVICE = re.compile("(serv)(ice)", re.IGNORECASE)
_ESCAPED_LETTER = re.compile(r"\\(?:u|U0000)00(4[1-9A-Fa-f]|5[0-9Aa]|6[1-9A-Fa-f]|7[0-9Aa])")


def sparql(triples: pl.DataFrame, query: str) -> pl.DataFrame:
    """Answer a query. The default graph is the union of all graphs, and FROM picks among the stored ones.

    SELECT gives a string column for each variable, null where it is unbound; ASK gives one Boolean
    `result`; CONSTRUCT and DESCRIBE give `subject`, `predicate` and `object`.
    """
    if sum(map(query.count, "{([")) > MAX_BRACKETS:
        raise InputError(f"the query opens more than {MAX_BRACKETS:,} brackets: split it up")
    _refuse_service(query)
    store = ox.Store()
    # Oxigraph's own union would count a triple once for each graph that holds it.
    store.bulk_extend(to_quads(pl.concat([triples, triples.with_columns(graph=pl.lit(""))])))
    try:
        return _frame(store.query(query, prefixes=PREFIXES))
    except SyntaxError as error:
        raise InputError(f"not a valid SELECT, ASK, CONSTRUCT or DESCRIBE query: {error.msg}") from None
    except RuntimeError as error:
        raise InputError(f"the query cannot be answered: {error}") from None


def _refuse_service(query: str) -> None:
    """Oxigraph has no switch for SERVICE, so its own parser is asked whether the query has the keyword.

    Every "service" is misspelt. That is harmless in a string, comment, IRI or name, and a syntax
    error in a keyword. The misspelling is the query's hash, so it can be no name that the query declares.
    """
    plain = _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), query)
    if not _SERVICE.search(plain):
        return
    mark = hashlib.sha256(plain.encode()).hexdigest()
    try:
        ox.Store().query(_SERVICE.sub(rf"\g<1>{mark}\g<2>", plain), prefixes=PREFIXES)
    except SyntaxError:
        raise InputError("the query uses SERVICE, which kgrec does not run, or has a syntax error") from None


def _frame(answer: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples) -> pl.DataFrame:
    if isinstance(answer, ox.QueryBoolean):
        return pl.DataFrame({"result": [bool(answer)]})
    if isinstance(answer, ox.QueryTriples):
        return from_quads(answer).unique().sort(COLUMNS).select(COLUMNS[:3])
    schema = {variable.value: pl.String for variable in answer.variables}
    return pl.DataFrame([[_text(term) for term in row] for row in answer], schema, orient="row")


def _text(term: ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple | None) -> str | None:
    if isinstance(term, ox.NamedNode | ox.Literal):
        return term.value
    return None if term is None else str(term)
