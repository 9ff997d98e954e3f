"""The list agent on a real Celery worker."""

from tests.services.test_workers import PATIENCE, site  # noqa: F401
from tests.stores.workspaces import configured


def test_the_agent_trains_and_learns_on_as_it_does_in_process(site, themed, tmp_path):  # noqa: F811
    events, local = themed()[1], configured(tmp_path / "local")
    users = sorted({event["user"] for event in events})
    site.start_worker()
    for ws in (site.ws, local):
        ws.ingest_events(events[::2])
    local.train("actor-critic")
    assert site.jobs.wait(site.jobs.train("actor-critic"), PATIENCE).default == "actor-critic"

    for ws in (site.ws, local):
        ws.ingest_events(events[1::2])
    before, job = list(site.ws.recommend_many(users)), site.jobs.adapt()
    assert site.jobs.wait(job, PATIENCE).reactions == local.adapt().reactions > 0
    assert list(site.ws.recommend_many(users)) == list(local.recommend_many(users)) != before
    assert "went on learning" in site.jobs.job(job).result
