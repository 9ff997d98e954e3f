"""One task, which runs a step of a job in the workspace that KGREC_WORKSPACE names."""

import gc
import logging
import os
from functools import cache
from pathlib import Path

from kgrec.background.broker import TASK, celery_app
from kgrec.background.worker import SCRATCH
from kgrec.jobs.context import Context
from kgrec.settings import load_settings
from kgrec.stores import Stores
from kgrec_ingest.entities.spacy_import import spare_torch

FOLDER = Path(os.environ["KGREC_WORKSPACE"])
SETTINGS = load_settings(FOLDER, {})

app = celery_app(SETTINGS.broker)
for driver in ("elastic_transport", "neo4j", "opensearch"):  # which would log each request
    logging.getLogger(driver).setLevel(logging.WARNING)


@app.task(name=TASK)
def run(job: int, task: str) -> None:
    from kgrec.background import running  # after the fork, which the threads of polars and torch would not survive

    running.run(_context(), FOLDER / SCRATCH, job, task)


@cache
def _context() -> Context:
    gc.set_threshold(200_000)  # as on the command line
    if not SETTINGS.names.startswith("spacy:"):
        spare_torch()
    return Context(Stores(FOLDER, SETTINGS), SETTINGS)
