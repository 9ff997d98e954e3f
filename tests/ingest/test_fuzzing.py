"""Whatever a file holds, its reader gives records, refusals or an InputError. Raise FUZZ for a longer search."""

import os
import random
import re

import pymarc
import pytest

from kgrec_ingest.documents import DocumentFile, read_documents
from kgrec_ingest.errors import InputError
from kgrec_ingest.rdf import read_rdf
from kgrec_ingest.tables import read_edges, read_groups, read_items, read_users
from tests.ingest.test_tables import events

pytestmark = pytest.mark.filterwarnings("ignore")

ROUNDS = int(os.environ.get("FUZZ", "25"))
PIECES = [
    *(character.encode() for character in "\"',;|\t\n\r \0\\{}[]<>&:#-./^$*0é٣\ufeff\u2028\x85"),
    *(b"\xff", b"\\ud800", b"::", b"null", b"1e999", b"9" * 30, b"item", b"user", b"title", b"file", b"date", b"Total"),
]
RECORD = pymarc.Record(
    fields=[pymarc.Field("001", data="7"), pymarc.Field("245", subfields=[pymarc.Subfield("a", "E")])]
)
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def document(path):
    reading = read_documents([DocumentFile("a", path)])
    assert not any("Error: " in refusal.cause for refusal in reading.refusals)  # an exception that nothing expected
    return reading


SAMPLES = {
    "events.csv": (
        events,
        'user,item,action,rating,date,time\na,b,click,"4,5",24/03/2021,5:30 PM\nc,d,,1,,1700000000\n',
    ),
    "times.csv": (events, "user;item;timestamp\na;b;2021-03-04T17:30:00+01:00\nc;d;4 March 2021 5pm\ne;f;20210304\n"),
    "items.csv": (read_items, 'Books\nid,title,tags,price,day,file\n1,"A\nB",a|b,"1,5",24.3.2021,\n2,C,[\'c\'],2,,\n'),
    "items.jsonl": (read_items, "{\"id\": 1, \"tags\": [\"a\", {\"b\": 2.5}]}\n{'asin': '2', 'categories': [['c']]}\n"),
    "users.json": (read_users, '[{"user": "a", "interests": ["x"], "age": 3}, {"User": null}]'),
    "groups.tsv": (read_groups, "group\tmembers\na\tb\nc\td\ne\tf\n"),
    "edges.kg": (read_edges, "head_id:token\trelation_id:token\ttail_id:token_seq\na\tb\tc d\n"),
    "ratings.dat": (events, "1::2::3::900000000\n4::5::1::900000001\n"),
    "u.item": (read_items, "3|A|01-Jan-1995||u" + "|0" * 19 + "\n4|B|||" + "|1" * 19),
    "books.mrc": (read_items, RECORD.as_marc()),
    "books.xml": (read_items, pymarc.record_to_xml(RECORD)),
    "graph.ttl": (read_rdf, '@prefix a: <urn:a:> . a:b a:c "d\\n"@en, [ a:e 1.5 ], <#f> .'),
    "graph.jsonld": (read_rdf, '{"@id": "urn:a", "urn:p": [{"@value": "b", "@language": "en"}, {"c": 1}]}'),
    "graph.rdf": (read_rdf, f'<r:RDF xmlns:r="{RDF}">\n<r:Bag r:about="urn:a"><r:li>b</r:li></r:Bag></r:RDF>'),
    "notes.md": (
        document,
        "---\ntitle: A\nauthors: [{name: B}]\ndate: Tue, 14 Nov 2023 22:14 GMT\n---\n# C\n\n<b>D</b>",
    ),
    "feed.xml": (document, "<rss><title>A</title><author>B</author><description>&lt;p>C&lt;/p></description></rss>"),
}


def mutated(content, rng):
    parts = re.findall(rb"\w+|.", content, re.DOTALL)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(parts) + 1)
        parts[at : at + rng.choice([0, 1, 1, 4])] = rng.choices(PIECES + parts, k=rng.randint(0, 2))
    return b"".join(parts)


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(tmp_path, name):
    (read, sample), path, rng, results = SAMPLES[name], tmp_path / name, random.Random(name), set()
    whole = sample if isinstance(sample, bytes) else sample.encode()
    for content in [whole, *(mutated(whole, rng) for _ in range(ROUNDS))]:
        path.write_bytes(content)
        try:
            reading = read(path)
            results.add((len(reading.records), len(reading.refusals)))
        except InputError as error:
            assert error.file == str(path)
            results.add(error.cause)
        except BaseException as error:
            error.add_note(repr(content))
            raise
    assert len(results) > 1
