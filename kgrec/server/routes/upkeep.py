"""Health, status and metrics."""

import time
from functools import lru_cache
from typing import Any

import msgspec
from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST

from kgrec.server.guard import HEALTH, admin_only
from kgrec.server.metrics import exposition
from kgrec.server.replies import answers, reply
from kgrec.server.routes.common import Ws
from kgrec.workspace import Workspace

router = APIRouter(tags=["upkeep"])

CHECK_SECONDS = 5


class Health(msgspec.Struct):
    ok: bool


class Status(msgspec.Struct):
    workspace: str
    problems: dict[str, str]  # by store
    has_broker: bool
    holds: dict[str, Any]  # as `kgrec status` gives it; empty while a store has a problem


@router.get(HEALTH, responses=answers(Health), openapi_extra={"security": [{}]})
def health(ws: Ws) -> Response:
    """200 if the stores answer, and 503 if not. It needs no token, and says no more."""
    ok = _stores_answer(ws, int(time.monotonic() / CHECK_SECONDS))
    return reply(Health(ok), 200 if ok else 503)


@router.get("/api/status", responses=answers(Status), dependencies=[Depends(admin_only)])
def status(ws: Ws) -> Response:
    """Admin: what is wrong with the stores, if anything, and what they hold."""
    problems = ws.check()
    holds = {} if problems.keys() - {"broker"} else ws.status()
    return reply(Status(ws.folder.name, problems, bool(ws.settings.broker), holds))


@router.get("/metrics", response_class=Response, dependencies=[Depends(admin_only)])
def metrics() -> Response:
    """Admin: Prometheus metrics."""
    return Response(exposition(), media_type=CONTENT_TYPE_LATEST)


@lru_cache(maxsize=1)
def _stores_answer(ws: Workspace, period: int) -> bool:
    """Checked once a period, since anyone may ask. Lists need no broker."""
    return not ws.check().keys() - {"broker"}
