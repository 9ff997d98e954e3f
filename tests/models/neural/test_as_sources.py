"""`fused` takes an extra source only if it adds something, and fits only such a one again."""

import numpy as np
import pytest

from kgrec.data.queries import Queries
from kgrec.models import model_class
from kgrec.models.base import Training
from kgrec.models.scores import listed


@pytest.fixture
def fused(ws, training, monkeypatch):
    """On a random log, with two stand-ins: `tgdl` has peeked at the hidden likings, and `lsgnn` knows nothing."""
    rng = np.random.default_rng(0)
    ws.ingest_events([{"user": f"u{user}", "item": f"i{n}"} for user in range(400) for n in rng.choice(40, 5)])
    data, fits = training().data, []
    for name, liked in (("tgdl", data.liked), ("lsgnn", data.liked.where(data.liked.values < 0)), ("lstm", None)):
        kind = model_class(name)

        def fit(cls, training, name=name):
            fits.append((name, training.trial))
            return object.__new__(cls)

        monkeypatch.setattr(kind, "fit", classmethod(fit))
        monkeypatch.setattr(
            kind, "score", lambda self, queries, liked=liked: listed(queries, liked.take(queries.users))
        )

    def train(*extras):
        fits.clear()
        model = Training(data, ws.settings, ("fused", *extras)).model("fused")
        lists = model.score(Queries.of(data, np.arange(20))).top(5)
        return set(model.panel.sources), (lists.columns.tolist(), lists.values.tolist()), list(fits)

    return train


def test_a_useless_source_is_fitted_once_and_changes_nothing(fused):
    assert fused("lsgnn") == (*fused()[:2], [("lsgnn", True)])


def test_a_useful_source_joins_and_its_baseline_is_not_offered(fused):
    sources, _, fits = fused("lstm", "lsgnn", "tgdl")
    assert sources & {"lstm", "lsgnn", "tgdl"} == {"tgdl"}
    assert sorted(fits) == [("lsgnn", True), ("tgdl", False), *[("tgdl", True)] * 4]
