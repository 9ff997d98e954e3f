"""Subscriptions: a new list whenever the change log says that one may differ, and it does."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from fastapi import HTTPException

from kgrec.errors import InputError, KgrecError, NotFoundError
from kgrec.recommend.results import Recommendation
from kgrec.server import metrics
from kgrec.server.batching import LARGEST_BATCH, Batcher
from kgrec.server.questions import ListQuestion
from kgrec.server.tokens import Caller
from kgrec.workspace import Workspace

POLL_SECONDS = 0.02  # for other processes' writes
RETRY_SECONDS = 1
ROUTINE_BATCH = 8  # small, so that someone's own event never waits long behind a change that concerns everyone
MOST_A_USER = 20

logger = logging.getLogger("kgrec")


class Subscription:
    """Holds only the latest list, so a slow reader misses some and keeps nobody waiting."""

    def __init__(self, question: ListQuestion, caller: Caller) -> None:
        self.question, self.caller = question, caller
        self.ending = "the token has expired"
        self._latest: list[Recommendation] | None = None
        self._ready = asyncio.Event()

    def offer(self, results: list[Recommendation]) -> None:
        if results != self._latest:
            self._latest = results
            self._ready.set()

    def end(self, reason: str) -> None:
        self._latest, self.ending = None, reason
        self._ready.set()

    async def lists(self) -> AsyncIterator[list[Recommendation]]:
        """If this stops, `ending` says why."""
        while (left := self.caller.expires - time.time()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, 3600)):
                    await self._ready.wait()
            if self._ready.is_set():
                self._ready.clear()
                if self._latest is None:
                    return
                metrics.PUSHED.inc()
                yield self._latest


class Hub:
    """One process's subscriptions."""

    def __init__(self, ws: Workspace, batcher: Batcher, most: int) -> None:
        self._ws, self._batcher, self._most = ws, batcher, most
        self._all: set[Subscription] = set()
        self._by_person: dict[str, set[Subscription]] = defaultdict(set)
        # Dictionaries, as queues that hold each subscription once.
        self._urgent: dict[Subscription, None] = {}
        self._routine: dict[Subscription, None] = {}
        self._woken = asyncio.Event()

    def wake(self) -> None:
        """Look at the log now, since this process has written to it."""
        self._woken.set()

    @contextmanager
    def subscribed(self, question: ListQuestion, caller: Caller) -> Iterator[Subscription]:
        if len(self._all) >= self._most:
            raise HTTPException(429, "the server has all the subscribers that --max-subscribers allows")
        if caller.user is not None and sum(other.caller.user == caller.user for other in self._all) >= MOST_A_USER:
            raise HTTPException(429, f"a user can have {MOST_A_USER} subscriptions at once")
        subscription, people = Subscription(question, caller), {question.id or "", *(question.members or ())}
        self._all.add(subscription)
        for person in people:
            self._by_person[person].add(subscription)
        self._urgent[subscription] = None
        self.wake()
        try:
            with metrics.SUBSCRIBERS.track_inprogress():
                yield subscription
        finally:
            self._all.remove(subscription)
            for queue in (self._urgent, self._routine):
                queue.pop(subscription, None)
            for person in people:
                self._by_person[person].remove(subscription)
                if not self._by_person[person]:
                    del self._by_person[person]

    async def run(self) -> None:
        while True:
            await self._woken.wait()
            self._woken.clear()
            try:
                await self._follow()
            except Exception as error:  # such as a store that is away. Subscribers stay, and catch up afterwards
                logger.warning("push is waiting: %s", error, exc_info=not isinstance(error, KgrecError))
                await asyncio.sleep(RETRY_SECONDS)
                self._routine = dict.fromkeys(self._all)
                self.wake()

    async def _follow(self) -> None:
        """For as long as there are subscribers."""
        if not self._all:
            return
        follower = await asyncio.to_thread(self._ws.follow)
        while self._all:
            self._woken.clear()
            news = await asyncio.to_thread(follower.news)
            for person in news.ids & self._by_person.keys():
                self._urgent |= dict.fromkeys(self._by_person[person])
            if news.everyone:
                self._routine |= dict.fromkeys(self._all)
            if batch := {*_taken(self._urgent, LARGEST_BATCH), *_taken(self._routine, ROUTINE_BATCH)}:
                # All are awaited before an error is raised, so that no late list can overwrite a newer one.
                for error in filter(None, await asyncio.gather(*map(self._refresh, batch), return_exceptions=True)):
                    raise error
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)

    async def _refresh(self, subscription: Subscription) -> None:
        try:
            subscription.offer(await self._batcher.answer(subscription.question, subscription.caller.user is None))
        except (InputError, NotFoundError) as error:  # such as a model that the new snapshot lacks
            subscription.end(str(error))


def _taken(queue: dict[Subscription, None], count: int) -> list[Subscription]:
    first = list(islice(queue, count))
    for subscription in first:
        del queue[subscription]
    return first
