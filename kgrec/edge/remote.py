"""The two requests that a client makes of `kgrec serve`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from ssl import SSLContext
from typing import Any

import msgspec

from kgrec.edge.bundle import MAX_BYTES
from kgrec.errors import InputError, KgrecError
from kgrec.stores.protocols import Event
from kgrec_ingest.microseconds import from_microseconds

TIMEOUT_SECONDS = 60


class ServerError(KgrecError):
    """The server could not be reached, or turned the request down. Nothing on the device is lost."""


class _Refusal(msgspec.Struct):
    line: int | None
    cause: str


class _Receipt(msgspec.Struct):
    stored: int
    duplicate: int
    refusals: list[_Refusal]


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):  # httpx's own message would show it
            raise InputError("the token holds a character that no token has: copy it again")
        self._url, self._headers = url.rstrip("/"), {"Authorization": f"Bearer {token}"} if token else {}

    def bundle(self, user: str) -> bytes:
        return self._request("GET", "bundle", params={"id": user})

    def send(self, events: Sequence[Event]) -> dict[Event, str]:
        """When this returns, the server has stored them all for good, but for those that it refused, with causes."""
        rows = [event._asdict() | {"timestamp": _iso(event.timestamp or 0)} for event in events]
        try:
            receipt = msgspec.json.decode(self._request("POST", "events", json=rows), type=_Receipt)
            if receipt.stored + receipt.duplicate + len(receipt.refusals) != len(events):
                raise ValueError("it does not account for each event")
        except ValueError as error:  # a hotel's login page also answers 200
            raise ServerError(f"the answer is no kgrec server's ({error}): check the address") from error
        if len(events) == 1:
            return {events[0]: receipt.refusals[0].cause} if receipt.refusals else {}
        causes = {refusal.line: refusal.cause for refusal in receipt.refusals}
        if None in causes:  # the server does not say which rows are about something forgotten
            half = len(events) // 2
            return self.send(events[:half]) | self.send(events[half:])
        return {event: causes[line] for line, event in enumerate(events, 1) if line in causes}

    def _request(self, method: str, route: str, **content: Any) -> bytes:
        import httpx

        url, body = f"{self._url}/api/{route}", bytearray()
        try:
            with httpx.stream(
                method, url, headers=self._headers, timeout=TIMEOUT_SECONDS, verify=_tls(), **content
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) >= MAX_BYTES:
                        raise ServerError("the answer is too long for a kgrec server's: check the address")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(f"no answer from the server ({error}): try again later") from error
        if response.status_code != httpx.codes.OK:
            raise ServerError(f"the server answered {response.status_code}: {body[:300].decode(errors='replace')}")
        return bytes(body)


@cache
def _tls() -> SSLContext:
    """Loading the certificates takes longer than a request does."""
    import httpx

    return httpx.create_ssl_context()


def _iso(microseconds: int) -> str:
    return from_microseconds(microseconds).isoformat(timespec="microseconds")
