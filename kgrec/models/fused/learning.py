"""Learning a ranker from validation lists, and dropping the signals that do not pay for their time."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.metrics import hits, ndcg
from kgrec.models.fused.network import LISTS_A_STEP, Examples, Network
from kgrec.models.fused.ranker import Evidence, Ranker, as_scores

MIN_LISTS = 150  # with fewer, validation cannot tell one ranker from another
RIVALS = 100  # about as many other candidates are kept in a list, which bounds time and memory
EPOCHS = 5  # before signals are dropped, and again after
MAX_STEPS = 2000
SIGNAL_JITTER = 0.05
TRAIT_JITTER = 0.45  # without it, the network learns to know single items by their traits
JUDGED_LISTS = 1800
PRICE = 2.5e-5  # the share of the loss that a microsecond a query has to save
DOUBT = 1.0  # standard errors by which a simpler ranker has to beat the network


@dataclass
class Lessons:
    """Candidates with at least one hidden liking among them; a cell's value is 1 if it is one."""

    evidence: Evidence
    sought: ndarray  # for each list, how many likings were hidden
    askers: ndarray

    @classmethod
    def of(cls, evidence: Evidence, targets: Rows, askers: ndarray, rng: np.random.Generator) -> "Lessons":
        cells = evidence.cells = evidence.cells.with_values(targets.at(evidence.cells) > 0)
        kept = (cells.values > 0) | (rng.random(len(cells.values)) * cells.spread(cells.lengths) < RIVALS)
        evidence.traits = evidence.traits.astype(np.float16)
        return cls(evidence.where(kept), targets.lengths, askers).take(np.flatnonzero(cells.reduce(np.add)))

    @classmethod
    def stacked(cls, parts: list["Lessons"]) -> "Lessons":
        sought, askers = (np.concatenate([getattr(part, name) for part in parts]) for name in ("sought", "askers"))
        return cls(Evidence.stacked([part.evidence for part in parts]), sought, askers)

    def take(self, lists: ndarray) -> "Lessons":
        return Lessons(self.evidence.take(lists), self.sought[lists], self.askers[lists])

    def quality(self, ranker: Ranker) -> ndarray:
        cells = self.evidence.cells
        return ndcg(hits(as_scores(cells, ranker.logits(self.evidence)).top(10), cells, 10), self.sought)


def learn(
    parts: list[Lessons], blend: ndarray, costs: ndarray, rng: np.random.Generator
) -> tuple[Ranker, ndarray, str]:
    """The ranker, the signals that it uses, and its kind. A signal whose cost is 0 is never dropped.

    `parts` is emptied on the way, to free its memory.
    """
    askers, traits = np.concatenate([part.askers for part in parts]), parts[0].evidence.traits.shape[1]
    if len(askers) < MIN_LISTS or len(np.unique(askers)) < MIN_LISTS // 5:
        return Ranker.blend(blend[blend > 0], traits), np.flatnonzero(blend), "blend"

    # Split by asker, since one asker's lists are much alike.
    lots = rng.random(askers.max() + 1)
    is_judged = lots <= np.quantile(lots[askers], min(0.25, JUDGED_LISTS / len(askers)))
    judged, taught = np.flatnonzero(is_judged[askers]), np.flatnonzero(~is_judged[askers])
    test = Lessons.stacked([part.take(np.flatnonzero(is_judged[part.askers])) for part in parts])

    sizes = np.array([np.median(s[s > 0]) / 2 if (s > 0).any() else 1 for s in test.evidence.scores.T], np.float32)
    describe = Ranker(sizes, Network.linear(blend)).features
    sample = describe(test.evidence)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + 0.01
    centre[-1], spread[-1] = 0, 1
    del sample
    cells = Rows.stacked([part.evidence.cells for part in parts])
    shares = cells.values * cells.spread(np.concatenate([part.sought for part in parts]) ** -0.5)
    features = ((describe(parts.pop(0).evidence) - centre) / spread for _ in range(len(parts)))
    examples = Examples.packed(cells.with_values(shares), features, len(centre))

    jitter = np.repeat(np.array([SIGNAL_JITTER, TRAIT_JITTER, 0], np.float32), [2 * len(blend), traits, 1])
    steps = int(np.clip(EPOCHS * len(askers) / LISTS_A_STEP, 100, MAX_STEPS))
    network = Network.initial(len(centre), rng).trained(examples, taught, steps, jitter, rng)
    network, signals, columns = _pruned(network, examples.take(judged), costs)

    def ranker(network: Network) -> Ranker:
        return Ranker(sizes[signals], network.for_unscaled(centre[columns], spread[columns]))

    learned = Lessons(test.evidence.of_signals(signals), test.sought, test.askers).quality(ranker(network))
    rivals = [blend, *np.eye(len(blend)) * blend.sum()]
    margins = [test.quality(Ranker.blend(weights, traits)) - learned for weights in rivals]
    best = int(np.argmax([margin.mean() for margin in margins]))
    if margins[best].mean() > DOUBT * margins[best].std() / len(judged) ** 0.5:
        weights = rivals[best] + 0.02 * blend  # the others order what the best source knows nothing of
        used = np.flatnonzero(weights)
        return Ranker.blend(weights[used], traits), used, "best source" if best else "blend"
    examples.columns = columns
    return (
        ranker(network.trained(examples, np.arange(len(askers)), steps, jitter[columns], rng)),
        signals,
        "network",
    )


def _pruned(network: Network, examples: Examples, costs: ndarray) -> tuple[Network, ndarray, ndarray]:
    """Drop signals one by one. The others stand in for each, so that of two alike only one goes."""
    count, features = len(costs), examples.features
    gram = (features.T @ features).astype(float) + 1e-3 * len(features) * np.eye(features.shape[1])
    in_use = np.ones(features.shape[1], bool)

    def without(network: Network, signal: int) -> tuple[Network, float]:
        own = np.array([signal, count + signal])
        rest = np.setdiff1d(np.flatnonzero(in_use), own)
        substitution = np.diag(np.isin(np.arange(len(gram)), rest).astype(float))
        substitution[np.ix_(rest, own)] = np.linalg.solve(gram[np.ix_(rest, rest)], gram[np.ix_(rest, own)])
        reduced = network.after(substitution)
        return reduced, float(reduced.loss(examples).mean())

    loss = float(network.loss(examples).mean())
    optional = np.flatnonzero(costs).tolist()
    for signal in sorted(optional, key=lambda signal: (without(network, signal)[1] - loss) / costs[signal]):
        reduced, reduced_loss = without(network, signal)
        if reduced_loss - loss < PRICE * costs[signal] * loss:
            network, loss, in_use[[signal, count + signal]] = reduced, reduced_loss, False
    return network.after(np.eye(len(gram))[in_use]), np.flatnonzero(in_use[:count]), np.flatnonzero(in_use)
