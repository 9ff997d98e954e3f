"""LSGNN's layers. The numbers are those of the paper's equations."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from kgrec.arrays.rows import Rows
from kgrec.models.item_to_item import damped
from kgrec.models.neural.layers import Drop, Match, Sparse, table, take
from kgrec.models.neural.lsgnn import LsgnnOptions

TEXT_SIZE = 64  # of the short-term preference, and of an item's text


class UsageGraph:
    """Users and then items, as one symmetric matrix."""

    def __init__(self, liked: Rows) -> None:
        self.users, self.item_roots = len(liked), damped(liked.column_counts(), 0.5)
        weights = liked.spread(damped(liked.lengths, 0.5)) * self.item_roots[liked.columns]
        ends, size = [liked.rows, liked.columns + self.users], self.users + liked.width
        rows, columns = np.concatenate(ends), np.concatenate(ends[::-1])
        self.matrix = Rows.from_cells(rows, columns, np.tile(weights, 2), size, size)
        self._places = np.argsort(np.argsort(rows, kind="stable")).reshape(2, -1)  # of each liking's two cells

    def layers(self, first: Tensor, count: int, without: ndarray) -> list[Tensor]:
        """(1) and (2), leaving out the edges of some likings."""
        matrix = self.matrix.with_values(self.matrix.values.copy())
        matrix.values[self._places[:, without]] = 0
        layers = [first]
        for _ in range(count):
            layers.append(Sparse.apply(matrix, matrix, layers[-1]))
        return layers


class Attention(nn.Module):
    """(3) and (8): weights for the vectors along the second axis. With no `learned` layers they are equal."""

    def __init__(self, size: int, learned: bool = True) -> None:
        super().__init__()
        self.learned, self.key, self.query = learned, nn.Linear(size, size, bias=False), table(size, 1, 0.01)

    def forward(self, vectors: Tensor) -> Tensor:
        return (self.key(vectors).tanh() @ self.query if self.learned else vectors[:, :, :1] * 0).softmax(1)


class WordReader(nn.Module):
    """(11) to (13), for titles or for descriptions. All items' tokens lie end to end, so nothing is padded."""

    def __init__(self, tokens: Sequence[ndarray], size: int) -> None:
        super().__init__()
        width = max(own.shape[1] for own in tokens)
        blank = np.zeros((1, width), np.float16)  # between two items, and so beside a text's first and last token
        self.tokens = torch.as_tensor(
            np.concatenate([blank, *(part for own in tokens for part in (own.reshape(-1, width), blank))])
        )
        lengths = np.array([len(own) for own in tokens])
        self.places = Rows.of(lengths, 1 + np.arange(lengths.sum()) + np.arange(len(tokens)).repeat(lengths), (), 0)
        self.convolution, self.attention = nn.Linear(3 * width, size), nn.Linear(size, 1)

    def forward(self, items: ndarray) -> Tensor:
        starts, cells = self.places.cells_of(items)
        owners = torch.as_tensor(np.arange(len(items)).repeat(np.diff(starts)))
        around = take(self.tokens, self.places.columns[cells, None] + np.arange(-1, 2))
        words = self.convolution(around.flatten(1).float()).relu().float()
        weights = self.attention(words).tanh().float().exp()
        sums = torch.zeros(len(items), words.shape[1]).index_add(0, owners, weights * words)
        return sums / torch.zeros(len(items), 1).index_add(0, owners, weights).clamp(min=1e-6)


class Asker(nn.Module):
    """A user's side: (3) to (10), and (15)."""

    def __init__(self, options: LsgnnOptions, match: Match, features: int) -> None:
        super().__init__()
        self.options, self.match, self.drop = options, match, Drop(options.dropout)
        self.over_layers, self.over_recent = Attention(options.size, options.attention), Attention(TEXT_SIZE)
        self.projection = nn.Linear(features, TEXT_SIZE, bias=False)
        self.gru = nn.GRU(TEXT_SIZE, TEXT_SIZE // 2, batch_first=True, bidirectional=True)
        self.mapping = nn.Linear(TEXT_SIZE, TEXT_SIZE)

    def forward(self, layers: Tensor, text: Tensor, own: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.read(layers, self.projection(text) + own)

    def read(self, layers: Tensor, recent: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The fields of `Preferences`."""
        alpha = self.over_layers(layers)
        halves = [(alpha * layers).sum(1)] * self.options.long_term
        beta, terms = recent[:, :, :1] * 0, recent * 0
        if self.options.short_term:
            recent = self.drop(recent if self.options.paper else nn.functional.layer_norm(recent, (TEXT_SIZE,)))
            states = self.gru(recent)[0]
            beta = self.over_recent(states)
            terms = beta * (self.mapping(states) if self.options.paper else self.mapping(states) + 0.3 * recent)
            halves.append(terms.sum(1))
        return self.match.askers(torch.cat(halves, 1)), alpha[:, :, 0], beta[:, :, 0], terms


class LsgnnNetwork(nn.Module):
    def __init__(self, options: LsgnnOptions, users: int, content: Tensor, texts: Sequence[Sequence[ndarray]]) -> None:
        """`texts` has the items' tokens for the titles, for the descriptions, for both or for neither."""
        super().__init__()
        self.options, self.content, items = options, content, len(content)
        self.match = Match(None if options.paper else options.sharpness)
        self.nodes = table((users + items) * options.long_term, options.size, 0.1)
        self.own = table(items * options.short_term, TEXT_SIZE, 0)
        self.asker, self.over_layers = (
            Asker(options, self.match, content.shape[1]),
            Attention(options.size, options.attention),
        )
        self.readers = nn.ModuleList(WordReader(tokens, TEXT_SIZE // len(texts)) for tokens in texts)

    def steps(self, items: ndarray) -> Tensor:
        """Some items as the short-term module reads them."""
        if not self.options.short_term:
            return torch.zeros(len(items), 1)
        meaning = self.asker.projection(take(self.content, items))
        return meaning if self.options.paper else meaning + take(self.own, items)

    def describe(self, items: ndarray, layers: Tensor | None, counts: ndarray) -> Tensor:
        """(14) and (16): some items as answers. `layers` are their graph layers."""
        options, known = self.options, torch.as_tensor(counts > 0)[:, None]
        halves = [] if layers is None else [(self.over_layers(layers) * layers).sum(1) * known]
        if self.readers:
            words = torch.cat([reader(items) for reader in self.readers], 1)
            halves.append(words if options.paper else 0.3 * words + self.steps(items))
        elif options.short_term:
            halves.append(self.steps(items) if options.item_text else take(self.own, items))
        return self.match.items(torch.cat(halves, 1), torch.as_tensor(counts).float())
