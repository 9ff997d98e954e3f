"""The findings as one HTML page that loads nothing and runs nothing."""

from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from kgrec.portraits import FEWEST
from kgrec.portraits.results import Branch, Findings
from kgrec.portraits.wording import percent

LABELS_A_FACTOR = 5  # in the short table of loadings


class Join(NamedTuple):
    """A fork of the dendrogram, or a leaf. `at` counts leaves."""

    at: float
    height: float
    portrait: str
    children: list["Join"]


def as_html(findings: Findings, workspace: str) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["percent"] = percent
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        found=findings,
        workspace=workspace,
        fewest=FEWEST,
        hues={portrait.id: round(215 + 137.5 * at) % 360 for at, portrait in enumerate(findings.portraits)},
        joins=_joins(findings.tree) if findings.tree else [],
        main_labels=_main_labels(findings),
    )


def _joins(tree: Branch) -> list[Join]:
    """With the root last."""
    joins: list[Join] = []

    def add(branch: Branch) -> Join:
        children = [*map(add, branch.branches)]
        at = sum(child.at for child in children) / 2 if children else sum(not join.children for join in joins)
        joins.append(Join(at, branch.height, branch.portrait, children))
        return joins[-1]

    add(tree)
    return joins


def _main_labels(findings: Findings) -> list[int]:
    """Each factor's strongest labels, in the order of the factors."""
    labels = range(len(findings.labels))
    by_factor = (sorted(labels, key=lambda label: -abs(factor.loadings[label])) for factor in findings.factors)
    return list(dict.fromkeys(label for strongest in by_factor for label in strongest[:LABELS_A_FACTOR]))
