"""Read-only SPARQL over a frame of triples."""

import hashlib
import re

import polars as pl
import pyoxigraph as ox

from kgrec_ingest.confined import confined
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
    # Oxigraph's own union would count a triple once for each graph that holds it.
    quads = to_quads(pl.concat([triples.filter(pl.col("graph") != ""), triples.with_columns(graph=pl.lit(""))]))
    answer = confined("sparql", ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b"", query, PREFIXES)
    if isinstance(answer, bool):
        return pl.DataFrame({"result": [answer]})
    if isinstance(answer, bytes):
        return from_quads(ox.parse(answer, ox.RdfFormat.N_QUADS)).unique().sort(COLUMNS).select(COLUMNS[:3])
    return pl.DataFrame(answer[1:], dict.fromkeys(answer[0], pl.String), orient="row")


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
