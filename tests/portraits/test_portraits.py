"""`ws.portraits`, its command, and portraits as groups."""

import csv
import json
import subprocess
import sys

import polars as pl
import pytest

import kgrec
from kgrec.portraits import wording
from kgrec.portraits.results import TopicShare


def subjects(results):
    return {result.item.split("-")[0] for result in results}


def test_each_portrait_is_named_and_described_by_its_subject(library):
    gallery, events = library.portraits(), library.events()
    assert [(p.id, p.name, p.size) for p in gallery.portraits] == [
        ("portrait:1", "Astronomy", 40),
        ("portrait:2", "Baking", 30),
        ("portrait:3", "Chess", 20),
    ]
    baking, theirs = gallery.portraits[1], events.filter(events["user"].str.starts_with("baking"))
    assert (baking.words[0].word, subjects(baking.items)) == ("baking", {"baking"})
    assert baking.items[0].share == round(len(theirs.filter(item=baking.items[0].item)) / 30, 4)
    shares = theirs.with_columns(own=theirs["item"].str.starts_with("baking")).group_by("user").agg(pl.mean("own"))
    assert baking.topics[0].share == pytest.approx(shares["own"].mean(), abs=1e-4)
    assert [(s.value, s.share, s.notable) for s in baking.attributes["club"]] == [("baking club", 1, True)]
    assert "club “baking club” (100%)" in baking.summary
    assert all(factor.f > 50 and factor.name for factor in gallery.findings.factors)
    assert "-fan-" not in gallery.to_json() + str(gallery)


def test_training_makes_no_difference_and_later_changes_count(ws, plant):
    before = plant(ws).portraits()
    ws.train("popular")
    assert ws.portraits() == before
    ws.record("borrower", "chess-1")
    ws.ingest_users([{"user": "joiner", "club": "baking club"}, {"user": "dreamer", "interests": "chess"}])
    ws.ingest_users([{"user": "stranger", "club": "bridge club"}])
    ws.ingest_groups([{"group": "team", "user": "chess-fan-1"}])
    ws.record("team", "chess-2")
    members = ws.portraits().members
    assert {user: members[user] for user in members.keys() - before.members.keys()} == {
        "borrower": "portrait:3",
        "dreamer": "portrait:3",
        "joiner": "portrait:2",
    }


def test_broader_topics_are_labels_too(ws, plant, tmp_path):
    (tmp_path / "topics.ttl").write_text(
        "@prefix s: <http://www.w3.org/2004/02/skos/core#> . <urn:t:g> a s:Concept; s:prefLabel 'board games' ."
        "<urn:t:c> a s:Concept; s:prefLabel 'chess'; s:broader <urn:t:g> ."
    )
    ws.ingest_graph(tmp_path / "topics.ttl")
    assert {topic.topic for topic in plant(ws).portraits().portraits[2].topics} == {"chess", "board games"}


def test_with_events_alone_the_items_stand_in_for_topics(ws):
    ws.ingest_events([{"user": f"{g}{n}", "item": f"{g}{i}"} for g in "abc" for n in range(9) for i in range(n % 2, 6)])
    gallery = ws.portraits(3)
    assert len({(user[0], portrait) for user, portrait in gallery.members.items()}) == 3
    assert "too few topics" in gallery.findings.notes[0]


def test_readers_who_are_all_alike_make_one_portrait(ws, tmp_path):
    ws.ingest_events([{"user": f"u{n}", "item": item} for n in range(12) for item in "ab"])
    (portrait,) = ws.portraits(report=tmp_path / "report.html").portraits
    assert (portrait.name, portrait.size, len(portrait.items)) == ("A bit of everything", 12, 2)


def test_too_little_data_and_bad_choices_are_refused(ws, plant, tmp_path):
    with pytest.raises(kgrec.WorkspaceError, match="no items or events"):
        ws.portraits()
    ws.ingest_events([{"user": f"u{n}", "item": "a"} for n in range(4)])
    with pytest.raises(kgrec.WorkspaceError, match="at least 5 users"):
        ws.portraits()
    with pytest.raises(kgrec.InputError, match="k must be from 1 to 18, not 0"):
        plant(ws).portraits(0)
    with pytest.raises(kgrec.InputError, match="folder that exists"):
        ws.portraits(report=tmp_path / "missing" / "report.html")


def test_names_do_not_repeat_themselves_or_overstate():
    topics = ["ngs", "tagging", "tags", "next-generation sequencing", "sequencing", "topic1", "topic12"]
    assert wording.distinct(topics, 9) == ["tagging", "next-generation sequencing", "topic1", "topic12"]
    assert wording.name([TopicShare("quantum", 0.06, 0.01)], reach=0.2) == "Mixed interests, some quantum"


def test_the_command_gives_csv_json_and_a_table(library):
    def run(*options):
        command = [sys.executable, "-m", "kgrec", "-w", library.folder, "portraits", *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert list(csv.reader(run("--format", "csv").splitlines())) == [
        ["user", "portrait"],
        *map(list, library.portraits().members.items()),
    ]
    assert json.loads(run("--format", "json", "-k", "2")) == library.portraits(2).to_dict()
    assert "portrait:3  Chess  (20 users, 22%)" in run()


def test_a_portrait_is_a_group_until_others_are_kept(library):
    library.portraits()
    library.portraits(2, keep=False)
    results = library.recommend("portrait:3")
    assert (subjects(results), results[0].user, results[0].fallback) == ({"chess"}, "portrait:3", False)
    assert library.status()["groups"] == 0
    library.portraits(2)
    assert all(result.fallback for result in library.recommend("portrait:3"))


def test_a_group_or_user_of_the_same_id_is_left_alone(library):
    library.ingest_groups([{"group": "portrait:1", "user": "chess-fan-1"}])
    library.record("portrait:2", "chess-1")
    before = list(library.recommend_many(["portrait:1", "portrait:2"]))
    with pytest.warns(kgrec.KgrecWarning, match="portrait:1, portrait:2"):
        library.portraits()
    assert list(library.recommend_many(["portrait:1", "portrait:2"])) == before


def test_restricted_items_stay_out_even_if_every_member_may_see_them(ws, plant, tmp_path):
    fans = [f"chess-fan-{number}" for number in range(20)]
    secret = {"title": "zugzwang dossier", "tags": "chess|espionage", "audience": "inner|portrait:3"}
    plant(ws).ingest_items([{"item": "chess-secret"} | secret])
    ws.ingest_groups([{"group": "inner", "user": fan} for fan in fans])
    ws.ingest_events([{"user": fan, "item": "chess-secret"} for fan in fans[1:]])
    ws.train("portrait")
    said = ws.portraits(report=tmp_path / "report.html").to_json() + (tmp_path / "report.html").read_text()
    assert ws.recommend(fans[0])[0].item == "chess-secret"
    said += str(ws.recommend("portrait:3", 200, include_seen=True)) + str(ws.recommend(history=["chess-1"], k=200))
    assert not [word for word in ("secret", "zugzwang", "espionage") if word in said]


def test_the_forgotten_leave_no_trace(library, stored_bytes):
    item = library.portraits().portraits[2].items[0].item
    assert b"chess-fan-17" in str(library.stores.records.get("state")).encode()
    library.forget("user", "chess-fan-17")
    library.forget("item", item)
    assert b"chess-fan-17" not in stored_bytes(library.folder, skip=["snapshots"])
    gallery = library.portraits()
    assert "chess-fan-17" not in gallery.members
    assert (gallery.portraits[2].size, f'"{item}"' in gallery.to_json()) == (19, False)
