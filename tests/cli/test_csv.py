"""CSV that no spreadsheet runs, and whose ids scripts can read."""

import csv
import io

import polars as pl
import pytest

from kgrec.cli.export import write_frame
from kgrec.cli.output import print_frame

CALLS = ['=HYPERLINK("x")', "@SUM(A1)", "+cmd|'/c calc'!A0", "-2+LOG10(1)", "a;=SUM (A1)"]
HARMLESS = ["-abc", "+44 (0)20", "@ann", "-7", "'a", "Dune (1984)"]


def test_ids_come_back_exactly_and_none_calls_anything(ws, capsysbinary):
    report = ws.ingest_events([{"user": id, "item": id} for id in HARMLESS + CALLS])
    assert [refusal.cause for refusal in report.refusals] == ["the user would run as a formula in a spreadsheet"] * 5
    write_frame(ws.events(), "csv")
    rows = csv.DictReader(io.StringIO(capsysbinary.readouterr().out.decode()))
    assert sorted(row["item"] for row in rows) == sorted(HARMLESS)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_on(capsys, separator):
    texts = [*CALLS, " =1+1", "a\t=1+1", "a\n=1+1", 'a;"=1+1']
    print_frame(pl.DataFrame({"item": [*CALLS, *"abcd"], "title": texts}), "csv")
    cells = [cell for row in csv.reader(io.StringIO(capsys.readouterr().out), delimiter=separator) for cell in row]
    assert len(cells) > len(texts)
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)


def test_ids_and_numbers_in_a_listing_stay(capsys):
    print_frame(pl.DataFrame({"item": "-abc", "object": "-1.5", "sentence": "-abc"}), "csv")
    assert capsys.readouterr().out.splitlines()[1] == "-abc,-1.5,'-abc"
