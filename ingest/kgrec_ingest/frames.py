"""The columns of the records that travel as polars frames."""

import polars as pl

# `action` is lower case, and "" when not given. `timestamp` is microseconds since 1970, UTC.
EVENTS = pl.Schema(
    {"user": pl.String, "item": pl.String, "action": pl.String, "rating": pl.Float64, "timestamp": pl.Int64}
)

MEMBERSHIPS = pl.Schema({"group": pl.String, "user": pl.String})

# A node is an IRI or "_:label". `datatype` is "" where the object is a node; for a literal it is the
# datatype's IRI or "@language". `graph` is "" for the default graph.
TRIPLES = pl.Schema(dict.fromkeys(["subject", "predicate", "object", "datatype", "graph"], pl.String))
