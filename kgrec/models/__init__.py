"""The models, behind one contract (`base.Model`) and a registry that imports each only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from kgrec.errors import NotFoundError

if TYPE_CHECKING:
    from kgrec.models.base import Model

DEFAULT = "fused"
FALLBACK = "popular"
ALWAYS = (FALLBACK, "intersection")  # cheap, so every snapshot has them and the models that they rest on

MODELS = {
    "fused": "fused.model:Fused",
    "popular": "popular:Popular",
    "trending": "popular:Trending",
    "interest-graph": "interest_graph:InterestGraph",
    "annotation": "annotation:Annotation",
    "consensus": "consensus:Consensus",
    "intersection": "intersection:Intersection",
    "item-graph": "item_graph:ItemGraph",
    "item-graph-lately": "item_graph:ItemGraphLately",
    "ease": "ease:Ease",
    "user-neighbours": "user_neighbours:UserNeighbours",
    "spectral": "spectral:Spectral",
    "graph-links": "content:GraphLinks",
    "als": "als:Als",
    "bpr": "bpr:Bpr",
    "next-item": "transitions:NextItem",
    "previous-item": "transitions:PreviousItem",
    "two-step": "two_step:TwoStep",
    "usage-bert": "two_step:UsageBert",
    "tfidf": "content:Tfidf",
    "text-neighbours": "content:TextNeighbours",
    "graph-neighbours": "content:GraphNeighbours",
    "graph-walk": "content:GraphWalk",
    "bert": "bert:Bert",
    "bert-nearest": "bert:BertNearest",
    "bert-lately": "bert:BertLately",
    "bert-taste": "bert:BertTaste",
    "tgdl": "neural.tgdl:Tgdl",
    "tgdl-transformer": "neural.tgdl:TgdlTransformer",
    "lstm": "neural.tgdl:Lstm",
    "lsgnn": "neural.lsgnn:Lsgnn",
    "lightgcn": "neural.lsgnn:LightGcn",
    "portrait": "portrait:Portrait",
    "actor-critic": "agent.model:ActorCritic",
}
NOT_SOURCES = ("fused", "intersection")  # these combine other models themselves


def model_class(name: str) -> type[Model]:
    if name not in MODELS:
        raise NotFoundError(f"there is no model '{name}'; the models are: {', '.join(MODELS)}")
    module, class_name = MODELS[name].split(":")
    return getattr(import_module(f"{__name__}.{module}"), class_name)
