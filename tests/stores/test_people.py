"""Users and groups in the graph store."""

from tests.stores.workspaces import EVENTS, GROUPS, ITEMS, USERS, configured, files_with, fill, held


def test_they_are_stored_and_hidden(tmp_path):
    ws = configured(tmp_path)
    ws.ingest_items(ITEMS)
    before = ws.stores.graph.statements().sort("*")
    ws.ingest_users([*USERS, {"user": "i1", "interests": "cans"}])
    ws.ingest_groups(GROUPS)
    whole = ws.stores.store("graph").statements()
    assert len(whole.filter(predicate="urn:kgrec:core:member")) == 3
    assert len(whole.filter(predicate="urn:kgrec:core:interest")) == 4
    assert whole.filter(source="people:user:i1").join(before, on="subject").is_empty()
    assert ws.stores.graph.statements().sort("*").equals(before)
    assert ws.stores.graph.about(["urn:kgrec:user:ann"]).is_empty()


def test_a_forgotten_user_is_in_no_file_after_the_next_training(tmp_path):
    ws = fill(configured(tmp_path))
    assert {file.name.partition(".")[0] for file in files_with(tmp_path, "zebedee")} > {"graph", "records"}
    ws.forget("user", "zebedee")
    ws.ingest_events(EVENTS)
    assert "zebedee" not in str(held(ws))
    ws.train("intersection")
    assert files_with(tmp_path, "zebedee") == files_with(tmp_path, "xylophones") == []
