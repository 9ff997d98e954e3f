"""What became of each row of an ingest."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kgrec.errors import InputError
from kgrec.jobs.context import Context
from kgrec_ingest.records import Refusal

# Whether an ingest also withdraws what its inputs no longer hold, only shows that, or does so however much it is.
Sync = Literal[False, True, "dry-run", "force"]


@dataclass
class IngestReport:
    stored: int = 0  # new or changed
    duplicate: int = 0  # stored already, or repeated in the input
    refusals: list[Refusal] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)  # by a sync
    dry_run: bool = False  # nothing was stored, and `withdrawn` is what would be

    @property
    def refused(self) -> int:
        return len(self.refusals)

    @property
    def read(self) -> int:
        return self.stored + self.duplicate + self.refused

    def __add__(self, other: IngestReport) -> IngestReport:
        return IngestReport(
            self.stored + other.stored,
            self.duplicate + other.duplicate,
            self.refusals + other.refusals,
            self.notes + other.notes,
            self.withdrawn + other.withdrawn,
        )

    def __str__(self) -> str:
        if self.dry_run:
            return f"would withdraw {len(self.withdrawn)}; nothing was changed"
        rows = f"read {self.read} = stored {self.stored} + duplicate {self.duplicate} + refused {self.refused}"
        return f"{rows}; withdrawn {len(self.withdrawn)}" if self.withdrawn else rows


def ingest_each(context: Context, inputs: Sequence[Any], ingest: Callable[[Any], IngestReport]) -> IngestReport:
    """An input that cannot be read is refused and the rest go on. If it is the only one, that is an error."""
    report = IngestReport()
    with context.progress("Ingesting", len(inputs)) as advance:
        for source in inputs:
            try:
                report += ingest(source)
            except InputError as error:
                if len(inputs) == 1:
                    raise
                report.refusals.append(Refusal(error.file or input_name(source), error.line, error.cause))
            advance(1)
    return report


def input_name(source: object) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "<frame>"
