"""Nothing from after the cut reaches training, and evaluation leaves what is served alone."""

import pytest

MODELS = ("fused", "intersection", "bpr")
BEFORE, AFTER = 1_600_000_000, 1_800_000_000
HARMLESS = {"user": "board-fan-0", "item": "glass-3", "rating": 4}
LEAKS = {
    "count": HARMLESS | {"item": "film-1"},
    "rating scale": HARMLESS | {"rating": 7},
    "new user and new item": HARMLESS | {"user": "stranger", "item": "unheard-of"},
}


@pytest.fixture
def learned(filled, themed, snapshots, tmp_path_factory):
    """Every byte of the datasets and models that evaluation trains, given one more event."""

    def run(event, time):
        items, events = themed(items_a_theme=8, users_a_theme=5)
        rated = [usual | {"rating": 1 if at % 7 == 0 else 5} for at, usual in enumerate(events)]
        snapshots.clear()
        filled(items, [*rated, event | {"timestamp": time}]).evaluate(*MODELS)
        folders = [tmp_path_factory.mktemp("snapshot") for _ in snapshots]
        for snapshot, folder in zip(snapshots, folders, strict=True):
            assert set(MODELS) <= snapshot.models.keys()
            snapshot.save(folder)
        return [{file.name: file.read_bytes() for file in folder.iterdir()} for folder in folders]

    return run


@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_event_changes_no_model_count_rating_scale_or_graph_edge(learned, leak):
    clean = learned(HARMLESS, AFTER)
    assert len(clean) == 2  # with the graph and without
    assert learned(LEAKS[leak], AFTER) == clean
    assert learned(LEAKS[leak], BEFORE) != learned(HARMLESS, BEFORE)  # so this comparison would show it


def test_a_trained_workspaces_live_events_do_not_reach_the_lists(trained):
    """The query layer reads fresh histories from the store. Here, that would bar the item to be found."""
    for user in ("newcomer", "another"):
        trained.record(user, trained.recommend(user, 1, model="popular")[0].item)
    assert trained.evaluate("popular", k=48).metric("popular", "recall", segment="new users").value == 1


def test_nothing_that_is_served_changes(trained):
    trained.record("board-fan-0", "unheard-of")
    records = trained.stores.records

    def served():
        return records.snapshot(), records.last_change(), trained.recommend("board-fan-0"), trained.events().rows()

    before = served()
    trained.evaluate("ease")
    assert served() == before


def test_an_untrained_workspace_stays_untrained(filled, themed):
    ws = filled(*themed())
    ws.evaluate("popular")
    assert ws.stores.records.snapshot() is None


def test_the_run_without_the_graph_has_text_but_no_tag_or_edge(filled, themed, snapshots):
    items, events = themed()
    ws = filled([item | {"tags": f"secret{item['tags']}"} for item in items], events)
    edges = [("board-0", "cites", "board-1"), ("board-0", "maker", "Acme"), ("Acme", "owns", "Brisko")]
    ws.ingest_graph([dict(zip(("head", "relation", "tail"), edge, strict=True)) for edge in edges])
    ws.evaluate("annotation")

    def parts(catalogue):
        graph = [catalogue.annotations.rows, catalogue.links.rows, catalogue.entity_links.rows, catalogue.walks]
        return [len(rows.columns) > 0 for rows in graph] + ["secretboard" in catalogue.weights.terms]

    full, plain = (snapshot.data.catalogue for snapshot in snapshots)
    assert all(parts(full))
    assert not any(parts(plain))
    assert "flute" in plain.weights.terms
    assert list(plain.items) == list(full.items)
