"""The agent's three networks. Each maps a state to a weight vector for each place in the list.

The warm start's weights foretell rewards. The actor's are added to them to pick the items. The critic also reads the
list, and its weights are added to them to value the items in it.
"""

from typing import Literal

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from kgrec.models.agent.states import MEMORY, TALLIES, States
from kgrec.models.agent.tastes import Tastes
from kgrec.models.neural.layers import array, table

WIDTH, HEADS = 32, 2
PLAIN_WIDTH = 128
SCALE = 0.1  # a usual weight of a taste

Role = Literal["warm", "actor", "critic"]


class Network(nn.Module):
    """Untrained, the warm start gives a sensible guess and the others give zeros."""

    def __init__(self, tastes: Tastes, places: int, role: Role) -> None:
        super().__init__()
        self.tastes, self.places = tastes, places

    def read(self, states: States, *lists: Tensor) -> Tensor:
        return self(*map(torch.as_tensor, states.inputs(self.tastes.vectors)), *lists)

    def weights(self, states: States) -> ndarray:
        with torch.no_grad():
            return array(self.read(states))


class Block(nn.Module):
    """A causal Transformer layer that works out only the places' outputs, which halves its time."""

    hidden: Tensor

    def __init__(self, places: int) -> None:
        super().__init__()
        self.register_buffer("hidden", torch.full((places, MEMORY + places), -1e4).triu(MEMORY + 1), persistent=False)
        self.norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, likings: Tensor, places: Tensor) -> Tensor:
        def heads(vectors: Tensor) -> Tensor:
            return vectors.reshape(-1, vectors.shape[1], HEADS, WIDTH // HEADS).transpose(1, 2)

        tokens = self.norm(torch.cat([likings, places], dim=1))
        matches = heads(self.query(tokens[:, MEMORY:])) @ heads(self.key(tokens)).transpose(2, 3)
        read = (matches * (WIDTH // HEADS) ** -0.5 + self.hidden).softmax(dim=3) @ heads(self.value(tokens))
        places = places + self.out(read.transpose(1, 2).flatten(2))
        return places + self.feed(places)


class Transformer(Network):
    """Its tokens are the latest likings and the places. It remixes the evidence of a taste, and adds to that."""

    mixture: Tensor

    def __init__(self, tastes: Tastes, places: int, role: Role) -> None:
        super().__init__(tastes, places, role)
        size, parts = len(tastes.mean), len(tastes.mixture)
        self.register_buffer("mixture", torch.as_tensor(tastes.mixture * (role == "warm")), persistent=False)
        self.reach = SCALE**2 if role == "warm" else SCALE  # the warm start begins close to its answer
        self.positions = table(MEMORY + places, WIDTH, 0.1)
        self.liking, self.listed = nn.Linear(size, WIDTH), nn.Linear(size, WIDTH) if role == "critic" else None
        self.taste, self.tally = nn.Linear(parts * size, WIDTH), nn.Linear(TALLIES, WIDTH)
        self.block = Block(places)
        self.remix, self.extra = _zeroed(nn.Linear(WIDTH, parts)), _zeroed(nn.Linear(WIDTH, size))

    def forward(self, likings: Tensor, evidence: Tensor, tallies: Tensor, lists: Tensor | None = None) -> Tensor:
        places = (self.taste(evidence.flatten(1) / SCALE) + self.tally(tallies))[:, None] + self.positions[MEMORY:]
        if self.listed and lists is not None:
            # A place reads only the items above it. So a value is linear in each item, and holds for a blend too.
            places = places + self.listed(nn.functional.pad(lists[:, :-1], (0, 0, 1, 0)))
        places = self.block(self.liking(likings) + self.positions[:MEMORY], places)
        return (self.mixture + SCALE * self.remix(places)) @ evidence + self.reach * self.extra(places)


class Plain(Network):
    """The paper's baseline: an MLP on the latest likings, side by side."""

    def __init__(self, tastes: Tastes, places: int, role: Role) -> None:
        super().__init__(tastes, places, role)
        size = len(tastes.mean)
        self.usual = nn.Parameter(torch.as_tensor(tastes.mean.astype(np.float32) * (role == "warm")))
        self.layers = nn.Sequential(
            nn.Linear((MEMORY + places * (role == "critic")) * size, PLAIN_WIDTH),
            nn.ReLU(),
            nn.Linear(PLAIN_WIDTH, PLAIN_WIDTH),
            nn.ReLU(),
            _zeroed(nn.Linear(PLAIN_WIDTH, places * size)),
        )

    def forward(self, likings: Tensor, evidence: Tensor, tallies: Tensor, lists: Tensor | None = None) -> Tensor:
        items = likings if lists is None else torch.cat([likings, lists], dim=1)
        return self.usual + SCALE * self.layers(items.flatten(1)).unflatten(1, (self.places, -1))


class Sum(nn.Module):
    def __init__(self, warm: Network, actor: Network) -> None:
        super().__init__()
        self.warm, self.actor = warm, actor

    def forward(self, likings: Tensor, evidence: Tensor, tallies: Tensor) -> Tensor:
        return self.warm(likings, evidence, tallies) + self.actor(likings, evidence, tallies)


def centred(values: Tensor, counted: Tensor) -> Tensor:
    """Less each row's mean, which changes no ranking. Zero where a value is not counted."""
    mean = (values * counted).sum(dim=-1, keepdim=True) / counted.sum(dim=-1, keepdim=True).clamp(min=1)
    return (values - mean) * counted


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
