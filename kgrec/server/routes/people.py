"""What users do, their interests, their tokens, and forgetting."""

import asyncio
from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request, Response
from pydantic import Field

from kgrec.jobs.report import IngestReport
from kgrec.recommend.directory import Named
from kgrec.recommend.inspect import Profile
from kgrec.server import metrics, tokens
from kgrec.server.guard import acting_as, admin_only
from kgrec.server.questions import MAX_ENTRIES, K, NewEvent, Text
from kgrec.server.replies import answers, collect_warnings, reply
from kgrec.server.routes.common import Person, Ws
from kgrec.server.routes.graph import Words

router = APIRouter(tags=["people"])

ADMIN = [Depends(admin_only)]
Keyword = Annotated[str, Field(min_length=1, max_length=200)]


class Session(msgspec.Struct):
    user: str | None  # none for the admin
    tokens: bool


class Forgotten(msgspec.Struct):
    found: bool
    warnings: list[str]


@router.post("/api/events", responses=answers(IngestReport))
async def events(request: Request, ws: Ws, events: Annotated[list[NewEvent], Body(max_length=MAX_ENTRIES)]) -> Response:
    """Answers once the events are durable. A refusal's `line` is its event's place, from 1; the others are stored."""
    for event in events:
        acting_as(request, str(event.user))
    async with request.state.writing:  # threads that met at the store's file lock would each sleep on it
        report = await asyncio.to_thread(ws.record_many, list(map(dict, events)), user=request.user.user)
    request.state.hub.wake()
    for outcome in ("stored", "duplicate", "refused"):
        metrics.EVENTS.labels(outcome).inc(getattr(report, outcome))
    return reply(report)


@router.get("/api/profile", responses=answers(Profile))
def profile(ws: Ws, id: Person) -> Response:
    """Interests, groups and the latest events."""
    return reply(ws.profile(id))


@router.put("/api/interests", responses=answers(list[str]))
def interests(ws: Ws, id: Person, keywords: Annotated[list[Keyword], Body(max_length=100)]) -> Response:
    """Replace the interest keywords. Gives them as they were stored."""
    ws.set_interests(id, keywords)
    return reply(ws.profile(id).interests)


@router.get("/api/session", responses=answers(Session))
async def session(request: Request) -> Response:
    """Whose token this is, and whether the server asks for tokens."""
    return reply(Session(request.user.user, request.state.admin_token is not None))


@router.get("/api/people", responses=answers(list[Named]), dependencies=ADMIN)
def people(ws: Ws, text: Words = "", k: K = 10) -> Response:
    """Admin: up to k groups and k users whose ids hold the text."""
    return reply(ws.people(text, k))


@router.post("/api/tokens", responses=answers(str), dependencies=ADMIN)
async def token(request: Request, id: Text, days: Annotated[float, Query(gt=0, le=3650)] = 30) -> Response:
    """Admin: a token for one user or one group."""
    if request.state.admin_token is None:
        raise HTTPException(409, "tokens are off: run `kgrec token`, and start the server again")
    return reply(tokens.user_token(request.state.admin_token, id, days))


@router.post("/api/forget/{kind}", responses=answers(Forgotten), dependencies=ADMIN)
def forget(ws: Ws, kind: Literal["user", "item"], id: Text) -> Response:
    """Admin: remove a user, a group or an item from every store and list."""
    warned = collect_warnings()
    return reply(Forgotten(ws.forget(kind, id), warned))
