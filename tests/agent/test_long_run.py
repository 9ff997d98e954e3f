"""A made-up world in which the greedy list is not the best one.

Light reads get 3.5 stars. Treatises get 5 from those who have read a primer, and otherwise 1. Primers get only 3.
"""

import numpy as np
import pytest

import kgrec

BOOKS = [f"{kind}-{n}" for kind, count in {"light": 12, "treatise": 16, "primer": 4}.items() for n in range(count)]


def stars(book, read):
    primed = any(earlier.startswith("primer") for earlier in read)
    return {"light": 3.5, "primer": 3, "treatise": 5 if primed else 1}[book.split("-")[0]]


def visit(ws, user, first):
    """Ten lists of one, in the real world and through the API."""
    read, total = [first], 0
    ws.record(user, first, rating=stars(first, []))
    for _ in range(10):
        [result] = ws.recommend(user, 1, model="actor-critic")
        total += stars(result.item, read)
        ws.record(user, result.item, rating=stars(result.item, read))
        read.append(result.item)
    return total, [book.split("-")[0] for book in read[1:]]


@pytest.mark.parametrize("discount", [0.9, 0.0])
def test_the_agent_offers_a_primer_first_unless_it_has_no_care_for_the_future(tmp_path, discount):
    rng, events = np.random.default_rng(0), []
    for user in range(1000):
        read = rng.choice(BOOKS, 7, replace=False).tolist()
        events += [
            {"user": f"u{user}", "item": book, "rating": stars(book, read[:at]), "timestamp": 1_700_000_000 + at}
            for at, book in enumerate(read)
        ]
    with kgrec.open(tmp_path, models={"actor-critic": {"list_size": 1, "discount": discount}}) as ws:
        ws.ingest_events(events)
        ws.train("actor-critic")
        for number in range(3):
            total, kinds = visit(ws, f"newcomer-{number}", f"light-{number}")
            if discount:
                assert (total, kinds) == (48, ["primer"] + ["treatise"] * 9)
            else:
                assert "primer" not in kinds and total <= 35
