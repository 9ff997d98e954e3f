"""Sending tasks to the workers, by name."""

import logging
from functools import lru_cache
from typing import Any

from kgrec.arrays.strings import digest
from kgrec.background.board import Board
from kgrec.errors import WorkspaceError
from kgrec.jobs.context import Context

TASK = "kgrec.run"
SECONDS = 5

logger = logging.getLogger("kgrec")


def celery_app(url: str) -> Any:
    """The same for those who send and those who work. It has not contacted the broker yet."""
    if not url:
        raise WorkspaceError(
            'background jobs need a broker: set KGREC_BROKER, or put broker = "redis://HOST:6379/0" in kgrec.toml'
        )
    if not url.startswith(("redis://", "rediss://")):
        raise WorkspaceError("the broker's URL must start with redis:// or rediss://")
    try:
        import redis  # noqa: F401
        from celery import Celery
    except ModuleNotFoundError as error:
        raise WorkspaceError("background jobs need Celery: pip install 'celery[redis]'") from error
    app = Celery("kgrec", broker=url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        # A worker takes a task only when it is free. Late acknowledgement with a prefetch of 1 would do that too,
        # but a worker that finishes a task while Redis is down then never takes another. Leases cover its death.
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": SECONDS, "socket_timeout": SECONDS},
    )
    try:
        app.connection_for_write()
    except ValueError:  # not chained, since it may quote a part of the password
        raise WorkspaceError("the broker's URL must be redis://[:PASSWORD@]HOST[:PORT][/NUMBER]") from None
    return app


_sender = lru_cache(maxsize=1)(celery_app)


class Broker:
    """A message that is lost is sent again, and one that comes twice finds its task taken."""

    def __init__(self, context: Context) -> None:
        self._app, self._board = _sender(context.settings.broker), Board(context.stores.records)
        # Machines may know one server by different names, so only the workspace's own name counts.
        location = context.stores.records.location
        self.queue = f"kgrec.{location.rpartition('/')[2] if '://' in location else digest(location)}"

    def dispatch(self, again: bool = False) -> None:
        """Send the tasks whose turn has come; with `again`, also those that were sent but are not in the queue."""
        with self._board.lock():
            job = self._board.current()
            tasks = [task for task in job.ready() if again or not task.sent] if job else []
            if not job or not tasks:
                return
            all_sent = all(task.sent for task in tasks)
            for task in tasks:
                task.sent = True
            self._board.save(job)
        if problem := self.send(job.id, [task.name for task in tasks], unless_queued=all_sent):
            logger.warning("job %d waits, since %s", job.id, problem)

    def send(self, job: int, tasks: list[str], unless_queued: bool = False) -> str | None:
        """Returns what is wrong with the broker, if anything."""
        from kombu.exceptions import KombuError
        from redis import RedisError

        with self._app.connection_for_write() as connection:
            try:
                connection.connect()
                if not (unless_queued and connection.default_channel.queue_declare(self.queue).message_count):
                    for task in tasks:
                        self._app.send_task(TASK, [job, task], queue=self.queue, connection=connection)
            except (KombuError, RedisError) as error:
                return f"Redis at {connection.host} is not available: {error}"
        return None


def broker_problems(context: Context) -> dict[str, str]:
    try:
        problem = Broker(context).send(0, []) if context.settings.broker else None
    except WorkspaceError as error:
        problem = str(error)
    return {"broker": problem} if problem else {}
