"""The neural models, trained by a real Celery worker."""

import pytest

from kgrec.stores.protocols import Kind
from tests.services.test_workers import PATIENCE, Site
from tests.stores.workspaces import configured

MODELS = ("tgdl", "tgdl-transformer", "lsgnn")


def test_a_worker_trains_them_as_a_process_does(cluster, themed, tmp_path, monkeypatch):
    stores = {name: f"sqlite:{tmp_path / name}.db" for name in ("records", "graph", "annotations")}
    monkeypatch.setenv("KGREC_MODELS", "{tgdl = {epochs = 2}, tgdl-transformer = {epochs = 2}, lsgnn = {epochs = 2}}")
    site = Site(tmp_path, stores | {"broker": cluster["redis"].url("")})
    items, events = themed()
    with site.ws as ws, configured(tmp_path / "alone") as alone:
        for each in (ws, alone):
            each.ingest_items(items)
            each.ingest_events([event | {"rating": 1 + at % 5} for at, event in enumerate(events)])
        worker = site.start_worker()
        try:
            report = site.jobs.wait(site.jobs.train(*MODELS), 5 * PATIENCE)
        finally:
            site.kill(worker)
        assert report.details == alone.train(*MODELS).details == "trained for 2 epochs, with categories for tags"
        for model in MODELS:
            ours, theirs = (each.recommend("film-fan-1", 3, model=model) for each in (ws, alone))
            assert [result.item for result in ours] == [result.item for result in theirs]
        assert ws.predict_rating("film-fan-1", "film-0") == pytest.approx(
            alone.predict_rating("film-fan-1", "film-0"), abs=0.01
        )
        assert len(ws.stores.records.get(Kind.STAGED)) == 1  # the report
