"""Reports, repeats, replacements and crashes."""

import tracemalloc

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kgrec
from kgrec.stores.protocols import Kind


def counts(report):
    return report.read, report.stored, report.duplicate, report.refused


def contents(ws):
    statements = ws.stores.graph.statements()
    kinds = [ws.stores.records.get(kind) for kind in (Kind.ITEM, Kind.USER, Kind.GROUP)]
    frames = statements.sort(statements.columns), ws.stores.annotations.documents(), ws.annotations(), ws.events()
    return kinds, [frame.rows() for frame in frames]


@pytest.fixture
def files(tmp_path):
    texts = {
        "items.csv": "item,title,tags\na,Acme boxes,board|boxes\nb,Glass by Acme Inc.,glass\n",
        "events.csv": "user,item,action\nann,a,click\nbo,unlisted,\n",
        "users.csv": "user,role,interests\nann,buyer,board|glass\n",
        "groups.csv": "group,user\nteam,ann\nteam,bo\n",
        "graph.tsv": "head\trelation\ttail\na\tmaker\tAcme Inc.\nunlisted\tcites\ta\n",
        "documents.md": "# Notes\n\nACME makes board.",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return {name.split(".")[0]: tmp_path / name for name in texts}


def test_a_report_accounts_for_every_row(ws, tmp_path):
    (tmp_path / "log.csv").write_text("user,item,rating\nann,a,4\nann,b,NaN\nann,a,4\nbo,a,2\n")
    report = ws.ingest_events(tmp_path / "log.csv")
    assert counts(report) == (4, 2, 1, 1)
    refusal = report.refusals[0]
    assert (refusal.file, refusal.line, "NaN" in refusal.cause) == (str(tmp_path / "log.csv"), 3, True)


def test_ids_that_look_alike_are_kept_apart_and_pointed_out(ws):
    report = ws.ingest_groups([{"group": group, "user": "ann"} for group in ("lab", "LAB", "é", "e\u0301", "shop")])
    assert (report.stored, report.notes) == (
        5,
        ["<rows>: 4 group ids look alike and are kept apart, such as 'LAB' and 'lab'"],
    )


def test_an_unreadable_file_does_not_stop_the_others(ws, files, tmp_path):
    assert counts(ws.ingest_events(tmp_path / "missing.csv", files["events"])) == (3, 2, 0, 1)
    with pytest.raises(kgrec.InputError, match=r"missing\.csv"):
        ws.ingest_events(tmp_path / "missing.csv")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(ws, frame):
    ws.ingest_events(frame({"userId": ["NA", "007"], "movieId": [1, 2]}))
    assert sorted(ws.events().select("user", "item").rows()) == [("007", "2"), ("NA", "1")]


def test_times_in_any_spelling_are_one_event(ws):
    for time in (1700000060, 1700000060000, "2023-11-14T22:14:20Z"):
        ws.ingest_events([{"user": "u", "item": "i", "timestamp": time}])
    assert len(ws.events()) == 1


def test_ingesting_again_changes_nothing(ws, files):
    for kind, path in files.items():
        getattr(ws, f"ingest_{kind}")(path)
    ws.train()
    before, position = contents(ws), ws.stores.records.last_change()
    for kind, path in files.items():
        report = getattr(ws, f"ingest_{kind}")(path)
        assert report.read == report.duplicate > 0
    assert (contents(ws), ws.stores.records.last_change()) == (before, position)


def test_after_training_the_order_of_the_ingests_makes_no_difference(files, tmp_path):
    results = []
    for name, order in (("one", list(files)), ("two", list(files)[::-1])):
        ws = kgrec.open(tmp_path / name)
        for kind in order:
            getattr(ws, f"ingest_{kind}")(files[kind])
        ws.train()
        results.append((contents(ws), list(ws.recommend_many(["ann", "bo", "team"]))))
    assert results[0] == results[1]
    assert ("documents.md", "urn:kgrec:id:Acme%20Inc.") in ws.annotations().select("item", "entity").rows()


def test_a_changed_document_replaces_its_triples_and_annotations(ws, files):
    ws.ingest_items(files["items"])
    files["documents"].write_text("---\nkeywords: [cork]\n---\n# Notes\n\nAll about glass.")
    ws.ingest_documents(files["documents"])
    assert {row["label"] for row in ws.show("documents.md")["item"]["annotations"]} == {"cork", "glass"}
    files["documents"].write_text("# Notes\n\nAll about board.")
    assert counts(ws.ingest_documents(files["documents"])) == (1, 1, 0, 0)
    assert {row["label"] for row in ws.show("documents.md")["item"]["annotations"]} == {"board"}
    assert "cork" not in str(contents(ws))


def test_a_second_table_adds_columns_and_an_empty_cell_clears_one(ws):
    ws.ingest_items([{"item": "a", "title": "Dune", "text": "Sand.", "genre": "sf"}, {"item": "b", "title": "Dune"}])
    ws.ingest_items([{"item": "a", "year": 1965, "genre": ""}])
    shown = ws.show("a")["item"]
    assert (shown["title"], shown["text"], shown["columns"]) == ("Dune", "Sand.", {"year": "1965"})
    assert ws.status()["items"] == 2


def test_a_fact_stays_until_both_of_its_files_drop_it(ws, tmp_path):
    fact, other = "<urn:x:a> <urn:x:p> <urn:x:b> .", "<urn:x:c> <urn:x:p> <urn:x:d> ."
    paths = [tmp_path / "one.ttl", tmp_path / "two.ttl"]
    for path in paths:
        path.write_text(fact)
    assert counts(ws.ingest_graph(*paths)) == (2, 1, 1, 0)
    for path, left in zip(paths, (1, 0), strict=True):
        path.write_text(other)
        assert "withdrawn: 1" in ws.ingest_graph(path).notes[0]
        assert len(ws.stores.graph.about(["urn:x:a"])) == left


def test_groups_grow_unless_they_are_replaced(ws, files):
    ws.ingest_groups(files["groups"], [{"group": "team", "user": "cy"}])
    assert ws.show("team")["group"]["members"] == ["ann", "bo", "cy"]
    ws.ingest_groups([{"group": "team", "user": "bo"}], replace=True)
    assert ws.show("team")["group"]["members"] == ["bo"]


def test_an_unknown_action_is_refused_until_the_settings_weigh_it(ws):
    with pytest.raises(kgrec.InputError, match=r"kgrec\.toml"):
        ws.record("ann", "a", "borrow")
    ws.folder.mkdir(exist_ok=True)
    (ws.folder / "kgrec.toml").write_text("[actions]\nborrow = 0.9")
    kgrec.open(ws.folder).record("ann", "a", "Borrow")
    assert ws.events()["action"].to_list() == ["borrow"]
    with pytest.raises(kgrec.WorkspaceError, match="unknown field `action`"):
        kgrec.open(ws.folder, action={})


@pytest.mark.parametrize("kind", ["items", "graph"])
@pytest.mark.parametrize("store", ["graph", "annotations"])
def test_an_interrupted_ingest_that_is_run_again_ends_as_a_clean_one(files, tmp_path, monkeypatch, kind, store):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    clean, broken = kgrec.open(tmp_path / "clean"), kgrec.open(tmp_path / "broken")
    for ws in (clean, broken):
        ws.ingest_documents(files["documents"])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(getattr(broken.stores, store), "replace", interrupt)
        getattr(broken, f"ingest_{kind}")(files[kind])
    for ws in (clean, broken):
        getattr(ws, f"ingest_{kind}")(files[kind])
    assert contents(broken) == contents(clean)


def test_a_hub_entity_and_a_robot_cost_no_square(ws):
    size = 20_000
    ws.ingest_items(pl.DataFrame({"item": range(size), "tags": "everything"}))
    robot = pl.DataFrame({"user": "robot", "item": range(size), "timestamp": 1_700_000_000})
    ws.ingest_events(pl.concat([robot.with_columns(pl.col("timestamp") + day) for day in range(5)]))
    ws.record("ann", "5")
    tracemalloc.start()
    ws.train()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(ws.recommend("ann")), ws.recommend("robot")) == (10, [])
    assert peak < size**2
