"""`portrait`, trained by a real Celery worker."""

from tests.portraits.conftest import plant  # noqa: F401
from tests.services.test_workers import PATIENCE, Site
from tests.stores.workspaces import configured


def test_a_worker_trains_the_same_portraits(cluster, plant, tmp_path):  # noqa: F811
    stores = {store: f"sqlite:{tmp_path / store}.db" for store in ("records", "graph", "annotations")}
    site, local = Site(tmp_path, stores | {"broker": cluster["redis"].url("")}), configured(tmp_path / "local")
    for ws in (site.ws, local):
        plant(ws).ingest_users([{"user": "new", "club": "chess club"}])
    worker = site.start_worker()
    try:
        assert site.jobs.wait(site.jobs.train("portrait"), PATIENCE).details == local.train("portrait").details
    finally:
        site.kill(worker)
    assert site.ws.portraits() == local.portraits()
    ids = ["new", "baking-fan-1", "portrait:3"]
    lists = list(site.ws.recommend_many(ids))
    assert lists == list(local.recommend_many(ids))
    assert not any(result.fallback for result in lists)
