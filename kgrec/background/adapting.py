"""The one task of a job in which the list agent goes on learning."""

from pathlib import Path

from kgrec.background.board import REPORT
from kgrec.background.lease import Lease
from kgrec.jobs.adapt import AdaptReport, adapt
from kgrec.jobs.context import Context


def adapt_agent(context: Context, lease: Lease, scratch: Path) -> AdaptReport:
    report = adapt(context)
    lease.put(REPORT, report)
    return report
