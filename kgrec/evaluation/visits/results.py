"""What an evaluation over visits returns."""

import msgspec

from kgrec.evaluation.results import Estimate

TITLES = {"reward": "reward", "simulated": "simulated", "precision": "P@20", "ndcg": "NDCG@20", "map": "MAP"}


class PolicyResult(msgspec.Struct):
    policy: str
    chosen: str  # its setting that did best at validation
    metrics: dict[str, float]
    lead: dict[str, Estimate]  # how far the agent is above it, user by user, with the 95% confidence interval


class VisitEvaluation(msgspec.Struct):
    """Print it for a table."""

    train_events: int
    validation_users: int
    test_users: int
    list_size: int
    seconds: float  # that the agent took to train
    notes: list[str]
    results: list[PolicyResult]  # the agent's first

    def metric(self, policy: str, name: str = "reward") -> float:
        return {result.policy: result for result in self.results}[policy].metrics[name]

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self), indent=2).decode()

    def __str__(self) -> str:
        lines = [
            f"Trained on {self.train_events:,} events, validated on {self.validation_users:,} users and tested on "
            f"{self.test_users:,}. Visits have lists of {self.list_size}.",
            "Reward is an item's mean, from -1 to 1, by held-out real reactions. Simulated is the simulator's.",
            "Lead is the agent's in reward, with its 95% confidence interval.",
            *self.notes,
            "",
            f"{'':22}{''.join(f'{title:11}' for title in TITLES.values())}{'lead':31}chosen at validation",
        ]
        for result in self.results:
            gap, figures = result.lead["reward"], "".join(f"{result.metrics[name]:<11.4f}" for name in TITLES)
            lead = f"{gap.value:+.4f} ({gap.low:+.4f} to {gap.high:+.4f})" * (result is not self.results[0])
            lines.append(f"{result.policy:22}{figures}{lead:31}{result.chosen}".rstrip())
        return "\n".join(lines)
