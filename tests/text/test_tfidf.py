import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from kgrec.text.tfidf import Contributions, TermWeights
from kgrec.text.words import terms

prose = st.lists(st.sampled_from(["board", "glass", "film", "seal", "lid"]), min_size=1).map(" ".join)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(prose, prose), min_size=1, max_size=6))
def test_equal_weights_give_scikit_learns_tfidf(pairs):
    documents = [Contributions.of({"title": title, "text": text}, {"title": 1, "text": 1}) for title, text in pairs]
    ours = TermWeights.fit(documents).vectors([document.frequency for document in documents])
    theirs = TfidfVectorizer().fit_transform(map(" ".join, pairs))
    assert ours.to_scipy().toarray() == pytest.approx(theirs.toarray(), abs=1e-6)


def test_a_worked_example():
    weights = {"title": 1.0, "text": 0.5}
    first = Contributions.of({"title": "board", "text": "board board glass"}, weights)
    second = Contributions.of({"title": "film", "text": "board"}, weights)
    assert first.frequency == {"board": 2.0, "glass": 0.5}
    corpus = TermWeights.fit([first, second])
    board, glass = math.log(3 / 2.5) + 1, math.log(3 / 1.5) + 1
    assert list(corpus.terms) == ["board", "film", "glass"]
    assert corpus.cidf == pytest.approx([board, math.log(3 / 2) + 1, glass])
    expected = np.array([2 * board, 0, 0.5 * glass])
    assert corpus.vectors([first.frequency]).to_scipy().toarray()[0] == pytest.approx(
        expected / np.linalg.norm(expected)
    )


def test_an_unknown_term_shortens_the_rest():
    corpus = TermWeights.fit([Contributions({"board": 1}, {"board": 1})])
    assert corpus.vectors([{"board": 1, "new": 1}]).row(0) == {0: pytest.approx(1 / math.hypot(1, math.log(2) + 1))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Boxes of BATTERIES", ["box", "battery"]),
        ("glass analysis to_read", ["glass", "analysis", "read"]),
        ("The Who", ["the", "who"]),
        ("包装 box", ["包", "装", "box"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected
