"""The installed command, as a script would call it."""

import csv
import io
import json
import subprocess
import sys

import pytest

FILES = {
    "items.csv": 'ID,title,genres\n007,=SUM(A1),spy|action\n7,"Se\x1b[31m",crime|action\nNA,Nana,drama\nx,Ex,spy\n',
    "log.csv": "reader,item,rating,time\nann,007,5,1700000060\nann,NA,1,1700000001\nbo,007,4,1700000002\nbo,x,5,\n",
    "groups.csv": "group,user\nteam,ann\nteam,bo\n",
    "users.txt": "ann\nteam\n",
    "only.txt": "7\n",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def kgrec(folder):
    def run(command, code=0):
        done = subprocess.run(
            [sys.executable, "-m", "kgrec", *command.split()], cwd=folder, capture_output=True, text=True
        )
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr
        return done.stderr if code else done.stdout

    assert run("ingest items items.csv") == "read 4 = stored 4 + duplicate 0 + refused 0\n"
    run("ingest events log.csv --column user=reader")
    run("ingest groups groups.csv")
    run("train")
    return run


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def test_csv(kgrec):
    table = rows(kgrec("recommend --users-file users.txt --format csv -k 2"))
    assert table[0][:4] == ["user", "item", "rank", "score"]
    assert [row[:3] for row in table[1:3]] == [["ann", "x", "1"], ["ann", "7", "2"]]
    assert [row[0] for row in table[3:]] == ["team", "team"]


def test_json_is_the_same_compiled_or_not(kgrec):
    results = json.loads(kgrec("recommend ann --format json"))
    assert results[0].keys() >= {"user", "item", "rank", "score", "title", "reasons"}
    assert results[0]["reasons"][0].startswith("You liked “=SUM(A1)”")
    compiled = json.loads(kgrec("recommend --users-file users.txt --format json"))[:2]
    assert results == [result | {"score": pytest.approx(result["score"], rel=1e-5)} for result in compiled]


def test_filters_members_and_histories(kgrec):
    assert [row[1] for row in rows(kgrec("recommend --members ann,bo --only only.txt --format csv"))] == ["item", "7"]
    assert [row[1] for row in rows(kgrec("recommend --history x --where genres=spy --format csv"))] == ["item", "007"]


def test_titles_stay_text(kgrec):
    table = rows(kgrec("similar x --format csv"))
    assert (table[0], table[1][0], table[1][3]) == (["item", "rank", "score", "title"], "007", "'=SUM(A1)")
    assert "\x1b" not in kgrec("recommend ann") + kgrec("show 7")


def test_exports(kgrec):
    assert rows(kgrec("export events"))[:3:2] == [
        ["user", "item", "action", "rating", "timestamp"],
        ["ann", "NA", "", "1.0", "2023-11-14T22:13:21Z"],
    ]
    assert rows(kgrec("export annotations --format csv"))[0][:3] == ["item", "entity", "similarity"]
    status = json.loads(kgrec("status --format json"))
    assert (status["items"], status["events"], status["default model"]) == (4, 4, "fused")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("ingest events items.csv", "--column"),
        ("ingest events missing.csv", "missing.csv"),
        ("ingest events only.txt users.txt", "nothing could be read"),
        ("recommend ann --where genres", "NAME=VALUE"),
        ("recommend ann --only missing.txt", "missing.txt"),
        ("-w elsewhere recommend ann", "no workspace"),
        ("show nobody", "nobody"),
        ("demo -w kgrec-workspace", "other data"),
    ],
)
def test_errors_are_messages(kgrec, command, message):
    assert message in kgrec(command, code=1)


@pytest.mark.parametrize(("command", "spared"), [("--help", "numpy"), ("recommend ann", "polars")])
def test_slow_libraries_are_not_imported(kgrec, folder, command, spared):
    arguments = [sys.executable, "-X", "importtime", "-m", "kgrec", *command.split()]
    log = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & {spared, "torch", "spacy", "scipy", "numba", "rdflib"}


def test_the_demo_and_the_commands_that_it_suggests(kgrec, folder):
    lists, _, suggestions = kgrec("demo").partition("Try next:\n")
    assert "For ann:" in lists and "For design-team:" in lists and lists.count("why:") >= 10
    for command in suggestions.splitlines():
        assert subprocess.run(command, shell=True, cwd=folder, capture_output=True, check=True).stdout
