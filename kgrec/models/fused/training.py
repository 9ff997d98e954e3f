"""Training `fused`: fit the sources without some likings, learn to find those, and fit the sources again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks, in_parallel
from kgrec.arrays.rows import Rows, blocks
from kgrec.data import splits
from kgrec.data.metrics import hits, ndcg
from kgrec.data.queries import Groups
from kgrec.models import NOT_SOURCES, model_class
from kgrec.models.aggregation import Aggregation
from kgrec.models.base import Model, Training
from kgrec.models.fused import groups
from kgrec.models.fused.learning import PRICE, Lessons, learn
from kgrec.models.fused.panel import ALL_ARE_CANDIDATES, FULL_DEPTH, Hearing, Panel
from kgrec.models.fused.ranker import Ranker
from kgrec.models.fused.signals import ESSENTIAL, TIMED, UNTIMED, WHOLE, Signal, possible_signals
from kgrec.models.fused.traits import item_traits
from kgrec.models.popular import Popular

FOLD_BUDGET = 400_000  # likings, over all folds: a small log is split several times; twice that with times
MAX_FOLDS = 4
MAX_CASES = 25_000  # in a fold
MAX_LISTS = 16_000  # over all folds, which bounds the memory
SAMPLE = 5000  # cases on which settings and proposers are chosen
MIN_CASES = 300
# The share of the likings found that a proposer has to find alone, for each microsecond: in training, where the ranker
# learns from weak candidates too, and in serving, where they seldom reach a list.
TAUGHT_FINDS, SERVED_FINDS = 1e-4, 3e-4
ENTRY_SHARE = 0.005  # of the loss, which an extra source has to save
TIMED_ENTRY_SHARE = 0.04  # validation asks soon after a liking, which flatters a model of what comes next
EXTRA_PROPOSALS = 20
GROUP_FOLDS = 25


def fit_panel(training: Training) -> tuple[Panel, Ranker, str]:
    data, rng = training.data, np.random.default_rng(training.settings.seed)
    signals = possible_signals(data)
    count = int(np.clip(FOLD_BUDGET * (1 + data.has_times) // max(len(data.histories.times), 1), 1, MAX_FOLDS))
    parts = []
    for number, fold in enumerate(splits.folds(data, count, MAX_CASES, rng)):
        trial = replace(training, data=fold.data, fitted={}, trial=True)
        if not number:
            sample = fold.usual.take(np.sort(rng.permutation(len(fold.usual))[:SAMPLE]))
            _choose_settings(trial, signals, sample)
            signals, served = _choose_proposers(_panel(trial, signals), sample)
            if joining := _screened(trial, signals, fold.usual):
                signals, served = _choose_proposers(_panel(trial, signals + joining), sample)
        panel = _panel(trial, signals)
        parts += [lessons for cases in (fold.new_items, fold.usual) for lessons in _lessons(panel, cases, count, rng)]
    del panel, trial, fold

    costs = np.array([0 if signal.proposals else model_class(signal.source).cost for signal in served])
    ranker, used, kind = learn(parts, np.array([signal.blend for signal in signals]), costs, rng)
    return _panel(training, [served[at] for at in used]), ranker, kind


def fit_groups(training: Training, model: Model) -> groups.GroupRanker | None:
    data, rng = training.data, np.random.default_rng(training.settings.seed)
    aggregation = Aggregation("consensus", training.settings.consensus_weight)
    folds = list(splits.group_folds(data, GROUP_FOLDS, rng))
    if not folds:
        return None

    # The members' consensus is the costly signal, and hiding a group's choices does not change it.
    numbers = np.unique(np.concatenate([batch.own.users for batch, _ in folds]))
    members_only = replace(data, histories=data.histories.without(~data.personal))

    def agreed(rows: ndarray) -> Rows:
        return model.rank_groups(Groups.stored(members_only, numbers[rows]), aggregation, groups.PROPOSALS)

    consensus = by_blocks(len(numbers), agreed, 32)

    def lessons(fold: tuple[Groups, Rows]) -> Lessons:
        batch, targets = fold
        theirs = consensus.take(numbers.searchsorted(batch.own.users))
        evidence = groups.GroupSources.fit(batch.own.data).evidence(batch, theirs, groups.PROPOSALS)
        return Lessons.of(evidence, targets, batch.own.users, np.random.default_rng(batch.own.users))

    blend = np.array([weight for _, weight in groups.SIGNALS.values()])
    ranker, used, _ = learn(list(in_parallel(lessons, folds)), blend, np.zeros(len(blend)), rng)
    return groups.GroupRanker(groups.GroupSources.fit(data), used, ranker)


def _panel(training: Training, signals: list[Signal]) -> Panel:
    names = list(dict.fromkeys(signal.source for signal in signals))
    sources = dict(zip(names, in_parallel(training.model, names, lookahead=len(names)), strict=True))
    return Panel(signals, sources, item_traits(training.data))


def _choose_settings(trial: Training, signals: list[Signal], cases: splits.Cases) -> None:
    """Give each source the best of its few settings, unless there are too few cases to tell."""
    for name in dict.fromkeys(signal.source for signal in signals):
        kind = model_class(name)
        if kind.choices and len(cases) >= MIN_CASES:
            models = [kind.fit(trial, **choice) for choice in kind.choices]
            found = [hits(model.score(cases.queries).top(20), cases.targets, 20) for model in models]
            best = int(np.argmax([ndcg(each, cases.targets.lengths).mean() for each in found]))
            trial.chosen[name], trial.fitted[name] = kind.choices[best], models[best]


def _screened(trial: Training, signals: list[Signal], cases: splits.Cases) -> list[Signal]:
    """Of the other models that were asked for, those that clearly add to these signals. Only they are fitted again.

    This draws random numbers of its own, so that where none adds anything the result is the default's, bit for bit.
    """
    names = [name for name in trial.requested if name not in NOT_SOURCES]
    names = [name for name in names if model_class(name).baseline_of not in names]
    own, rng = {signal.source for signal in UNTIMED + TIMED}, np.random.default_rng(trial.settings.seed)
    offered = [Signal(name, WHOLE, EXTRA_PROPOSALS) for name in names if name not in own]
    if not offered or len(cases) < MIN_CASES:
        return []
    heard = signals + offered
    lessons, blend = list(_lessons(_panel(trial, heard), cases, 2, rng)), np.array([signal.blend for signal in heard])
    share = TIMED_ENTRY_SHARE if trial.data.has_times else ENTRY_SHARE
    _, used, _ = learn(lessons, blend, np.repeat([0, share / PRICE], [len(signals), len(offered)]), rng)
    return [heard[at] for at in used if at >= len(signals)]


def _choose_proposers(panel: Panel, cases: splits.Cases) -> tuple[list[Signal], list[Signal]]:
    """The signals for training, and for serving. One goes on proposing only if it finds likings that no other does."""

    def finds(rows: ndarray) -> ndarray:
        batch, found = cases.take(rows), np.zeros((cases.targets.lengths[rows].sum(), len(signals)), bool)
        for signal, proposed in Hearing(panel, batch.queries).proposals(FULL_DEPTH).items():
            found[:, signal] = proposed.at(batch.targets) > 0
        return found

    signals = panel.signals
    if len(cases.queries.data.catalogue) <= 2 * ALL_ARE_CANDIDATES:
        return signals, signals
    found = np.concatenate(list(in_parallel(finds, blocks(len(cases), 250))))
    found = found[found.any(axis=1)]
    taught, served = _proposing(signals, found, TAUGHT_FINDS), _proposing(signals, found, SERVED_FINDS)
    # The ranker sees a score as a share of the best candidate's. Nothing else would propose the most popular item.
    return taught, [a if issubclass(model_class(a.source), Popular) else b for a, b in zip(taught, served, strict=True)]


def _proposing(signals: list[Signal], found: ndarray, least: float) -> list[Signal]:
    """`found` is likings x signals. The weakest stop proposing, one by one."""
    signals, found = list(signals), found.copy()
    optional = [at for at, s in enumerate(signals) if s.proposals and (s.source, s.view) not in ESSENTIAL]
    while len(found) >= MIN_CASES and optional:
        alone = found[found.sum(axis=1) == 1].sum(axis=0) / len(found)
        worth = {at: alone[at] / (model_class(signals[at].source).cost + 2 * signals[at].proposals) for at in optional}
        if worth[weakest := min(optional, key=worth.__getitem__)] >= least:
            break
        optional.remove(weakest)
        found[:, weakest], signals[weakest] = False, replace(signals[weakest], proposals=0)
    return signals


def _lessons(panel: Panel, cases: splits.Cases, folds: int, rng: np.random.Generator) -> Iterator[Lessons]:
    """Lists of candidates that hold a hidden liking, until there are enough."""

    def gather(task: tuple[ndarray, np.random.Generator]) -> Lessons:
        batch = cases.take(task[0])
        cells = Rows.union(list(Hearing(panel, batch.queries).proposals(FULL_DEPTH).values()))
        useful = np.flatnonzero(cells.reduce(np.add, batch.targets.at(cells)))
        batch = batch.take(useful)
        evidence = Hearing(panel, batch.queries).evidence(cells.take(useful))
        return Lessons.of(evidence, batch.targets, batch.queries.users, task[1])

    order, count = rng.permutation(len(cases)), 0
    batches = [order[rows] for rows in blocks(len(cases), 250)]
    for lessons in in_parallel(gather, zip(batches, rng.spawn(len(batches)), strict=True)):
        yield lessons
        if (count := count + len(lessons.askers)) >= MAX_LISTS / folds:
            return
