"""What the server back ends share: a client for each process, retries, and errors that name the server."""

import logging
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from kgrec.errors import WorkspaceError
from kgrec.stores.protocols import FORMAT_VERSION
from kgrec.stores.servers.address import Address

T = TypeVar("T")

CONNECT_SECONDS = 3
REQUEST_SECONDS = 300
LONGEST_PAUSE = 1.0
NEW_OUTAGE_AFTER = 10  # seconds with no request
LONGEST_KEY = 400  # bytes

logger = logging.getLogger("kgrec")


class NotYetError(Exception):
    """The server answered, but could not do all of the work yet."""


class Server(ABC):
    NAME: str
    ERRORS: tuple[type[Exception], ...]  # the driver's

    def __init__(self, address: Address, folder: Path, retry_seconds: float) -> None:
        self.address, self.location, self._retry_seconds = address, str(address), retry_seconds
        self._clients: dict[int, Any] = {}  # by process: a client does not survive a fork
        self._opening = threading.Lock()
        self._prepared = False
        self._outage: tuple[float, float] | None = None  # its first failure and its latest

    @abstractmethod
    def _connect(self) -> Any:
        """The driver's client. It has not contacted the server yet."""

    @abstractmethod
    def _prepare(self, client: Any) -> int:
        """Make what a new workspace needs, and return the workspace's format version."""

    @abstractmethod
    def _is_transient(self, error: Exception) -> bool: ...

    def close(self) -> None:
        if (client := self._clients.pop(os.getpid(), None)) is not None:
            client.close()

    def call(self, work: Callable[[Any], T]) -> T:
        """Run `work` with the client, and again while the server is away: it must be safe to repeat.

        The time is counted for an outage, not for a call, so a job that unwinds does not wait at each step.
        """
        if self._outage and time.monotonic() - self._outage[1] > NEW_OUTAGE_AFTER:
            self._outage = None
        pause = 0.05
        failures: tuple[type[Exception], ...] = (*self.ERRORS, NotYetError)
        while True:
            try:
                result = work(self._client())
            except failures as error:
                cause = self.address.without_secrets(" ".join(str(error).split()))[:300]
                # Never chained: a driver's traceback can quote its credentials.
                if not isinstance(error, NotYetError) and not self._is_transient(error):
                    raise self.error(f"refused the request: {cause}") from None
                if not self._keeps_waiting():
                    raise self.error(f"is not available: {cause}") from None
                time.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            else:
                self._outage = None
                return result

    def error(self, what: str) -> WorkspaceError:
        return WorkspaceError(f"{self.NAME} at {self.address} {what}")

    def _keeps_waiting(self) -> bool:
        now, outage = time.monotonic(), self._outage
        if not outage and self._retry_seconds:
            logger.warning("waiting up to %g s for %s at %s", self._retry_seconds, self.NAME, self.address)
        began = outage[0] if outage else now
        self._outage = began, now
        return now - began < self._retry_seconds

    def _client(self) -> Any:
        with self._opening:
            if os.getpid() not in self._clients:
                try:
                    self._clients[os.getpid()] = self._connect()
                except (ValueError, OSError) as error:
                    raise self.error(f"has a bad URL: {self.address.without_secrets(str(error))}") from None
            client = self._clients[os.getpid()]
        if not self._prepared:
            if (version := self._prepare(client)) != FORMAT_VERSION:
                raise self.error(f"has format version {version}, and this kgrec reads {FORMAT_VERSION}: upgrade kgrec")
            self._prepared = True
        return client


def key(id: str) -> str:
    """An id in a form that any server can index: itself, or its hash if it is long."""
    encoded = id.encode()
    return id if 0 < len(encoded) <= LONGEST_KEY and id[0] != "#" else "#" + sha256(encoded).hexdigest()


def batches(values: Iterable[T], limit: int, size: Callable[[T], int] = lambda value: 1) -> Iterator[list[T]]:
    """Lists whose sizes add up to at most `limit`, but for a value that passes it alone."""
    batch: list[T] = []
    total = 0
    for value in values:
        weight = size(value)
        if batch and total + weight > limit:
            yield batch
            batch, total = [], 0
        batch.append(value)
        total += weight
    if batch:
        yield batch
