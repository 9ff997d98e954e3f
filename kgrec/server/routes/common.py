"""What routes take from a request."""

from typing import Annotated

from fastapi import Depends, HTTPException, Query
from starlette.requests import HTTPConnection

from kgrec.server.guard import acting_as
from kgrec.server.questions import Text
from kgrec.workspace import Workspace


async def _workspace(connection: HTTPConnection) -> Workspace:
    return connection.state.ws


async def _viewer(
    connection: HTTPConnection,
    user: Annotated[Text | None, Query(description="Also show what is in this user's audience")] = None,
) -> str | None:
    return acting_as(connection, user)


async def person(
    connection: HTTPConnection,
    id: Annotated[Text | None, Query(description="A user or a group. With a user's token, it can be left out")] = None,
) -> str:
    if (id := acting_as(connection, id)) is None:
        raise HTTPException(422, "give the id of a user or a group")
    return id


Ws = Annotated[Workspace, Depends(_workspace)]
Viewer = Annotated[str | None, Depends(_viewer)]
Person = Annotated[str, Depends(person)]
