"""Search, documents and entities."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Response

from kgrec.jobs.explore import Document, Neighbourhood
from kgrec.recommend.directory import FoundEntity, Named
from kgrec.recommend.results import Hit
from kgrec.recommend.search import LONGEST_QUERY
from kgrec.server.guard import admin_only
from kgrec.server.questions import Entries, K, Text
from kgrec.server.replies import answers, reply
from kgrec.server.routes.common import Viewer, Ws

router = APIRouter(tags=["graph"])

Words = Annotated[str, Query(max_length=LONGEST_QUERY)]


@router.get("/api/search", responses=answers(list[Hit]))
def search(ws: Ws, user: Viewer, text: Words, k: K = 10) -> Response:
    """Items by words, entities and meaning."""
    return reply(ws.search(text, k, user=user))


@router.get("/api/document", responses=answers(Document))
def document(ws: Ws, user: Viewer, item: Text) -> Response:
    """An item with its text, its entities, and where the text names them."""
    return reply(ws.document(item, user=user))


@router.get("/api/entities", responses=answers(list[FoundEntity]))
def entities(ws: Ws, user: Viewer, text: Words = "", k: K = 10) -> Response:
    """The entities whose names best match the text; with no text, those with the most items."""
    return reply(ws.entities(text, k, user=user))


@router.get("/api/entity", responses=answers(Neighbourhood))
def entity(ws: Ws, user: Viewer, iri: Text) -> Response:
    """An entity with its facts and its items."""
    return reply(ws.neighbourhood(iri, user=user))


@router.post("/api/labels", responses=answers(list[Named]))
def labels(ws: Ws, user: Viewer, ids: Annotated[Entries, Body()]) -> Response:
    """The names of the items, entities and relations in a recommendation's `paths`."""
    return reply(ws.labels(ids, user=user))


@router.get("/api/show", responses=answers(dict[str, Any]), dependencies=[Depends(admin_only)])
def show(ws: Ws, id: Text) -> Response:
    """Admin: all that is stored about an item, a user, a group or an entity, as `kgrec show` gives it."""
    return reply(ws.show(id))
