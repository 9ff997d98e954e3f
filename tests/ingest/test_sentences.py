import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest.sentences import sentence_spans


@pytest.mark.parametrize(
    "sentences",
    [
        ["Acme Inc. Chairman Bo Li spoke.", "Did he?", "Yes!"],
        ["It was sold to Acme Inc.", "The price was 3.5 million."],
        ["Dr. J. R. R. Tolkien met John A. Smith in the U.S. Senate.", "Nobody came."],
        ["Corrugated board is made by\nNorthern Mills in\r\nLeeds.", "It is light."],
        ["See Fig. 3 and Lee et al. (2004), e.g. Table 2.", "E. coli grows."],
        ['"Why?" she asked.', 'He said "Stop."', "Then he left."],
        ["纸板很轻。", "它很便宜。"],
    ],
)
def test_known_sentences(sentences):
    text = " ".join(sentences)
    assert [text[a:b] for a, b in sentence_spans(text)] == sentences


def test_layout_ends_sentences():
    text = "# Board\nKinds\r\n\r\nThere are two\n1. Solid board\n- fluted board\n"
    found = [text[a:b] for a, b in sentence_spans(text)]
    assert found == ["# Board", "Kinds", "There are two", "1. Solid board", "- fluted board"]


@settings(derandomize=True)
@given(st.text(alphabet='aB1 .?\n#-"。'))
def test_only_space_is_left_out(text):
    pieces = [text[a:b] for a, b in sentence_spans(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(piece and piece == piece.strip() for piece in pieces)
