"""Prometheus metrics. Their labels name routes, and never a user or an item."""

import os
import time

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

SECONDS = Histogram("kgrec_request_seconds", "Time until the answer starts", ["route", "status"], buckets=BUCKETS)
EVENTS = Counter("kgrec_events", "Events received", ["outcome"])
PUSHED = Counter("kgrec_pushed_lists", "Lists sent to subscribers")
SUBSCRIBERS = Gauge("kgrec_subscribers", "Open subscriptions", multiprocess_mode="livesum")


class Timed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, answered = time.perf_counter(), False

        def observe(status: int) -> None:
            route = getattr(scope.get("endpoint"), "__name__", "other")
            SECONDS.labels(route, status).observe(time.perf_counter() - started)

        async def send_timed(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                observe(message["status"])
            await send(message)

        try:
            return await self._app(scope, receive, send_timed)
        finally:
            if not answered:
                observe(500)


def exposition() -> bytes:
    """Summed over all of the server's processes."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    return generate_latest(registry)
