"""Pieces that the networks share."""

from typing import Any

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn
from torch.nn import functional

from kgrec.arrays.rows import Rows, blocks

RANDOM_RIVALS = 300  # items drawn for a batch's softmax, besides those that it holds anyway


def take(table: Tensor, rows: ndarray | Tensor) -> Tensor:
    """`table[rows]`, with a gradient that adds up in a fixed order."""
    return table.index_select(0, torch.as_tensor(rows).flatten()).reshape(*rows.shape, *table.shape[1:])


def array(tensor: Tensor) -> ndarray:
    return tensor.float().contiguous().numpy(force=True)


def table(rows: int, size: int, spread: float) -> nn.Parameter:
    return nn.Parameter(torch.randn(rows, size) * spread)


class Drop(nn.Module):
    """Dropout, in half the time that torch's own takes on a processor."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.share:
            return values
        return values * torch.rand_like(values).ge_(self.share).div_(1 - self.share)


class Sparse(torch.autograd.Function):
    """`Sparse.apply(rows, transposed, dense)` is `rows @ dense`. It takes half the time of a torch sparse tensor."""

    @staticmethod
    def forward(context: Any, rows: Rows, transposed: Rows, dense: Tensor) -> Tensor:
        context.transposed = transposed
        return _product(rows, dense)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, None, Tensor]:
        return None, None, _product(context.transposed, gradients[0])


def _product(rows: Rows, dense: Tensor) -> Tensor:
    starts, columns, values = (torch.as_tensor(part, device=dense.device) for part in rows.parts)
    matrix = dense.detach().float().contiguous()
    return functional.embedding_bag(columns, matrix, starts[:-1].int(), mode="sum", per_sample_weights=values)


class Rivals:
    """A sampled softmax, over the items that a batch holds anyway and a few random ones.

    Each logit is lowered by the log of the item's chance of being there, so that the whole softmax is what is learned.
    """

    def __init__(self, liked: Rows) -> None:
        self._liked, self.counts = liked, liked.column_counts()
        self._used = np.flatnonzero(self.counts)  # that nobody has had a new item yet says nothing against it

    def draw(self, needed: ndarray) -> tuple[ndarray, ndarray]:
        """The batch's items, and each catalogue item's place among those or -1."""
        drawn = self._used[torch.randint(len(self._used), (RANDOM_RIVALS,)).numpy(force=True)]
        items = np.union1d(needed, drawn)
        places = np.full(len(self.counts), -1)
        places[items] = np.arange(len(items))
        return items, places

    def loss(self, wanted: Tensor, vectors: Tensor, places: ndarray, users: ndarray, targets: ndarray) -> Tensor:
        """The summed cross-entropy. `vectors` are those of the drawn items."""
        expected = len(targets) * self.counts[places >= 0] / self.counts.sum() + RANDOM_RIVALS / len(self._used)
        chances = torch.as_tensor(np.log(-np.expm1(-expected)), dtype=torch.float32)
        logits = torch.addmm(-chances, wanted, vectors.T)
        had = self._liked.take(users)  # a user's other likings are no rivals
        had = had.where((places[had.columns] >= 0) & (had.columns != had.spread(targets)))
        logits.data[had.rows, places[had.columns]] = -torch.inf
        return functional.cross_entropy(logits, torch.as_tensor(places[targets]), reduction="sum")


def ranking_quality(wanted: Tensor, vectors: Tensor, had: Rows, targets: ndarray) -> float:
    """NDCG with no cut-off, which is steadier than at 10. Each row of `wanted` has one target."""
    total = 0.0
    for rows in blocks(len(targets), 1 + 2**22 // len(vectors)):
        scores, seen = take(wanted, rows) @ vectors.T, had.take(rows)
        scores[seen.rows, seen.columns] = -torch.inf
        ranks = (scores >= scores[np.arange(len(rows)), targets[rows]][:, None]).sum(1, dtype=torch.int32)
        total += float((1 / torch.log2(ranks + 1)).sum())
    return total / len(targets)


class Match(nn.Module):
    """The last step for both sides: with a `sharpness`, cosines times that, and a learned share of log popularity."""

    def __init__(self, sharpness: float | None) -> None:
        super().__init__()
        self.sharpness = sharpness
        self.popularity = nn.Parameter(torch.tensor(0.3 if sharpness else 0.0), requires_grad=bool(sharpness))

    def askers(self, vectors: Tensor) -> Tensor:
        scaled = self.sharpness * functional.normalize(vectors, dim=-1) if self.sharpness else vectors
        return torch.cat([scaled, torch.ones_like(scaled[..., :1])], -1)

    def items(self, vectors: Tensor, counts: Tensor) -> Tensor:
        scaled = functional.normalize(vectors, dim=-1, eps=1e-3) if self.sharpness else vectors
        return torch.cat([scaled, self.popularity * torch.log(counts[:, None] + 0.5)], -1)
