import csv
import gzip
import io
import zipfile
from datetime import datetime

import pandas as pd
import polars as pl
import pymarc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgrec_ingest.errors import InputError
from kgrec_ingest.frames import EVENTS, TRIPLES
from kgrec_ingest.tables import read_edges, read_events, read_groups, read_ids, read_items, read_users

IDS = ["007", "7", "NA", "null", "9007199254740993", "a/b c+d"]
CLEAN = "user,item,rating\nJosé,b1,4.5\nann,b2,\n"


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    def write(content, name="table.csv"):
        path = tmp_path_factory.mktemp("table") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def events(table, **options):
    return read_events(table, actions=["click"], **options)


def lines(reading):
    return [refusal.line for refusal in reading.refusals]


def test_ids_come_back_as_typed(write):
    frame = pl.DataFrame({"userId": IDS, "Item ID": IDS})
    parquet = io.BytesIO()
    frame.write_parquet(parquet)
    files = [write(frame.write_csv()), write(frame.write_ndjson()), write(parquet.getvalue())]
    for table in [*files, frame, frame.to_pandas(), frame.to_arrow(), frame.to_dicts()]:
        records = events(table).records
        assert records.schema == EVENTS
        assert records["user"].to_list() == records["item"].to_list() == IDS
    assert read_ids(write("\r\n".join(IDS) + "\n\n")) == IDS


def test_numbers_as_ids(write):
    assert events(write('{"user": 9007199254740993, "item": 1.10}')).records.row(0)[:2] == (IDS[4], "1.10")
    reading = events(pd.DataFrame({"user": [7.0, None], "item": [1, "a"]}))
    assert (reading.records.row(0)[:2], lines(reading)) == (("7", "1"), [2])
    with pytest.raises(InputError, match="too large to be exact"):
        events(pd.DataFrame({"user": [2.0**53], "item": [1]}))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n\n,,\n"),
        "Loans, 2024\n\n" + CLEAN,
    ],
)
@pytest.mark.filterwarnings("ignore::UnicodeWarning")
def test_files_as_people_save_them(write, content):
    reading = events(write(content))
    assert reading.records.rows() == [("José", "b1", "", 4.5, None), ("ann", "b2", "", None, None)]
    assert not reading.refusals


def test_bad_rows_have_their_physical_lines(write):
    rows = ['a,1,click,1,"two\nlines"', "", "a,2,buy,1,", "a,3,,NaN,", "a,4,,9,", 'a,"5,,1,', "a,6", ",7,,1,", "a,8,,,"]
    content = "Title\nuser,item,action,rating,note\n" + "\n".join(rows)
    reading = events(write(gzip.compress(content.encode()), "log.csv.gz"), rating_scale=(1, 5))
    assert reading.records["item"].to_list() == ["1", "8"]
    assert lines(reading) == [6, 7, 8, 9, 10, 11]
    for refusal, cause in zip(
        reading.refusals, ["[actions]", "NaN", "scale", "quote", "2 cells", "empty"], strict=True
    ):
        assert cause in refusal.cause


def test_two_stray_quotes_swallow_nothing(write):
    reading = read_items(write('id,title\n1,"Dune\n2,Emma\n3,Vinyl 12"\n'))
    assert ([item.title for item in reading.records], lines(reading)) == (["Emma", 'Vinyl 12"'], [2])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text('aé"\n\t;', max_size=8), min_size=1, max_size=5))
def test_what_csv_writes_is_read_back(write, texts):
    out = io.StringIO()
    csv.writer(out).writerows([("id", "text"), *enumerate(texts)])
    assert [item.text for item in read_items(write(out.getvalue())).records] == [text.strip() for text in texts]


@pytest.mark.parametrize(
    "time",
    [
        "1700000040",
        "1700000040000",
        "1700000040000000000",
        "2023-11-14T22:14:00Z",
        "2023-11-15 03:44+05:30",
        "14/11/2023 22:14",
        "11/14/2023 10:14 PM",
        "Tue, 14 Nov 2023 22:14:00 GMT",
        datetime(2023, 11, 14, 22, 14),
    ],
)
def test_spellings_of_one_time(time):
    table = pl.DataFrame({"user": ["a"], "item": ["b"], "time": [time]})
    assert events(table).records["timestamp"].to_list() == [1700000040 * 10**6]


def test_the_order_of_day_and_month_is_not_guessed():
    rows = [{"user": "a", "item": "b", "date": "03-04-2021"}]
    assert "--date-order" in events(rows).refusals[0].cause
    assert events(rows, date_order="day-first").records["timestamp"][0] == 1617408000 * 10**6
    assert events(rows, date_order="month-first").records["timestamp"][0] == 1614816000 * 10**6


def test_a_missing_column_names_the_fix(write):
    path = write("who,item\na,b\n")
    with pytest.raises(InputError, match=r"'who', 'item'.*--column user="):
        events(path)
    assert events(path, columns={"user": "who"}).records["user"].to_list() == ["a"]


def test_kinds_of_column():
    row = {"id": 1, "Author": "Austen, Jane", "maker": "Acme, Inc.", "tags": "Love, Class", "year": 1815}
    (item,) = read_items(
        [row | {"shelf": 12, "summary": "A match.", "audience": "b|a"}], link_columns=["shelf"]
    ).records
    assert item.links == {
        "author": ["Austen, Jane"],
        "maker": ["Acme, Inc."],
        "tags": ["Love", "Class"],
        "shelf": ["12"],
    }
    assert (item.attributes, item.title, item.text, item.audience) == ({"year": "1815"}, None, "A match.", ["a", "b"])


def test_repeated_items_share_their_links(write):
    reading = read_items(write("movieId,title,tag\n1,Dune,sand\n1,,worms\n1,Emma,love\n"))
    assert [(item.title, item.links) for item in reading.records] == [("Dune", {"tag": ["sand", "worms"]})] * 2
    assert lines(reading) == [4]


def test_a_file_column_stays_in_its_folder(write):
    outside = write("Private.", "private.txt")
    path = write(f"id,file\n1,a.txt\n2,../{outside.parent.name}/private.txt\n3,{outside}\n4,gone.txt\n")
    path.with_name("a.txt").write_text("Boxes.")
    reading = read_items(path)
    assert ([item.text for item in reading.records], lines(reading)) == (["Boxes."], [3, 4, 5])


def test_marc_goes_on_after_a_damaged_record(write):
    record = pymarc.Record()
    record.add_field(pymarc.Field("001", data="007"))
    for tag, value in [("245", "Emma /"), ("100", "Austen, Jane,"), ("650", "Courtship.")]:
        record.add_field(pymarc.Field(tag, subfields=[pymarc.Subfield("a", value)]))
    binary = read_items(write(record.as_marc()[:30] + b"\x1d" + record.as_marc(), "books.mrc"))
    (item,) = binary.records
    assert (item.id, item.title, item.links["authors"], lines(binary)) == ("007", "Emma", ["Austen, Jane"], [1])
    assert read_items(write(pymarc.record_to_xml(record), "books.xml")).records == [item]


def test_users_groups_and_edges(write):
    (user,) = read_users(write("id,Keywords,Age\nann,glass; paper,31\n")).records
    assert (user.interests, user.attributes) == (["glass", "paper"], {"age": "31"})
    assert read_groups(write("member,team\nann,lab\n")).records.rows() == [("lab", "ann")]
    triples = read_edges(write("head\trelation\ttail\na b\tcites\tc\n")).records
    assert triples.rows() == [("urn:kgrec:id:a%20b", "urn:kgrec:property:cites", "urn:kgrec:id:c", "", "")]
    assert read_edges(write("head,relation,tail\n")).records.schema == TRIPLES


def workbook(path, rows):
    def cell(place, value):
        if isinstance(value, int):
            return f'<c r="{place}"><v>{value}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'

    data = "".join(
        f'<row r="{n}">{"".join(cell(f"{c}{n}", v) for c, v in row.items())}</row>' for n, row in rows.items()
    )
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Target="{}" Type="{}/{}"/></Relationships>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link.format("xl/workbook.xml", kinds, "officeDocument"))
        sheets = '<sheets><sheet name="Log" r:id="a"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kinds}">{sheets}</workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", link.format("worksheets/sheet1.xml", kinds, "worksheet"))
        book.writestr("xl/worksheets/sheet1.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
    return path


def test_a_workbook_counts_its_empty_rows(tmp_path):
    rows = {2: {"A": "Loans"}, 4: {"A": "user", "B": "item"}, 5: {"A": "007", "B": 7}, 7: {"A": "ann"}}
    reading = events(workbook(tmp_path / "log.xlsx", rows))
    assert (reading.records.row(0)[:2], lines(reading)) == (("007", "7"), [7])


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *((name, "cp1252") for name in ("Åsa", "niño", "Ångström", "Zoë")),
        *{"Wałęsa": "cp1250", "Анна": "cp1251", "Γιώργος": "cp1253", "山田": "cp932", "김철수": "cp949"}.items(),
    ],
)
def test_a_code_page_is_detected_and_shown(write, name, encoding):
    with pytest.warns(UnicodeWarning, match=name):
        assert events(write(f"user,item\n{name},b1\n".encode(encoding))).records["user"][0] == name


def test_empty_cells_as_programs_spell_them(write):
    reading = events(write("user,item,rating,time\nNA,a,NA,\\N\n"))
    assert reading.records.rows() == [("NA", "a", "", None, None)]


def test_a_row_of_totals_is_no_item(write):
    assert lines(read_items(write("id,title,price\na,A,1\nb,B,2\nTotal,,3\n"))) == [4]
    assert lines(read_items(write("id,title,price\na,A,1\nb,B,2\nTotal,Oil,3\n"))) == []
    assert lines(events(write("user,item\na,1\nb,2\ntotal,3\n"))) == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234,5", "12", ""], ["1234.5", "12", ""]),
        (["1,234.5", "9.99"], ["1234.5", "9.99"]),
        (["24.03.2021", "04.03.2021"], ["2021-03-24", "2021-03-04"]),
        (["01-Jan-1995"], ["1995-01-01"]),
        (["1,234", "1.234", "007"], None),
        (["04/03/2021"], None),
    ],
)
def test_attributes_get_one_spelling_where_that_is_certain(cells, expected):
    items = read_items([{"id": id, "fact": cell} for id, cell in enumerate(cells)]).records
    assert [item.attributes["fact"] for item in items] == (expected or cells)
