"""The settings that every neural model has."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NotNegative = Annotated[float, msgspec.Meta(ge=0)]
Dropout = Annotated[float, msgspec.Meta(ge=0, lt=1)]


class Schedule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A model's own settings derive from this, and may have other defaults."""

    rate: Positive = 0.001  # Adam's
    decay: NotNegative = 0.0  # of the weights, as in AdamW
    epochs: Count = 40  # at most, before the closing ones
    patience: Count = 2  # epochs without a better validation score
    minutes: Positive = 10.0  # the time budget


class RankingOptions(Schedule, frozen=True):
    """What TGDL and LSGNN share."""

    rate: Positive = 0.01
    decay: NotNegative = 0.1
    dropout: Dropout = 0.3
    sharpness: Positive = 12.0  # what cosines are multiplied by
    paper: bool = False  # build it as its paper does, without the changes that make it more accurate
