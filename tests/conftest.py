import os
import shutil

import numpy as np
import pytest

import kgrec

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # as the command line sets it, before torch loads

THEMES = {
    "board": "corrugated board flute liner box crush strength",
    "glass": "glass bottle furnace cullet mould flint",
    "metal": "aluminium can seam lacquer tinplate lid",
    "film": "flexible film pouch laminate barrier seal",
}


@pytest.fixture(autouse=True, scope="session")
def no_pretrained_models():
    """Tests start from no settings but these. One marked `hub` names the models that it wants."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("WORKSPACE", "RECORDS", "GRAPH", "ANNOTATIONS", "BROKER"):
            patch.delenv(f"KGREC_{name}", raising=False)
        patch.setenv("KGREC_ENCODER", "none")
        patch.setenv("KGREC_NAMES", "none")
        yield


@pytest.fixture
def ws(tmp_path):
    with kgrec.open(tmp_path / "workspace") as workspace:
        yield workspace


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as running:
        yield running


@pytest.fixture(scope="session")
def themed():
    """Makes a catalogue and a log in which each user keeps to one theme, and goes through its items in order."""

    def make(items_a_theme=12, users_a_theme=10, history=5, seed=0):
        rng = np.random.default_rng(seed)
        items, events = [], []
        for theme, words in THEMES.items():
            for number in range(items_a_theme):
                title = " ".join(rng.choice(words.split(), 3, replace=False))
                items.append({"item": f"{theme}-{number}", "title": title, "tags": theme})
            for number in range(users_a_theme):
                first = rng.integers(items_a_theme)
                for step in range(history):
                    item = f"{theme}-{(first + step) % items_a_theme}"
                    events.append({"user": f"{theme}-fan-{number}", "item": item})
        times = rng.permutation(len(events) // history) * 100  # users of all themes are active throughout
        for at, event in enumerate(events):
            event["timestamp"] = 1_700_000_000 + int(times[at // history]) + at % history
        return items, events

    return make


@pytest.fixture
def trained(ws, themed):
    items, events = themed()
    ws.ingest_items(items)
    ws.ingest_events(events)
    ws.train()
    return ws


@pytest.fixture(scope="session")
def stored_bytes():
    """All that lies on disk in a workspace."""

    def read(folder, skip=()):
        paths = [path for path in folder.rglob("*") if path.is_file() and not set(skip) & set(path.parts)]
        return b"\n".join(path.read_bytes() for path in paths)

    return read
