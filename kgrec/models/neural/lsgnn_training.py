"""Training LSGNN."""

from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from kgrec.arrays.rows import Rows, blocks
from kgrec.models.base import Training
from kgrec.models.neural import loop, sequences
from kgrec.models.neural.chances import NEVER
from kgrec.models.neural.content import Content
from kgrec.models.neural.layers import Rivals, array, ranking_quality, take
from kgrec.models.neural.lsgnn import Lsgnn, LsgnnOptions
from kgrec.models.neural.lsgnn_network import TEXT_SIZE, LsgnnNetwork, UsageGraph
from kgrec.models.neural.portable import Portable
from kgrec.models.neural.rating_training import fit_rating_head

PENALTY = 1e-4  # λ of (18)
ITEMS_A_BLOCK = 4000
NO_EDGES = np.empty(0, int)

Kind = TypeVar("Kind", bound=Lsgnn)


class Batch(NamedTuple):
    order: ndarray  # this epoch's order of the likings
    places: ndarray  # in that order: the likings to foresee
    users: ndarray
    lengths: ndarray  # how many likings before each are read


class LsgnnCourse:
    """Foreseeing a liking from the ones before it, and from the graph. That is propagated once for a large batch."""

    def __init__(self, network: LsgnnNetwork, liked: Rows, timed: bool) -> None:
        self.network, self.options, self.liked, self.timed = network, network.options, liked, timed
        self.graph, self.rivals = UsageGraph(liked), Rivals(liked)
        self._window = self.options.recent if self.options.short_term else 1

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        epoch, owners = sequences.an_epoch(self.liked, self.timed, rng)
        users, lengths = epoch.spread(owners), epoch.ranks.clip(0, self._window)
        places = rng.permutation(np.flatnonzero(lengths))
        parts = np.array_split(places, -(-len(places) // sequences.batch_size(len(places))) or 1)
        return [Batch(epoch.columns, part, users[part], lengths[part]) for part in parts if len(part)]

    def loss(self, batch: Batch) -> Tensor:
        items, users = self.liked.columns[batch.order], batch.users
        targets = items[batch.places]
        # A liking's own edge would give it away, and no such edge is there when a user asks.
        layers = self.layers(NO_EDGES if self.options.paper else batch.order[batch.places])
        if self.options.paper:
            worse = torch.randint(self.liked.width, targets.shape).numpy(force=True)
            drawn, places = np.unique(np.concatenate([targets, worse]), return_inverse=True)
        else:
            drawn, places = self.rivals.draw(targets)
        answers = self.answers(drawn, layers)
        wanted = self.wanted(users, layers, items, batch.places, batch.lengths)
        if not self.options.paper:
            return self.rivals.loss(wanted, answers, places, users, targets) / len(targets)
        pairs = take(answers, places.reshape(2, -1))
        unseen = self.liked.take(users).at(Rows.one_each(worse, self.liked.width)) == 0
        return bpr_loss(wanted, pairs[0], pairs[1], torch.as_tensor(unseen))

    def quality(self, hidden: Rows) -> float:
        liked, users, layers = self.liked, hidden.rows, self.layers(NO_EDGES)
        lengths = liked.lengths[users].clip(0, self._window)
        wanted = self.wanted(users, layers, liked.columns, liked.starts[users + 1], lengths)
        return ranking_quality(wanted, self.all_answers(layers), liked.take(users), hidden.columns)

    def layers(self, without: ndarray) -> list[Tensor]:
        return self.graph.layers(self.network.nodes, self.options.layers, without) if self.options.long_term else []

    def answers(self, items: ndarray, layers: list[Tensor]) -> Tensor:
        theirs = _stacked(layers, self.graph.users + items) if layers else None
        return self.network.describe(items, theirs, self.rivals.counts[items])

    def all_answers(self, layers: list[Tensor]) -> Tensor:
        return torch.cat([self.answers(items, layers) for items in blocks(self.liked.width, ITEMS_A_BLOCK)])

    def wanted(self, users: ndarray, layers: list[Tensor], items: ndarray, ends: ndarray, lengths: ndarray) -> Tensor:
        """For users whose latest likings are the `lengths` of `items` before `ends`."""
        theirs = _stacked(layers, users) if layers else torch.zeros(len(users), 1, self.options.size)
        groups = list(sequences.latest(ends, lengths))
        read = np.unique(np.concatenate([items[cells].ravel() for _, cells in groups]))
        steps = self.network.steps(read)
        parts = [
            self.network.asker.read(take(theirs, rows), take(steps, read.searchsorted(items[cells])))[0]
            for rows, cells in groups
        ]
        return take(torch.cat(parts), np.argsort(np.concatenate([rows for rows, _ in groups])))


def bpr_loss(wanted: Tensor, better: Tensor, worse: Tensor, counted: Tensor) -> Tensor:
    """(18), with the penalty on the batch's own vectors."""
    margins = (wanted * (better - worse)).sum(1)
    sizes = wanted.square().sum(1) + better.square().sum(1) + worse.square().sum(1)
    return (PENALTY * sizes - torch.nn.functional.logsigmoid(margins) * counted).mean()


def fit_lsgnn(kind: type[Kind], training: Training) -> Kind:
    data, options = training.data, training.options(kind.name, kind.options)
    catalogue, liked, rng = data.catalogue, data.liked, np.random.default_rng(training.settings.seed)
    content = Content.fit(catalogue, rng, words=options.short_term, graph=False)
    features, texts = content.vectors(catalogue, np.arange(len(catalogue))), _texts(training, options)
    with loop.seeded(training.settings.seed):
        network = LsgnnNetwork(options, len(liked), torch.as_tensor(features), texts)
        course, validation = LsgnnCourse(network, liked, data.has_times), None
        if not training.trial and (hidden := sequences.held_out(liked, data.has_times, rng)) is not None:
            early, targets = LsgnnCourse(network, liked.where(~hidden), data.has_times), liked.where(hidden)
            validation = loop.Validation(early, lambda: early.quality(targets))
        record = loop.train(kind.name, network, course, validation, options, training)
        with torch.no_grad():
            layers, used = course.layers(NO_EDGES), course.rivals.counts > 0
            answers = array(course.all_answers(layers))
            nodes = (
                array(torch.stack(layers, 1))
                if layers
                else np.zeros((len(liked) + len(used), 1, options.size), np.float32)
            )
        own = array(network.own) if options.short_term and not options.paper else np.zeros((0, TEXT_SIZE), np.float32)
        examples = nodes[:1], features[None, :1], np.zeros((1, 1, TEXT_SIZE), np.float32)
        exported = Portable.of(network.asker, *examples)
    worded = features.any(axis=1) | (sum(np.array(list(map(len, half))) for half in texts) > 0)
    answers[~(used | (worded & options.short_term & options.item_text)), -1] = NEVER
    users = nodes[: len(liked), 0] * (liked.lengths > 0)[:, None]
    neighbours = nodes[len(liked) :, :-1] * (course.graph.item_roots * used)[:, None, None]
    head = (
        fit_rating_head(kind.name, answers[:, :-1], options, training)
        if options.ratings and not training.trial
        else None
    )
    summary = str(record) + ", with a rating head" * (head is not None)
    return kind(exported, users, neighbours, own, content, answers, options.recent * options.short_term, head, summary)


def _stacked(layers: list[Tensor], nodes: ndarray) -> Tensor:
    return torch.stack([take(layer, nodes) for layer in layers], 1)


def _texts(training: Training, options: LsgnnOptions) -> list[list[ndarray]]:
    """Each item's title tokens, and each item's description tokens, unless no item has any."""
    items = list(training.data.catalogue.items)
    words = training.words(items) if options.item_text and options.short_term else {}
    nothing = np.zeros((0, 0), np.float16)
    halves = [[words[item][half] if item in words else nothing for item in items] for half in range(2)]
    return [half for half in halves if any(map(len, half))]
