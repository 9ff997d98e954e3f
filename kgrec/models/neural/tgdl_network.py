"""TGDL's layers. The numbers are those of the paper's equations."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.arrays.rows import Rows
from kgrec.models.item_to_item import damped, nearest
from kgrec.models.neural.layers import Drop, Match, Sparse, table, take
from kgrec.models.neural.sequences import GAPS
from kgrec.models.neural.tgdl import TgdlOptions

COUNTS_KEPT = 60  # for each item or category
SIMILAR_KEPT = 15
EDGES_KEPT = 6
POSTINGS = 200
HEADS = 2
TRUSTED_FROM = 200  # likings, at which a user's own vector counts half


@dataclass
class CoOccurrence:
    """Each matrix keeps only the strongest cells of a row."""

    similar: Rows  # (9)
    adjacent: Rows  # (14) and (15): with self-loops, and divided by the roots of both degrees

    @classmethod
    def of(cls, sets: Rows, least: int = 1) -> "CoOccurrence":
        """A row of `sets` is a history's items, or an item's categories. A count under `least` is taken for 0."""
        from scipy.sparse import eye_array

        sets, size = sets.with_values(np.ones(len(sets.columns))), sets.width
        # Chosen with the frequent ones damped, since most counts in a sparse log are tied at 1.
        damping = damped(sets.column_counts(), 0.5)
        chosen = nearest(sets.transposed(), sets.with_values(damping[sets.columns]), COUNTS_KEPT)
        counts = chosen.with_values(np.rint(chosen.values / damping[chosen.columns]))
        edges = chosen.where(counts.values >= least).top(EDGES_KEPT).to_scipy()
        counts = counts.where(counts.values >= least).unit()
        adjacent = Rows.from_scipy(((edges + edges.T + eye_array(size)) > 0).astype(np.float32))
        roots = damped(adjacent.lengths, 0.5)
        return cls(
            nearest(counts, counts.transposed().top(POSTINGS), SIMILAR_KEPT),
            adjacent.with_values(adjacent.spread(roots) * roots[adjacent.columns]),
        )

    def __post_init__(self) -> None:
        self.transposed = self.similar.transposed()


class SimilarityGraph(nn.Module):
    """(10) to (13): the similarities through an MLP, and then a 2-layer GCN."""

    def __init__(self, count: int, size: int) -> None:
        super().__init__()
        self.first = table(count, size, 0.1)
        self.second = nn.Linear(size, size)
        self.convolutions = nn.ModuleList(nn.Linear(size, size, bias=False) for _ in range(2))
        for layer in (self.second, *self.convolutions):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, graph: CoOccurrence) -> Tensor:
        vectors = self.second(Sparse.apply(graph.similar, graph.transposed, self.first).relu())
        for convolution in self.convolutions:
            vectors = Sparse.apply(graph.adjacent, graph.adjacent, convolution(vectors.relu()))
        return vectors * torch.as_tensor(graph.adjacent.lengths > 1)[:, None]  # nothing is known of a lone node


class Recurrent(nn.Module):
    """(3) to (8)."""

    def __init__(self, options: TgdlOptions) -> None:
        super().__init__()
        self.lstm = nn.LSTM(options.size, options.size, batch_first=True)

    def forward(self, steps: Tensor, gaps: Tensor) -> Tensor:
        return self.lstm(steps)[0]


class Attentive(nn.Module):
    """A causal Transformer block. Attention is biased by the steps and by the time between two events."""

    def __init__(self, options: TgdlOptions) -> None:
        super().__init__()
        size, self.timed = options.size, options.time
        self.by_distance = nn.Parameter(-0.3 * torch.arange(options.length).log1p()[:, None].repeat(1, HEADS))
        self.by_gap, self.since_last = table(GAPS, HEADS, 0), table(GAPS, size, 0.5)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(2))
        self.inward, self.outward = nn.Linear(size, 3 * HEADS * (size // HEADS)), nn.Linear(size // HEADS * HEADS, size)
        self.feed = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size))
        self.drop, self.scale = Drop(options.dropout), (size // HEADS) ** -0.5

    def forward(self, steps: Tensor, gaps: Tensor) -> Tensor:
        count, length, _ = steps.shape
        places = torch.arange(length)
        distances = places[:, None] - places
        bias = nn.functional.embedding(distances.abs(), self.by_distance)[None]
        if self.timed:
            bias = bias + nn.functional.embedding(gaps, self.by_gap)
            steps = steps + nn.functional.embedding((gaps * (distances == 1)).sum(2), self.since_last)
        heads = self.inward(self.norms[0](steps)).reshape(count, length, 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        logits = heads[0] @ heads[1].transpose(2, 3) * self.scale + bias.permute(0, 3, 1, 2)
        mixed = logits.masked_fill(distances < 0, -torch.inf).softmax(3) @ heads[2]
        steps = steps + self.drop(self.outward(mixed.transpose(1, 2).reshape(count, length, -1)))
        return steps + self.drop(self.feed(self.norms[1](steps)))


class Reader(nn.Module):
    """(16) to (21): from the steps of some histories to what is wanted after each step."""

    def __init__(self, options: TgdlOptions, match: Match, transformer: bool) -> None:
        super().__init__()
        size, count, self.options, self.match = options.size, options.history + options.graph, options, match
        self.norms = nn.ModuleList(nn.Identity() if options.paper else nn.LayerNorm(size) for _ in range(count))
        self.sequences = nn.ModuleList((Attentive if transformer else Recurrent)(options) for _ in range(count))
        self.unknown_user, self.drop = table(1, size, 0), Drop(options.dropout)
        self.mlp = nn.Sequential(nn.Linear((count + options.user) * size, size), nn.ReLU(), nn.Linear(size, size))

    def forward(self, steps: Tensor, gaps: Tensor, users: Tensor) -> Tensor:
        """`users` are offsets from the unknown user."""
        inputs = [self.drop(norm(steps[:, :, at])) for at, norm in enumerate(self.norms)]
        parts = [sequence(own, gaps) for sequence, own in zip(self.sequences, inputs, strict=True)]
        if self.options.user:
            parts.append((users + self.unknown_user)[:, None].expand_as(parts[0]))
        hidden = self.mlp(torch.cat(parts, 2))
        return self.match.askers(hidden.relu() if self.options.paper else hidden + sum(parts))


class Describer(nn.Module):
    """From what is known of some items or categories to their vectors: as steps of a history, and as answers."""

    def __init__(self, options: TgdlOptions, match: Match, features: int) -> None:
        super().__init__()
        self.options, self.match = options, match
        self.projection = nn.Linear(features, options.size, bias=False) if features else None

    def forward(self, own: Tensor, related: Tensor, content: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        if self.projection:
            own = own + self.projection(content)
        steps = torch.stack([own] * self.options.history + [related] * self.options.graph, 1)
        return steps, self.match.items(steps.sum(1), counts)


class TgdlNetwork(nn.Module):
    def __init__(self, options: TgdlOptions, lengths: np.ndarray, content: Tensor, transformer: bool) -> None:
        """`content` has a row for each item or category, and `lengths` the number of each user's likings."""
        super().__init__()
        size, match = options.size, Match(None if options.paper else options.sharpness)
        self.options, self.content, count = options, content, len(content)
        self.own = table(count, size, 0.0 if content.any() else 0.05)  # (2)
        self.users = table(len(lengths) * options.user or 1, size, 0)
        # A vector that is free to fit a handful of likings only learns them by heart.
        self.trust = torch.as_tensor(lengths / (lengths + TRUSTED_FROM * (not options.paper) + 1e-9)).float()
        self.graph = SimilarityGraph(count, size) if options.graph else None
        self.describer, self.reader = Describer(options, match, content.shape[1]), Reader(options, match, transformer)
        self.last_layer = table(count, size + 1, 0.05) if options.paper else None

    def describe(self, numbers: np.ndarray, graph: CoOccurrence | None, counts: np.ndarray) -> tuple[Tensor, Tensor]:
        """The steps and the answers for these items or categories."""
        known = torch.as_tensor(counts[numbers] > 0)
        if self.training and self.describer.projection:
            known = known & (torch.rand(len(numbers)) >= self.options.item_dropout)
        own = take(self.own, numbers) * known[:, None]
        related = take(self.graph(graph), numbers) * known[:, None] if self.graph else own
        steps, answers = self.describer(
            own, related, take(self.content, numbers), torch.as_tensor(counts[numbers]).float()
        )
        return steps, answers if self.last_layer is None else take(self.last_layer, numbers)

    def offsets(self, users: np.ndarray) -> Tensor:
        """(17), as offsets from the unknown user."""
        return take(self.users, users * self.options.user) * take(self.trust, users)[:, None]

    def read(self, steps: Tensor, gaps: np.ndarray, users: np.ndarray) -> Tensor:
        offsets = self.offsets(users)
        if self.training:
            offsets = offsets * (torch.rand(len(users), 1) >= self.options.user_dropout)
        return self.reader(steps, torch.as_tensor(gaps), offsets)
