"""The three small networks that are trained: they find arguments, link them, and name each link.

Each has a general part that is also trained to do the job alone, so that the part that sees word vectors
only corrects it. That is what lets a hundred examples carry over to other entities.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from kgrec_ingest.relations.facts import Span

_BEGIN, _INSIDE, _END, _SINGLE = range(4)  # a type's four tags; tag 0 is outside any argument
_FEWEST_STEPS = 300
_EVIDENCE = 0.1  # what each likeness counts for a relation, until examples say otherwise


class Head(nn.Module):
    """A network over two views of each row."""

    epochs, batch_size, learning_rate = 15, 64, 2e-3

    def loss(self, general: Tensor, content: Tensor, truth: Tensor) -> Tensor:
        raise NotImplementedError

    def fit(self, general: Tensor, content: Tensor, truth: Tensor) -> None:
        steps = max(self.epochs * len(truth) // self.batch_size, _FEWEST_STEPS)
        optimiser = torch.optim.AdamW(self.parameters(), self.learning_rate, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
        self.train()
        for _ in range(steps):
            rows = torch.randint(len(truth), (self.batch_size,))
            optimiser.zero_grad()
            self.loss(general[rows].float(), content[rows].float(), truth[rows]).backward()
            optimiser.step()
            schedule.step()
        self.eval()

    def _thinned(self, view: Tensor) -> Tensor:
        """Dropout with one mask for the whole batch: a mask for each row would cost more than the layer."""
        return view * nn.functional.dropout(torch.ones(view.shape[-1]), 0.3, self.training)


class ArgumentTagger(Head):
    """Tags words as the beginning, inside, end or whole of an argument of some type."""

    epochs, batch_size, learning_rate = 8, 128, 3e-3

    def __init__(self, general: int, content: int, types: int) -> None:
        super().__init__()
        tags = 1 + 4 * types
        self.general, self.content = _perceptron(general, 64, tags), nn.Linear(content, tags)
        type_, part = np.divmod(np.arange(tags) - 1, 4)
        self._goes_on, self._carries_on = np.isin(part, (_BEGIN, _INSIDE)), np.isin(part, (_INSIDE, _END))
        continues = self._goes_on[:, None] & self._carries_on & (type_[:, None] == type_)
        self._steps = np.where(continues | (~self._goes_on[:, None] & ~self._carries_on), 0, -np.inf)

    @staticmethod
    def tags(words: int, arguments: dict[Span, int]) -> Tensor:
        """The tags that spell out these arguments and their types."""
        tags = torch.zeros(words, dtype=torch.long)
        for (start, end), type_ in arguments.items():
            parts = [_BEGIN, *[_INSIDE] * (end - start - 2), _END] if end - start > 1 else [_SINGLE]
            tags[start:end] = 1 + 4 * type_ + torch.tensor(parts)
        return tags

    def forward(self, general: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
        alone = self.general(general)
        return alone, alone + self.content(self._thinned(content))

    def loss(self, general: Tensor, content: Tensor, truth: Tensor) -> Tensor:
        alone, full = self(general, content)
        return cross_entropy(alone, truth) + cross_entropy(full, truth)

    def arguments(self, general: Tensor, content: Tensor) -> dict[Span, int]:
        return self.decode(self(general, content)[1].numpy())

    def decode(self, scores: np.ndarray) -> dict[Span, int]:
        """The arguments, with their types, in the best well-formed run of tags (Viterbi)."""
        best, previous = self._steps[0] + scores[0], []
        for row in scores[1:]:
            totals = best[:, None] + self._steps
            previous.append(totals.argmax(0))
            best = totals.max(0) + row
        path = [(best + self._steps[:, 0]).argmax()]
        for choices in reversed(previous):
            path.append(choices[path[-1]])
        found, start = {}, 0
        for at, tag in enumerate(reversed(path)):
            if not self._carries_on[tag]:
                start = at
            if tag and not self._goes_on[tag]:
                found[start, at + 1] = int(tag - 1) // 4
        return found


class LinkScorer(Head):
    """Whether a passage states any relation from one argument to another."""

    def __init__(self, general: int, content: int) -> None:
        super().__init__()
        self.general, self.content = _perceptron(general, 32, 1), _perceptron(general + content, 64, 1)

    def forward(self, general: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
        alone = self.general(self._thinned(general))[:, 0]
        return alone, alone + self.content(self._thinned(torch.cat([general, content], 1)))[:, 0]

    def loss(self, general: Tensor, content: Tensor, truth: Tensor) -> Tensor:
        alone, full = self(general, content)
        return binary_cross_entropy_with_logits(alone, truth) + binary_cross_entropy_with_logits(full, truth)

    def chances(self, general: Tensor, content: Tensor) -> Tensor:
        alone, full = self(general, content)
        return ((alone + full) / 2).sigmoid()


class RelationNamer(Head):
    """Which relation a link is. The general part is one set of weights for all, so it knows untaught ones."""

    batch_size, learning_rate = 32, 1e-2
    log_counts: Tensor

    def __init__(self, general: int, content: int, relations: int) -> None:
        super().__init__()
        self.general, self.content = nn.Linear(general, 1), nn.Linear(content, relations)
        nn.init.constant_(self.general.weight, _EVIDENCE)
        nn.init.zeros_(self.content.weight)
        self.register_buffer("log_counts", torch.zeros(relations))

    def fit(self, general: Tensor, content: Tensor, truth: Tensor) -> None:
        self.log_counts = truth.sum(0).log1p()
        super().fit(general, content, truth)

    def forward(self, general: Tensor, content: Tensor) -> tuple[Tensor, Tensor]:
        alone = self.general(general)[..., 0]
        return alone, alone.detach() + self.content(self._thinned(content)) + self.log_counts

    def loss(self, general: Tensor, content: Tensor, truth: Tensor) -> Tensor:
        alone, full = self(general, content)
        # Weights that suit the few taught relations too well would misname all the others.
        drift = 0.02 * (self.general.weight - _EVIDENCE).square().sum()
        return cross_entropy(alone + self.log_counts, truth) + cross_entropy(full, truth) + drift

    def chances(self, general: Tensor, content: Tensor, possible: Tensor) -> Tensor:
        """The vectors know only taught relations, so they only share out the chance that those have."""
        alone, full = self(general, content)
        taught = (self.log_counts > 0) & possible
        by_label = (alone + 0.1 * self.log_counts).masked_fill(~possible, -1e9).softmax(1)
        shared = full.masked_fill(~taught, -1e9).softmax(1) * (by_label * taught).sum(1, keepdim=True)
        return torch.where(taught, torch.lerp(by_label, shared, 0.6), by_label) * possible


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Dropout(0.1), nn.Linear(hidden, outputs))
