"""The settings under [models.actor-critic]."""

from typing import Annotated

import msgspec

from kgrec.models.neural.schedule import Count, Positive, Schedule
from kgrec.settings import Share

NAME = "actor-critic"


class AgentOptions(Schedule, frozen=True):
    rate: Positive = 0.003
    decay: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    epochs: Count = 2  # of the warm start
    updates: Annotated[int, msgspec.Meta(ge=0)] = 500  # of DDPG, at most; 0 leaves the warm start alone
    list_size: Annotated[int, msgspec.Meta(ge=1, le=20)] = 3
    discount: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.9
    shaping: Share = 0.15  # the weight of a list's NDCG in its reward
    anchor: Annotated[float, msgspec.Meta(ge=0)] = 0.1  # how firmly the actor is held to its warm start
    state_weight: Share = 0.2  # the simulator's alpha
