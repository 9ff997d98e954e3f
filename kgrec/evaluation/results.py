"""What an evaluation returns."""

from datetime import datetime

import msgspec

FEW_USERS = 30
TITLES = {
    "ndcg": "NDCG",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "map": "MAP",
    "hit_rate": "hit rate",
    "coverage": "coverage",
}


class Estimate(msgspec.Struct):
    """A figure, and the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float


class Result(msgspec.Struct):
    model: str
    graph: bool  # false for the run that was denied the graph
    metrics: dict[str, Estimate]
    empty_lists: int  # each scores 0, and counts
    filled: float  # the share of the listed items that are fallbacks

    @property
    def label(self) -> str:
        return self.model if self.graph else f"{self.model} without graph"


class Gain(msgspec.Struct):
    """How far one run's NDCG is above another's, user by user."""

    of: str
    over: str
    ndcg: Estimate

    def __str__(self) -> str:
        gap = self.ndcg
        verdict = "beats" if gap.low > 0 else "loses to" if gap.high < 0 else "cannot be told from"
        return f"{self.of} {verdict} {self.over}: NDCG {gap.value:+.4f} ({gap.low:+.4f} to {gap.high:+.4f})"


class Segment(msgspec.Struct):
    name: str
    description: str
    users: int  # and groups
    likings: int  # held out, and to be found
    results: list[Result]  # none if it has no users
    gains: list[Gain]

    @property
    def size(self) -> str:
        if not self.users:
            return "none in this split"
        return f"users: {self.users:,}{', too few to rely on' * (self.users < FEW_USERS)}; likings: {self.likings:,}"


class RatingError(msgspec.Struct):
    model: str
    rmse: float
    mse: float
    ratings: int  # held out

    def __str__(self) -> str:
        return f"{self.model}: RMSE {self.rmse:.4f}, MSE {self.mse:.4f}"


class Evaluation(msgspec.Struct):
    """Print it for a table."""

    split: str  # the one that was used
    held_out: str
    cut: datetime | None
    k: int
    train_events: int
    test_events: int
    items: int
    notes: list[str]
    segments: list[Segment]
    ratings: list[RatingError] = []  # where a model predicts them

    def metric(self, model: str, name: str = "ndcg", *, segment: str = "all", graph: bool = True) -> Estimate:
        results = {(part.name, r.model, r.graph): r for part in self.segments for r in part.results}
        return results[segment, model, graph].metrics[name]

    @property
    def summary(self) -> str:
        return (
            f"Trained on {self.train_events:,} events and tested on {self.test_events:,}: {self.held_out}. "
            f"Lists of {self.k}, from {self.items:,} items."
        )

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=2).decode()

    def __str__(self) -> str:
        lines = [self.summary, *self.notes, "Under each figure is its 95% confidence interval."]
        for segment in self.segments:
            lines += ["", f"{segment.name.capitalize()}: {segment.description} ({segment.size})"]
            if segment.results:
                lines += [*_table(segment.results), *(f"  {gain}" for gain in segment.gains)]
        if self.ratings:
            lines += ["", f"Ratings: the error on {self.ratings[0].ratings:,} held-out ones"]
            lines += [f"  {error}" for error in self.ratings]
        return "\n".join(lines)


def _table(results: list[Result]) -> list[str]:
    rows = [["", *TITLES.values(), "filled", "empty"]]
    for result in results:
        estimates = [result.metrics[name] for name in TITLES]
        figures = [f"{estimate.value:.4f}" for estimate in estimates]
        rows.append([result.label, *figures, f"{result.filled:.0%}", str(result.empty_lists)])
        rows.append(["", *(f"{e.low:.3f}-{e.high:.3f}".replace("0.", ".") for e in estimates), "", ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in rows]
