"""Files in the layouts of MovieLens, Amazon's reviews and RecBole. The rows are made up."""
# ruff: noqa: F811

import gzip
import json

import pytest

from kgrec_ingest.errors import InputError
from kgrec_ingest.tables import read_edges, read_items, read_users
from tests.ingest.test_tables import events, lines, write  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::UnicodeWarning")

REVIEW = {"reviewerID": "7", "asin": "012", "overall": 4.0, "unixReviewTime": 900000000, "reviewTime": "07 9, 1998"}
REVIEW_2023 = {
    "rating": 4.0,
    "title": "Good",
    "asin": "x",
    "parent_asin": "012",
    "user_id": "7",
    "timestamp": 9 * 10**11,
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("u.data", "7\t012\t4\t900000000\n"),
        ("ua.base", "7\t012\t4\t900000000\r\n"),
        ("ratings.dat", "7::012::4::900000000\n"),
        ("ratings.csv", "userId,movieId,rating,timestamp\n7,012,4.0,900000000\n"),
        ("reviews.json.gz", gzip.compress(json.dumps(REVIEW | {"style": {"Size:": "S"}}).encode(), mtime=0)),
        ("reviews.jsonl", json.dumps(REVIEW_2023)),
        ("a.inter", "user_id:token\titem_id:token\trating:float\ttimestamp:float\n7\t012\t4\t900000000.0\n"),
    ],
)
def test_logs(write, name, content):
    reading = events(write(content, name))
    assert (reading.records.rows(), reading.refusals) == ([("7", "012", "", 4.0, 9 * 10**14)], [])


def test_a_bad_line_and_a_file_of_another_kind(write):
    assert lines(events(write("1::2::3::900000000\n\n1::2\n1::3::x::900000000\n", "ratings.dat"))) == [3, 4]
    with pytest.raises(InputError, match="kgrec ingest users"):
        events(write("1::F::25::10::48067\n", "users.dat"))
    with pytest.raises(InputError, match="add a header"):
        events(write("1\t2\t3\t900000000\n", "other.tsv"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("u.item", "3|Café, Le (1995)|01-Jan-1995||http://example.org/3|0|0|0|0|1|1" + "|0" * 13),
        ("movies.dat", "3::Café, Le (1995)::Children's|Comedy"),
        ("a.item", "item_id:token\tmovie_title:token_seq\tgenres:token_seq\n3\tCafé, Le (1995)\tChildren's Comedy"),
        ("b.item", "item_id:token\ttitle:token\tgenres:token_seq\n3\tCafé, Le (1995)\t\"Children's\", 'Comedy'"),
    ],
)
def test_films(write, name, content):
    (film,) = read_items(write(content.encode("latin-1"), name)).records
    assert (film.id, film.title, film.links) == ("3", "Café, Le (1995)", {"genres": ["Children's", "Comedy"]})


@pytest.mark.parametrize(
    "content",
    [
        "5|25|F|10|02138",
        "5::F::25::10::02138",
        "user_id:token\tage:token\tgender:token\toccupation:token\tzip:token\n5\t25\tF\t10\t02138",
    ],
)
def test_users(write, content):
    (user,) = read_users(write(content)).records
    assert (user.id, user.attributes) == ("5", {"age": "25", "gender": "F", "occupation": "10", "zip": "02138"})


@pytest.mark.parametrize(
    "line",
    [
        repr(
            {"asin": "012", "description": "Soft.\n\nRed.", "categories": [["Bath", "Soap"]], "related": {"a": ["1"]}}
        ),
        json.dumps({"asin": "012", "description": ["<b>Soft.</b>"], "feature": ["Red."], "category": ["Bath", "Soap"]}),
        json.dumps(
            {"parent_asin": "012", "description": ["Soft.", "Red."], "categories": ["Bath", "Soap"], "videos": []}
        ),
    ],
)
def test_amazons_products(write, line):
    (item,) = read_items(write(line[:-1] + ', "title": "Suds &amp; Co", "price": 3.17, "main_cat": ""}')).records
    assert (item.id, item.title, item.text.split()) == ("012", "Suds & Co", ["Soft.", "Red."])
    assert ([*item.links.values()], item.attributes) == ([["Bath", "Soap"]], {"price": "3.17", "main_cat": ""})


def test_recboles_links_say_which_entities_are_items(write):
    graph = write("head_id:token\trelation_id:token\ttail_id:token\nm.1\tby\tm.2\n9\tby\t7\n", "a.kg")
    link = graph.with_suffix(".link")
    link.write_text("item_id:token\tentity_id:token\n7\tm.1\n8\t9\n")
    ends = read_edges(graph).records.select("subject", "object").rows()
    assert [[end.split(":")[-1] for end in pair] for pair in ends] == [["7", "m.2"], ["8", "entity%207"]]
    assert read_edges(link).records["object"].to_list() == ["m.1", "9"]
    graph.unlink()
    with pytest.raises(InputError, match=r"a\.kg"):
        read_edges(link)
