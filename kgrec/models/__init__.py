"""The models, behind one contract (`base.Model`) and a registry that imports each only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from kgrec.errors import NotFoundError

if TYPE_CHECKING:
    from kgrec.models.base import Model

DEFAULT = "intersection"
FALLBACK = "popular"
ALWAYS = (FALLBACK, "intersection")  # cheap, so every snapshot has them and the models that they rest on

MODELS = {
    "popular": "popular:Popular",
    "interest-graph": "interest_graph:InterestGraph",
    "annotation": "annotation:Annotation",
    "consensus": "consensus:Consensus",
    "intersection": "intersection:Intersection",
}


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise NotFoundError(f"there is no model '{name}'; the models are: {', '.join(MODELS)}")
    module, class_name = MODELS[name].split(":")
    return getattr(import_module(f"{__name__}.{module}"), class_name)
