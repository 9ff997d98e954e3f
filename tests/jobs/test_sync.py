"""`sync`: what an export no longer holds is withdrawn, and nothing else is."""

import pytest
from typer.testing import CliRunner

import kgrec
from kgrec.cli.app import app
from kgrec.stores.protocols import Kind
from tests.jobs.test_background import worker  # noqa: F401

ROWS = [f"{id},{title},board" for id, title in zip("abcde", ["Flute", "Liner", "Crate", "Tray", "Lid"], strict=True)]


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


@pytest.fixture
def catalogue(write):
    return lambda *rows, name="items.csv": write(name, "item,title,tags", *rows)


def listed(ws, user="ann"):
    return {result.item for result in ws.recommend(user, k=50)}


def test_an_item_goes_at_once_stays_gone_after_training_and_can_come_back(ws, catalogue):
    ws.ingest_items(catalogue(*ROWS, name="monday.csv"))
    ws.ingest_events([{"user": user, "item": item} for user, item in ["xa", "xb", "xc", "yb", "yz", ("ann", "a")]])
    ws.train("intersection")
    report = ws.ingest_items(catalogue(ROWS[0], *ROWS[2:], name="tuesday.csv"), sync=True)
    assert str(report) == "read 4 = stored 0 + duplicate 4 + refused 0; withdrawn 1"
    for _ in range(2):
        assert listed(ws) == set("cdez")  # z, which only events mention, was never in the export
        assert not ws.search("Liner")
        assert "Liner" not in str(list(ws.recommend("x"))) + str(ws.stores.graph.statements().rows())
        ws.record("y", "b")
        ws.train("intersection")
    assert ws.ingest_items(catalogue(*ROWS), sync=True).stored == 1
    assert (listed(ws), listed(ws, "x")) == (set("bcdez"), set("dez"))


def test_an_item_comes_back_with_its_audience(ws, write):
    files = [write(f"docs/{name}.txt", f"About {name} board.") for name in "abc"]
    ws.ingest_documents(files[0].parent)
    ws.ingest_items([{"item": "a.txt", "audience": "board"}])
    files[0].unlink()
    assert ws.ingest_documents(files[0].parent, sync=True).withdrawn == ["a.txt"]
    assert ws.show("a.txt")["item"]["text"] == ""
    ws.ingest_documents(write("docs/a.txt", "About a board.").parent)
    assert (ws.show("a.txt")["item"]["audience"], ws.show("a.txt")["item"]["text"]) == (["board"], "About a board.")


def test_other_exports_and_folders_are_left_alone(ws, write, catalogue):
    ws.ingest_items(catalogue(*ROWS[:3]), [{"item": "film"}])
    for name in ("one/1.txt", "one/2.txt", "one/3.txt", "two/4.txt"):
        ws.ingest_documents(write(name, "Glass.").parent)
    ws.ingest_items(catalogue(*ROWS[1:]))
    report = ws.ingest_items(catalogue(*ROWS[1:4]), sync=True)
    assert (report.withdrawn, report.notes) == (["a", "e"], ["items of other inputs, and so left alone: 1"])
    folder = write("one/2.txt", "").parent  # refused as empty, and so not missing
    (folder / "3.txt").unlink()
    assert ws.ingest_documents(folder, sync=True).withdrawn == ["3.txt"]


@pytest.mark.parametrize("rows", [[], ROWS[:2], ["new,New,glass"]])
def test_it_refuses_to_withdraw_most_unasked(ws, catalogue, rows):
    ws.ingest_items(catalogue(*ROWS))
    before = ws.stores.records.get(Kind.ITEM)
    with pytest.raises(kgrec.InputError, match=r"of 5 items.*c; d; e.*--force"):
        ws.ingest_items(catalogue(*rows), sync=True)
    preview = ws.ingest_items(catalogue(*rows), sync="dry-run")
    assert ws.stores.records.get(Kind.ITEM) == before
    assert ws.ingest_items(catalogue(*rows), sync="force").withdrawn == preview.withdrawn != []


@pytest.mark.parametrize("row", ["b,Liner,board,extra", 'b,"Liner,board', '"b,Liner,board', "b;Liner;board", "b"])
def test_a_malformed_row_is_not_missing(ws, catalogue, row):
    ws.ingest_items(catalogue(*ROWS))
    report = ws.ingest_items(catalogue(ROWS[0], row, *ROWS[2:4]), sync=True)
    assert (report.refused, report.withdrawn) == (1, ["e"])


def test_a_refusal_that_could_be_about_anything_stops_it(ws, catalogue, tmp_path):
    ws.ingest_items(catalogue(*ROWS))
    with pytest.raises(kgrec.InputError, match="line 2: the item is empty"):
        ws.ingest_items(catalogue(",Flute,board", *ROWS[1:]), sync=True)
    with pytest.raises(kgrec.InputError, match=r"gone\.csv"):
        ws.ingest_items(catalogue(*ROWS[1:]), tmp_path / "gone.csv", sync=True)
    assert not ws.stores.records.count(Kind.WITHDRAWN)


def test_an_interrupted_withdrawal_can_be_undone_by_the_next_export(ws, write, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    files = [write(f"docs/{name}.txt", "Glass.") for name in "abc"]
    ws.ingest_documents(files[0].parent)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ws.stores.annotations, "replace", interrupt)
        ws.ingest_documents(*files[1:], sync=True)
    ws.ingest_documents(*files, sync=True)
    assert ws.show("a.txt")["item"]["text"] == "Glass."


def test_events_recorded_live_or_refused_tonight_stay(ws, write):
    rows = ["ann,a,5,1700000000", "ann,b,5,", "bo,a,5,1700000002", "bo,c,5,1700000003", "cy,d,5,1700000004"]
    ws.ingest_events(write("log.csv", "user,item,rating,time", *rows))
    ws.train("popular")
    ws.record("ann", "c")
    ws.record("bo", "d", timestamp=1700000001)
    tonight = write("log.csv", "user,item,rating,time", rows[0], "bo,a,five,1700000002", *rows[3:])
    assert ws.ingest_events(tonight, sync=True).withdrawn == ["ann, b"]
    kept = sorted(map("".join, ws.events().select("user", "item").rows()))
    assert kept == ["anna", "annc", "boa", "boc", "bod", "cyd"]
    assert listed(ws) == {"b", "d"}


def test_a_withdrawn_user_loses_interests_and_keeps_events(ws, catalogue):
    users = [{"user": user, "interests": "glass"} for user in ("ann", "bo", "cy")]
    ws.ingest_items(catalogue("a,Flute,board", "b,Jar,glass"))
    ws.ingest_users(users)
    ws.ingest_events([{"user": "bo", "item": "a"}])
    ws.train("intersection")
    assert not ws.recommend("ann")[0].fallback
    assert ws.ingest_users(users[1:], sync=True).withdrawn == ["ann"]
    assert ws.recommend("ann")[0].fallback
    assert ws.ingest_users(users[2:], sync=True).withdrawn == ["bo"]
    assert (list(ws.stores.records.get(Kind.USER)), len(ws.events())) == (["cy"], 1)


def test_members_and_groups(ws, write):
    rows = ["lab,ann", "lab,bo", "lab,cy", "desk,ann", "shop,di", "shop,ed"]
    ws.ingest_groups(write("groups.csv", "group,user", *rows), [{"group": "club", "user": "bo"}])
    report = ws.ingest_groups(write("groups.csv", "group,user", "lab,ann", "lab,cy,x", *rows[4:]), sync=True)
    assert report.withdrawn == ["ann in desk", "bo in lab"]
    assert ws.stores.records.get(Kind.GROUP) == {"club": ["bo"], "lab": ["ann", "cy"], "shop": ["di", "ed"]}


def test_a_graph_under_a_new_name_replaces_the_old_and_not_the_ontology(ws, write):
    def subjects():
        return sorted(node[-1] for node in ws.stores.graph.statements()["subject"])

    header, edges = "head,relation,tail", [f"{id},cites,z" for id in "abcde"]
    ws.ingest_graph(write("monday.csv", header, *edges), write("terms.nt", "<urn:x:t> <urn:x:p> <urn:x:u> ."))
    report = ws.ingest_graph(write("tuesday.csv", header, *edges[:3], "d,cites,z,?"), sync=True)
    assert (len(report.withdrawn), subjects()) == (1, list("abcdt"))
    ws.ingest_graph(write("tuesday.csv", header, edges[0], "b,cites,z,?"))
    assert subjects() == list("abdt")


def test_a_withdrawn_item_can_be_forgotten(ws, catalogue, stored_bytes):
    ws.ingest_items(catalogue(*ROWS, "secret-id,Secret,glass"))
    ws.ingest_items(catalogue(*ROWS), sync=True)
    assert ws.forget("item", "secret-id")
    assert b"secret" not in stored_bytes(ws.folder).lower()


def test_in_the_background(worker, write, catalogue):  # noqa: F811
    jobs, files = worker.ws.background, [write(f"docs/{name}.txt", "Glass.") for name in "abc"]
    worker.result(jobs.ingest("items", catalogue(*ROWS)))
    worker.result(jobs.ingest("documents", "docs"))
    files[0].unlink()
    assert worker.result(jobs.ingest("documents", "docs", sync=True)).withdrawn == ["a.txt"]
    assert worker.result(jobs.ingest("items", catalogue(*ROWS[1:]), sync=True)).withdrawn == ["a"]
    with pytest.raises(kgrec.WorkspaceError, match="4 of 4 items"):
        worker.result(jobs.ingest("items", catalogue(), sync=True))


def test_recboles_two_files_reach_a_worker_together(worker, write):  # noqa: F811
    write("a.link", "item_id:token\tentity_id:token", "7\tm.1")
    graph = write("a.kg", "head_id:token\trelation_id:token\ttail_id:token", "m.1\tby\tm.2")
    worker.result(worker.ws.background.ingest("graph", graph, sync=True))
    assert worker.ws.stores.graph.statements()["subject"].to_list() == ["urn:kgrec:id:7"]


def test_the_command_shows_what_goes(ws, catalogue, monkeypatch):
    def run(*options):
        return CliRunner().invoke(app, ["ingest", "items", str(catalogue(*ROWS[2:])), *options])

    monkeypatch.setenv("KGREC_WORKSPACE", str(ws.folder))
    ws.ingest_items(catalogue(*ROWS))
    assert "go with --sync" in str(run("--dry-run").exception)
    assert run("--sync", "--dry-run").stdout == "a\nb\n"
    assert "withdrawn: a\nwithdrawn: b\n" in run("--sync").stderr
