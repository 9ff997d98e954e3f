"""Results and errors as JSON, and their place in the OpenAPI description."""

import warnings
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import msgspec
from fastapi import HTTPException, Response
from fastapi.exceptions import ValidationException
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.requests import HTTPConnection

from kgrec.errors import InputError, KgrecError, KgrecWarning, NotFoundError, WorkspaceError

SCHEMAS: dict[str, Any] = {}  # of the results, which are msgspec's and so unknown to FastAPI
FOR_CALLERS = (KgrecWarning, UnicodeWarning)

_warned: ContextVar[list[str] | None] = ContextVar("warned", default=None)


class Problem(msgspec.Struct):
    detail: str


def reply(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(result), status, headers, "application/json")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return reply(Problem(detail.encode(errors="replace").decode()), status, headers)


def answers(result: Any, media_type: str = "application/json") -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    (good, bad), parts = msgspec.json.schema_components([result, Problem], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(parts)
    refused = {"description": "Refused", "content": {"application/json": {"schema": bad}}}
    return {200: {"content": {media_type: {"schema": good}}}, "4XX": refused}


async def on_error(connection: HTTPConnection, error: Exception) -> Response:
    if isinstance(error, AnyHTTPException):
        return problem(error.status_code, error.detail, error.headers)
    if isinstance(error, ValidationException):
        return problem(422, "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:10]))
    assert isinstance(error, KgrecError)
    if isinstance(error, InputError | NotFoundError):
        return problem(422 if isinstance(error, InputError) else 404, str(error))
    is_admin = connection.user is not None and connection.user.user is None  # the words may name files and servers
    return problem(503, str(error) if is_admin else "kgrec is not ready: try again later", {"Retry-After": "5"})


async def refusing_what_is_not_ready() -> AsyncIterator[None]:
    """For work that needs something done first, such as ingesting events, so that trying again would not help."""
    try:
        yield
    except WorkspaceError as error:
        raise HTTPException(409, str(error)) from error


@contextmanager
def warnings_for_callers() -> Iterator[None]:
    """kgrec's warnings quote ids and files, so they go to the caller whom they concern, and never to the log."""
    with warnings.catch_warnings():
        show = warnings.showwarning

        def keep(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
            if not issubclass(category, FOR_CALLERS):
                show(message, category, *where, **more)
            elif (warned := _warned.get()) is not None:
                warned.append(str(message))

        for category in FOR_CALLERS:
            warnings.simplefilter("always", category)
        warnings.showwarning = keep
        yield


def collect_warnings() -> list[str]:
    """The list to which the rest of this request's warnings are added."""
    warned: list[str] = []
    _warned.set(warned)
    return warned
