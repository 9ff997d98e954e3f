"""A SPARQL query's answer."""

import pyoxigraph as ox

from kgrec_ingest.errors import InputError


def run(nquads: bytes, query: str, prefixes: dict[str, str]) -> bool | bytes | list[list[str | None]]:
    """Yes or no; or triples, as N-Quads; or the variables and then the rows."""
    store = ox.Store()
    store.bulk_extend(ox.parse(nquads, ox.RdfFormat.N_QUADS))  # `bulk_load` would rename the blank nodes
    try:
        answer = store.query(query, prefixes=prefixes)
        if isinstance(answer, ox.QueryBoolean):
            return bool(answer)
        if isinstance(answer, ox.QueryTriples):
            return ox.serialize(answer, format=ox.RdfFormat.N_QUADS) or b""
        return [[variable.value for variable in answer.variables], *([_text(term) for term in row] for row in answer)]
    except SyntaxError as error:
        raise InputError(f"not a valid SELECT, ASK, CONSTRUCT or DESCRIBE query: {error.msg}") from None
    except RuntimeError as error:
        raise InputError(f"the query cannot be answered: {error}") from None


def _text(term: ox.NamedNode | ox.BlankNode | ox.Literal | ox.Triple | None) -> str | None:
    if isinstance(term, ox.NamedNode | ox.Literal):
        return term.value
    return None if term is None else str(term)
