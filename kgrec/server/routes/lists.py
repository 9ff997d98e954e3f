"""Recommendations, once or pushed; similar items, categories and ratings."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response, WebSocket, WebSocketDisconnect
from sse_starlette import EventSourceResponse
from starlette.requests import HTTPConnection

from kgrec.errors import NotFoundError
from kgrec.recommend.categories import Category
from kgrec.recommend.results import Hit, Recommendation
from kgrec.server.batching import Question, matching_nothing
from kgrec.server.guard import acting_as
from kgrec.server.push import Subscription
from kgrec.server.questions import (
    LIST_PARAMETERS,
    CategoryQuestion,
    ListQuestion,
    PushQuestion,
    SimilarQuestion,
    Text,
    list_question,
)
from kgrec.server.replies import Problem, answers, collect_warnings, reply
from kgrec.server.routes.common import Person, Ws, person

router = APIRouter(tags=["lists"])

LISTS = answers(list[Recommendation])
LONGEST_WARNING = 500  # characters, since it travels in a header


@router.get("/api/recommendations", responses=LISTS, openapi_extra={"parameters": LIST_PARAMETERS})
async def recommendations(request: Request) -> Response:
    """The same JSON as `kgrec recommend --format json`. Give one of `id`, `members` and `history`."""
    return await recommendations_by_post(request, list_question(request.query_params))


@router.post("/api/recommendations", responses=LISTS)
async def recommendations_by_post(request: Request, question: ListQuestion) -> Response:
    """The same, for filters that are too long for a URL."""
    warned, is_admin = collect_warnings(), request.user.user is None
    results = await request.state.batcher.answer(_permitted(request, question), is_admin)
    warning = quote("; ".join(warned)[:LONGEST_WARNING], " ,:;") if is_admin else ""
    return reply(results, headers={"Kgrec-Warning": warning} if warning else None)


async def _subscribed(
    connection: HTTPConnection, question: Annotated[PushQuestion, Query()]
) -> AsyncIterator[Subscription]:
    permitted = _permitted(connection, question)
    await connection.state.batcher.answer(permitted, connection.user.user is None)  # so that an error has a status
    with connection.state.hub.subscribed(permitted, connection.user) as subscription:
        yield subscription


Subscribed = Annotated[Subscription, Depends(_subscribed)]


@router.get("/api/recommendations/stream", responses=answers(str, "text/event-stream"), response_class=Response)
async def stream(subscription: Subscribed) -> Response:
    """Server-sent events: the list now, and again whenever it changes."""

    async def events() -> AsyncIterator[bytes]:
        async for results in subscription.lists():
            yield b"data: %b\n\n" % msgspec.json.encode(results)
        yield b"event: end\ndata: %b\n\n" % msgspec.json.encode(Problem(subscription.ending))

    return EventSourceResponse(events(), sep="\n")


@router.websocket("/api/recommendations/socket")
async def socket(websocket: WebSocket, subscription: Subscribed) -> None:
    """The same lists, each as one binary MessagePack message."""

    async def send() -> None:
        with suppress(WebSocketDisconnect):
            async for results in subscription.lists():
                await websocket.send_bytes(msgspec.msgpack.encode(results))
            await websocket.close(1008, subscription.ending.encode()[:120].decode(errors="ignore"))

    await websocket.accept()
    async with asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send())
        while (await websocket.receive())["type"] != "websocket.disconnect":
            pass
        sending.cancel()


@router.get("/api/similar", responses=answers(list[Hit]))
def similar(request: Request, ws: Ws, question: Annotated[SimilarQuestion, Query()]) -> Response:
    """The items most like one item."""
    user = acting_as(request, question.user)
    return _filtered(request, question, lambda choices: ws.similar(user=user, **choices))


@router.get("/api/categories", responses=answers(list[Category]))
async def categories(request: Request, ws: Ws, question: Annotated[CategoryQuestion, Query()]) -> Response:
    """The values of a column that a user or a group will want next, each with items."""
    id = await person(request, question.id)
    return await asyncio.to_thread(_filtered, request, question, lambda choices: ws.recommend_categories(id, **choices))


@router.get("/api/rating", responses=answers(float))
def rating(ws: Ws, id: Person, item: Text) -> Response:
    """The rating that a user would give an item."""
    return reply(ws.predict_rating(id, item))


@router.get("/api/bundle", responses=answers(Any, "application/octet-stream"), response_class=Response)
def bundle(ws: Ws, id: Person) -> Response:
    """What one user's edge client needs to work offline."""
    return Response(ws.edge_bundle(id), media_type="application/octet-stream")


def _permitted(connection: HTTPConnection, question: ListQuestion) -> ListQuestion:
    """A group's list is made from its members' tastes, so a user's token gets none."""
    id = acting_as(connection, question.id)
    if question.members is not None and connection.user.user is not None:
        raise HTTPException(403, "a list for several members needs the admin token")
    return question if id == question.id or question.history is not None else question.model_copy(update={"id": id})


def _filtered(request: Request, question: Question, answer: Callable[[dict[str, Any]], object]) -> Response:
    try:
        return reply(answer(question.choices()))
    except NotFoundError:
        if request.user.user is None:
            raise
        return reply(answer(matching_nothing(question).choices()))
