"""Copying a workspace. tests/services runs these with the copy on the servers."""

import subprocess
import sys

import pytest

import kgrec
from tests.stores.workspaces import EVENTS, configured, fill, held


@pytest.fixture
def urls():
    return {}


@pytest.fixture
def source(tmp_path):
    ws = fill(configured(tmp_path / "source", consensus_weight=0.5))
    ws.forget("user", "zebedee")
    ws.record("late", "i1")
    ws.ingest_items([{"item": "new", "title": "board notes", "topic": "board"}])
    return ws


@pytest.fixture
def target(tmp_path, urls):
    with configured(tmp_path / "target", **urls) as ws:
        yield ws


def lists(folder):
    with kgrec.open(folder) as ws:
        return [ws.recommend(id) for id in ("ann", "team", "late", "zebedee")]


def test_a_copy_and_its_backup_answer_as_the_original_does(source, target, tmp_path):
    source.copy(target.folder)
    target.copy(tmp_path / "backup")
    expected = lists(source.folder)
    assert "new" in [result.item for result in expected[2]]
    for copied in (target, kgrec.open(tmp_path / "backup")):
        assert held(copied) == held(source)
        assert copied.status() == source.status()
        assert lists(copied.folder) == expected
        assert kgrec.open(copied.folder).settings.consensus_weight == 0.5
        assert copied.ingest_events(EVENTS).refused == 3  # the forgotten user stays forgotten
        copied.record("ann", expected[0][0].item)
        assert expected[0][0].item not in [result.item for result in copied.recommend("ann")]


def test_restoring_into_stores_that_variables_name(source, tmp_path, urls, monkeypatch):
    for name, value in (urls or {"records": "sqlite:other.db"}).items():
        monkeypatch.setenv(f"KGREC_{name.upper()}", str(value))
    command = [sys.executable, "-m", "kgrec", "-w", tmp_path / "restored", "copy", "--restore", source.folder]
    subprocess.run(command, check=True)
    with kgrec.open(tmp_path / "restored") as restored:
        assert held(restored) == held(source)


def test_a_target_with_other_data_is_left_alone(source, target):
    target.ingest_graph([{"head": "a", "relation": "likes", "tail": "b"}])
    before = held(target)
    with pytest.raises(kgrec.WorkspaceError, match="holds other data"):
        source.copy(target.folder)
    assert held(target) == before


def test_a_copy_that_was_cut_short_is_made_again_from_the_source_as_it_is_now(source, target, monkeypatch):
    def die(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(type(target.stores.records), "restore_log", die)
        source.copy(target.folder)
    assert "has not finished" in target.check()["records"]
    source.forget("item", "i3")
    source.copy(target.folder)
    source.copy(target.folder)
    assert (held(target), target.check()) == (held(source), {})
    assert lists(target.folder) == lists(source.folder)
