"""Workspaces that the tests of copying and of the servers share."""

import json

import kgrec
from kgrec.cli.demo import SAMPLE
from kgrec.jobs.copy import contents
from kgrec_ontology.triples import PACKAGING_FILE

NO_MODELS = {"encoder": "none", "names": "none"}

ITEMS = [
    {"item": f"i{number}", "title": f"{topic} notes {number}", "text": f"All about {topic}.", "topic": topic}
    for number, topic in enumerate(["glass", "board", "cans"] * 4)
]
EVENTS = [
    {"user": user, "item": f"i{(3 * step + row) % 12}", "timestamp": 1_700_000_000 + 10 * step + row}
    for row, user in enumerate(["ann", "bo", "zebedee"])
    for step in range(3)
]
USERS = [{"user": "ann", "interests": "cans"}, {"user": "zebedee", "interests": "cans|xylophones"}]
GROUPS = [{"group": "team", "user": user} for user in ("ann", "bo", "zebedee")]


def configured(folder, **settings):
    """A workspace whose kgrec.toml has these settings."""
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in (NO_MODELS | settings).items()]
    (folder / "kgrec.toml").write_text("".join(lines))
    return kgrec.open(folder)


def small_ingests(ws):
    return [
        lambda: ws.ingest_items(ITEMS),
        lambda: ws.ingest_events(EVENTS),
        lambda: ws.ingest_users(USERS),
        lambda: ws.ingest_groups(GROUPS),
    ]


def fill(ws):
    for ingest in small_ingests(ws):
        ingest()
    ws.train("intersection")
    return ws


def fill_with_demo(ws):
    ws.ingest_graph(PACKAGING_FILE, SAMPLE / "vocabulary.ttl")
    ws.ingest_documents(SAMPLE / "documents")
    ws.ingest_users(SAMPLE / "users.csv")
    ws.ingest_groups(SAMPLE / "groups.csv")
    ws.ingest_events(SAMPLE / "events.csv")
    ws.train("intersection")
    return ws


def held(ws):
    """All that the stores hold, but for the snapshot's id, which is the time of its training."""
    return {part: value for part, value in contents(ws.stores) if part != "snapshot"}


def files_with(folder, word):
    return [path for path in folder.rglob("*") if path.is_file() and word.encode() in path.read_bytes()]
