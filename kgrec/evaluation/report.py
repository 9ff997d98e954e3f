"""An evaluation as one HTML page that loads nothing and runs nothing."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from kgrec.evaluation.results import TITLES, Evaluation
from kgrec.models import FALLBACK


def as_html(evaluation: Evaluation, workspace: str) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(evaluation=evaluation, workspace=workspace, titles=TITLES, baseline=FALLBACK)
