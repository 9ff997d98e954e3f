"""Lists for concurrent requests, made together: one list in a batch costs far less than one alone."""

import asyncio
from collections import defaultdict
from typing import Any, TypeVar

from kgrec.errors import NotFoundError
from kgrec.recommend.results import Recommendation
from kgrec.server.questions import Filtered, ListQuestion
from kgrec.workspace import Workspace

Question = TypeVar("Question", bound=Filtered)
Waiter = tuple[str, asyncio.Future[list[Recommendation]]]

LARGEST_BATCH = 64


class Batcher:
    """Nothing is kept, and nobody waits for a batch to fill: it is whoever came while the last one was made."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._waiting: dict[ListQuestion, list[Waiter]] = {}  # by the question without its id
        self._tasks: set[asyncio.Task[None]] = set()

    async def answer(self, question: ListQuestion, is_admin: bool) -> list[Recommendation]:
        try:
            return await self._answer(question)
        except NotFoundError:
            if is_admin:
                raise
            return await self._answer(matching_nothing(question))

    async def _answer(self, question: ListQuestion) -> list[Recommendation]:
        if question.id is None or question.members is not None or question.history is not None:
            return await asyncio.to_thread(self._ws.recommend, question.id, **question.choices())
        shared = question.model_copy(update={"id": None})
        if shared not in self._waiting:
            self._waiting[shared] = []
            self._tasks.add(task := asyncio.create_task(self._serve(shared)))
            task.add_done_callback(self._tasks.discard)
        future = asyncio.get_running_loop().create_future()
        self._waiting[shared].append((question.id, future))
        return await future

    async def _serve(self, shared: ListQuestion) -> None:
        queue, choices = self._waiting[shared], shared.choices()
        while batch := queue[:LARGEST_BATCH]:
            del queue[:LARGEST_BATCH]
            try:
                lists = await asyncio.to_thread(self._lists, [id for id, _ in batch], choices)
            except Exception as error:
                for _, future in batch:
                    if not future.cancelled():
                        future.set_exception(error)
            else:
                for id, future in batch:
                    if not future.cancelled():
                        future.set_result(lists[id])
        del self._waiting[shared]

    def _lists(self, ids: list[str], choices: dict[str, Any]) -> dict[str, list[Recommendation]]:
        lists = defaultdict(list)
        for result in self._ws.recommend_many(ids, **choices):
            lists[result.user].append(result)
        return lists


def matching_nothing(question: Question) -> Question:
    """For a user, an unknown topic or column matches nothing: an error would tell it from one that is hidden."""
    return question.model_copy(update={"where": (), "topic": None, "only": ()})
