"""Who may call. That is settled before any route, or any body, is looked at."""

import re
from collections.abc import Collection

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgrec.server.replies import problem
from kgrec.server.tokens import ADMIN, Caller, identify

LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
PAGES = re.compile(r"/|/docs|/openapi\.json|/(static|swagger)/.*")  # they hold no data
HEALTH = "/api/health"
POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'"
HEADERS = [
    (b"content-security-policy", f"{POLICY}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'".encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    def __init__(self, app: ASGIApp, admin_token: str | None, origins: Collection[str]) -> None:
        self._app, self._admin_token, self._origins = app, admin_token, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        answer = self._app
        try:
            scope["user"] = self._caller(scope)
        except HTTPException as refusal:
            answer = problem(refusal.status_code, refusal.detail, refusal.headers)
        return await answer(scope, receive, send_with_headers)

    def _caller(self, scope: Scope) -> Caller | None:
        headers, path = Headers(scope=scope), scope["path"]
        is_page = scope["type"] == "http" and bool(PAGES.fullmatch(path))
        if self._admin_token is None:
            self._check_local(headers, is_page)
            return ADMIN
        if is_page or path == HEALTH:
            return None
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (caller := identify(token.strip(), self._admin_token)):
            return caller
        advice = "send a valid token that has not expired, as 'Authorization: Bearer TOKEN'"
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    def _check_local(self, headers: Headers, is_page: bool) -> None:
        """With no tokens, a web page must not get in through the browser, nor the world through a proxy."""
        host, origin = headers.get("host", ""), headers.get("origin")
        if not LOOPBACK.fullmatch(host) or any(name in headers for name in ("forwarded", "x-forwarded-for", "via")):
            raise HTTPException(403, "without tokens, kgrec answers only as localhost, and not through a proxy")
        if origin in self._origins or is_page:
            return
        # A browser sends no Origin for an image or a script, but it says which site asked.
        is_own = origin in (None, f"http://{host}") and headers.get("sec-fetch-site") in (None, "none", "same-origin")
        if not is_own:
            raise HTTPException(403, "another site's page may not call kgrec, unless --allow-origin names it")


def acting_as(connection: HTTPConnection, asked: str | None) -> str | None:
    """The admin may be anyone, or nobody. A user is always that user."""
    own = connection.user.user
    if own is not None and asked not in (None, own):
        raise HTTPException(403, "this token is for another user")
    return asked if own is None else own


async def admin_only(connection: HTTPConnection) -> None:
    if connection.user.user is not None:
        raise HTTPException(403, "this needs the admin token")
