"""What `kgrec portraits` finds. Only `Gallery.members` names any user."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import msgspec


class TopicShare(msgspec.Struct):
    topic: str
    share: float  # of a member's likings, on average
    overall: float  # the same for all readers


class AttributeShare(msgspec.Struct):
    value: str
    share: float  # of the members
    overall: float | None  # of everyone; None where subtracting would reveal a hidden share
    notable: bool  # clearly commoner here than among everyone


class Word(msgspec.Struct):
    word: str
    weight: float  # the first has 1


class TypicalItem(msgspec.Struct):
    item: str
    title: str
    share: float | None  # of the members, who liked it; None where that is hidden


class Portrait(msgspec.Struct):
    id: str  # which `recommend` takes as a group's
    name: str
    summary: str
    size: int
    share: float  # of everyone
    likings: float  # of the median member
    topics: list[TopicShare]  # that they choose more than others do
    avoided: list[TopicShare]
    attributes: dict[str, list[AttributeShare]]  # by column; what is missing from 1 is hidden or not given
    words: list[Word]
    items: list[TypicalItem]
    centre: list[float]  # the mean score on each factor


class Factor(msgspec.Struct):
    name: str
    explained: float  # its share of the labels' variance
    loadings: list[float]  # by label
    between: float  # the ANOVA's mean squares
    within: float
    f: float
    p: float


class Branch(msgspec.Struct):
    """The top of Ward's tree."""

    height: float
    portrait: str  # the one that most of its readers ended in
    branches: list[Branch]


class Findings(msgspec.Struct):
    users: int
    readers: int  # those of them who have topics, on whom the statistics rest
    proposed: int  # the number of portraits
    silhouette: float
    notes: list[str]
    portraits: list[Portrait]
    labels: list[str]
    eigenvalues: list[float]
    factors: list[Factor]
    tree: Branch | None


@dataclass
class Gallery:
    findings: Findings
    members: dict[str, str]  # each user's portrait

    @property
    def portraits(self) -> list[Portrait]:
        return self.findings.portraits

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins(self.findings)

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self.findings)).decode()

    def lines(self) -> list[str]:
        """For a terminal: the portraits, and then the ANOVA table."""
        found = self.findings
        lines = [f"{found.users:,} users in {len(found.portraits)} portraits ({found.proposed} proposed)", *found.notes]
        for portrait in found.portraits:
            lines += ["", f"{portrait.id}  {portrait.name}  ({portrait.size:,} users, {portrait.share:.0%})"]
            details = {
                "who": portrait.summary,
                "words": ", ".join(word.word for word in portrait.words),
                "items": "; ".join(item.title for item in portrait.items[:3]),
            }
            for column, shares in portrait.attributes.items():
                details[f"by {column}"] = ", ".join(f"{share.value} {share.share:.0%}" for share in shares)
            lines += [f"  {name}: {text}" for name, text in details.items() if text]
        lines += ["", f"{'variance':>8} {'between':>10} {'within':>7} {'F':>10} {'p':>6}  factor"]
        return lines + [
            f"{f.explained:8.1%} {f.between:10.1f} {f.within:7.3f} {f.f:10.1f} {f.p:6.3f}  {f.name}"
            for f in found.factors
        ]

    def __str__(self) -> str:
        return "\n".join(self.lines())
