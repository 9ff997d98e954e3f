"""Storing events as they happen."""

import time

from kgrec.errors import InputError
from kgrec.jobs.context import Context
from kgrec.jobs.people import ingest_events


def record(context: Context, user: object, item: object, action: str, rating: float | None, timestamp: object) -> None:
    moment = time.time_ns() // 1000 if timestamp is None else timestamp
    event = {"user": user, "item": item, "action": action, "rating": rating, "timestamp": moment}
    for refusal in ingest_events(context, [event], None, None).refusals:
        raise InputError(refusal.cause)
