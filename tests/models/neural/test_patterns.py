"""Each model learns a planted pattern, and fails to once the part that can see it is switched off."""

import numpy as np
import pytest

import kgrec
from kgrec.data.queries import Queries
from kgrec.jobs.dataset import load_dataset
from kgrec.models.base import Training, Words
from kgrec.settings import Settings

DAY = 86_400


def log(histories, gaps=None):
    """Events from each user's items. `gaps` gives the seconds between a user's events."""
    return [
        {"user": f"u{user}", "item": str(item), "timestamp": 1_600_000_000 + step * (gaps[user] if gaps else 1)}
        for user, items in enumerate(histories)
        for step, item in enumerate(items)
    ]


@pytest.fixture
def best(ws):
    """Fits a model on what the workspace holds, and gives some users' best item, of all or of a few."""

    def fit(model, users, among=None, words=None, **options):
        data = load_dataset(ws._context, False).data
        training = Training(data, Settings(models={model: options}), words=lambda items: words or {})
        allowed = among and np.isin(list(data.catalogue.items), among)
        scores = training.model(model).score(Queries.of(data, data.users.lookup(users), allowed)).top(1)
        return [next((data.catalogue.items[item] for item in scores.row(row)), None) for row in range(len(users))]

    return fit


def test_sequences_are_read_in_order(ws, best):
    """After a and then b comes x; after b and then a, y. As sets, the two histories are the same."""
    taught = [[f"a{n}", f"b{n}", f"x{n}"] for n in range(4)] + [[f"b{n}", f"a{n}", f"y{n}"] for n in range(4)]
    ws.ingest_events(log([history[:2] for history in taught] + taught * 32))
    users, truth = [f"u{n}" for n in range(8)], [history[2] for history in taught]
    for model in ("lstm", "tgdl", "tgdl-transformer", "lsgnn"):
        assert best(model, users) == truth, model
    assert best("lsgnn", users, short_term=False) != truth


def test_the_transformer_tells_a_second_from_a_month(ws, best):
    taught = [[f"a{n}", f"b{n}", pace] for pace in ("hasty", "slow") for n in range(4)]
    ws.ingest_events(log([history[:2] for history in taught] + taught * 32, ([1] * 4 + [30 * DAY] * 4) * 33))
    users, truth = [f"u{n}" for n in range(8)], [history[2] for history in taught]
    assert best("tgdl-transformer", users) == truth
    assert best("tgdl-transformer", users, time=False) != truth


def test_the_similarity_graph_places_an_item_that_nothing_has_ever_followed(ws, best):
    """An end item is only ever last, so no LSTM has read it. It is in the graph, beside the others of its club."""
    rng, clubs = np.random.default_rng(0), range(6)
    taught = [[f"{club}-{n}" for n in rng.permutation(5)[:3]] for club in clubs for _ in range(42)]
    taught += [[f"{club}-{n}", f"{club}-end"] for club in clubs for n in range(2)]
    ws.ingest_events(log([[f"{club}-end"] for club in clubs] + taught))
    found = best("tgdl", [f"u{club}" for club in clubs], history=False, user=False, paper=True, dropout=0)
    blind = best("lstm", [f"u{club}" for club in clubs], paper=True, dropout=0)
    hits = [sum(item.startswith(f"{club}-") for club, item in enumerate(items)) for items in (found, blind)]
    assert hits[0] >= 5 and hits[1] <= 2


def test_the_usage_graph_reaches_what_friends_of_friends_like(ws, best):
    """No history holds both an asker's item and the far one: three edges and then two more lie between them."""
    chains = [[[f"near{n}", f"middle{n}"], [f"middle{n}", f"far{n}"]] for n in range(6)]
    events = log([[f"near{n}"] for n in range(6)] + [pair for chain in chains for pair in chain] * 3)
    ws.ingest_events([{"user": event["user"], "item": event["item"]} for event in events])
    users, far = [f"u{n}" for n in range(6)], [f"far{n}" for n in range(6)]
    assert best("lightgcn", users, far) == best("lightgcn", users, far, paper=True) == far
    assert best("lstm", users, far) != far


def test_lsgnns_cnn_reads_word_order_in_items_that_nobody_has_had(ws, best):
    """A title is two tokens, and its kind is which comes first. A bag of words cannot tell."""
    rng, tokens = np.random.default_rng(0), np.random.default_rng(1).normal(size=(2, 50)).astype(np.float16)
    words = {f"{kind}-{n}": Words(tokens[:: 1 - 2 * kind], tokens[:0]) for kind in range(2) for n in range(13)}
    ws.ingest_items([{"item": item} for item in words])
    ws.ingest_events(log([[f"{user % 2}-{n}" for n in rng.permutation(12)[:4]] for user in range(60)]))
    users, new = [f"u{n}" for n in range(10)], ["0-12", "1-12"]
    assert best("lsgnn", users, new, words, long_term=False) == new * 5
    assert best("lsgnn", users, new, words, long_term=False, item_text=False) == [None] * 10


@pytest.mark.parametrize("known_by", ["title", "tags"])
def test_the_transformer_takes_in_items_that_arrive_after_training(ws, themed, known_by):
    items, events = themed()
    new = [{"item": "new-a", "title": "glass bottle mould", "tags": "glass"}]
    new += [{"item": "new-b", "title": "pouch laminate seal", "tags": "film"}]
    ws.ingest_items([{"item": item["item"], known_by: item[known_by]} for item in items])
    ws.ingest_events(events)
    ws.train("tgdl-transformer")
    ws.ingest_items([{"item": item["item"], known_by: item[known_by]} for item in new])
    for theme, item in (("glass", "new-a"), ("film", "new-b")):
        first = ws.recommend(f"{theme}-fan-1", only=["new-a", "new-b"])[0]
        assert (first.item, first.fallback) == (item, False)
        assert all(result.item.startswith(theme) for result in ws.recommend(history=[item], k=3))


def test_lsgnns_reasons_give_its_attention_weights(ws, themed):
    ws.ingest_events(themed()[1])
    ws.train("lsgnn")
    [alone] = ws.recommend(history=["glass-3"], k=1)
    assert "You had “glass-3”; the two are used around the same time (it has 100% of the attention" in str(
        alone.reasons
    )
    [layers] = [reason for reason in ws.recommend("film-fan-1")[0].reasons if "the graph's layers weigh" in reason]
    shares = [int(share.strip("%)")) for share in layers.split("weigh ")[1].split(", ")]
    assert len(shares) == 4 and 98 <= sum(shares) <= 102


@pytest.mark.parametrize("model", ["tgdl", "tgdl-transformer", "lsgnn", "lightgcn"])
@pytest.mark.parametrize("has", ["items", "one event"])
def test_they_train_on_next_to_nothing(ws, themed, model, has):
    ws.ingest_items(themed(items_a_theme=2)[0])
    if has == "one event":
        ws.record("ann", "film-0", rating=4)
    ws.train(model)
    assert len(ws.recommend("ann", 3)) == len(ws.recommend(history=["glass-1"], k=3)) == 3


@pytest.mark.parametrize("options", [{"sise": 3}, {"history": False, "graph": False}, {"categories": ["colour"]}])
def test_bad_settings_are_refused(ws, options):
    ws.record("ann", "a")
    ws.settings.models["tgdl"] = options
    with pytest.raises(kgrec.WorkspaceError, match=r"bad settings under \[models.tgdl\]"):
        ws.train("tgdl")


@pytest.mark.parametrize("model", ["tgdl-transformer", "lsgnn"])
def test_they_learn_in_bfloat16(ws, themed, best, model, monkeypatch):
    monkeypatch.setattr("kgrec.models.neural.loop.has_bfloat16", lambda: True)
    ws.ingest_events(themed()[1])
    assert best(model, ["film-fan-1"], epochs=2)[0].startswith("film")
