"""The ASGI application."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from kgrec.errors import KgrecError
from kgrec.server import replies
from kgrec.server.batching import Batcher
from kgrec.server.guard import Guard
from kgrec.server.metrics import Timed
from kgrec.server.push import Hub
from kgrec.server.routes import graph, lists, people, upkeep, work
from kgrec.workspace import Workspace

STATIC = Path(__file__).parent / "static"
MAX_BODY_BYTES = 2**20


def create_app(ws: Workspace, admin_token: str | None, origins: Sequence[str], max_subscribers: int) -> FastAPI:
    """With no admin token, it must be served on loopback only."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        batcher = Batcher(ws)
        hub = Hub(ws, batcher, max_subscribers)
        pushing = asyncio.create_task(hub.run())
        with replies.warnings_for_callers():
            yield {"ws": ws, "batcher": batcher, "hub": hub, "writing": asyncio.Lock(), "admin_token": admin_token}
        pushing.cancel()

    app = FastAPI(
        title="kgrec",
        summary="Recommendations that say why. A user's token sees only that user, and the items in their audience.",
        version=version("kgrec"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own page loads its scripts from a CDN
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # its records would hold URLs
        generate_unique_id_function=lambda route: route.name,
    )
    # The busiest route is also added bare, and first, so that its requests skip FastAPI's own layers.
    app.add_route("/api/recommendations", lists.recommendations, ["GET"])
    for topic in (lists, people, graph, work, upkeep):
        app.include_router(topic.router)
    for error in (KgrecError, HTTPException, RequestValidationError, WebSocketRequestValidationError):
        app.add_exception_handler(error, replies.on_error)
    _add_pages(app)
    _complete_description(app)

    app.add_middleware(Guard, admin_token=admin_token, origins=origins)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Timed)
    return app


def _add_pages(app: FastAPI) -> None:
    def explorer(request: Request) -> FileResponse:
        return FileResponse(STATIC / "index.html")

    def docs(request: Request) -> FileResponse:
        return FileResponse(STATIC / "docs.html")

    app.add_route("/", explorer)
    app.add_route("/docs", docs)
    app.mount("/static", StaticFiles(directory=STATIC), "static")
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]), "swagger")


def _complete_description(app: FastAPI) -> None:
    """With what FastAPI cannot see: the results' types, and the guard."""
    describe = app.openapi

    def described() -> dict[str, Any]:
        description = describe()
        description["components"]["schemas"] |= replies.SCHEMAS
        description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return description | {"security": [{"token": []}]}

    app.openapi = described  # type: ignore[method-assign]
