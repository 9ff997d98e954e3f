"""Training `fused`: fit the sources without some likings, learn to find those, and fit the sources again."""

from dataclasses import replace
from functools import partial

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
from kgrec.models.fused.learning import Lessons, learn
from kgrec.models.fused.panel import USUAL_DEPTH, Hearing, Panel
from kgrec.models.fused.ranker import Ranker
from kgrec.models.fused.signals import ESSENTIAL, WHOLE, Signal, possible_signals
from kgrec.models.fused.traits import item_traits

FOLD_BUDGET = 400_000  # likings, over all folds: a small log is split several times
MAX_FOLDS = 4
MAX_CASES = 25_000  # in a fold
MAX_LISTS = 7000  # kept from a fold, which bounds the memory
SOLE_FINDS = 1e-4  # the share of the likings found that a proposal has to find alone, for each microsecond
GROUP_FOLDS = 25


def fit_panel(training: Training) -> tuple[Panel, Ranker, str]:
    data, rng = training.data, np.random.default_rng(training.settings.seed)
    signals = possible_signals(data, [name for name in training.requested if name not in NOT_SOURCES])
    count = int(np.clip(FOLD_BUDGET // max(len(data.histories.times), 1), 1, MAX_FOLDS))
    parts, proposers = [], []
    for number, fold in enumerate(splits.folds(data, count, MAX_CASES, rng)):
        trial = replace(training, data=fold.data, fitted={})
        if not number:
            _choose_settings(trial, signals, fold.usual)
        panel = _panel(trial, signals)
        for cases in (fold.new_items, fold.usual):
            found = 0
            order = rng.permutation(len(cases))
            batches = [cases.take(np.sort(order[rows])) for rows in blocks(len(cases), 250)]
            for lessons, proposed_by in in_parallel(partial(_lessons, panel), batches):
                parts.append(lessons)
                proposers.append(proposed_by)
                if (found := found + len(lessons.askers)) >= MAX_LISTS:
                    break
    lessons, proposed_by = Lessons.stacked(parts), np.concatenate(proposers)
    del parts, panel, trial

    costs = np.array([model_class(signal.source).cost for signal in signals], float)
    proposing = _worth_proposing(signals, costs, proposed_by[lessons.evidence.cells.values > 0])
    lessons.evidence = lessons.evidence.where(proposed_by & proposing != 0)
    signals = [replace(s, proposals=s.proposals * (proposing >> at & 1)) for at, s in enumerate(signals)]
    costs[[bool(signal.proposals) for signal in signals]] = 0
    ranker, used, kind = learn(lessons.answerable(), np.array([signal.blend for signal in signals]), costs, rng)
    return _panel(training, [signals[at] for at in used]), ranker, kind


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
        return Lessons.of(evidence, targets, batch.own.users)

    blend = np.array([weight for _, weight in groups.SIGNALS.values()])
    ranker, used, _ = learn(Lessons.stacked(list(in_parallel(lessons, folds))), blend, np.zeros(len(blend)), rng)
    return groups.GroupRanker(groups.GroupSources.fit(data), used, ranker)


def _panel(training: Training, signals: list[Signal]) -> Panel:
    names = list(dict.fromkeys(signal.source for signal in signals))
    sources = dict(zip(names, in_parallel(training.model, names, lookahead=len(names)), strict=True))
    return Panel(signals, sources, item_traits(training.data), training.data.has_times)


def _choose_settings(trial: Training, signals: list[Signal], cases: splits.Cases) -> None:
    """Give each source the best of its few settings, unless there are too few cases to tell."""
    cases = cases.take(np.arange(0, len(cases), 1 + len(cases) // 5000))
    for name in dict.fromkeys(signal.source for signal in signals):
        kind = model_class(name)
        if kind.choices and len(cases) >= 300:
            models = [kind.fit(trial, **choice) for choice in kind.choices]
            found = [hits(model.score(cases.queries).top(20), cases.targets, 20) for model in models]
            best = int(np.argmax([ndcg(each, cases.targets.lengths).mean() for each in found]))
            trial.chosen[name], trial.fitted[name] = kind.choices[best], models[best]


def _lessons(panel: Panel, cases: splits.Cases) -> tuple[Lessons, ndarray]:
    """The lists that hold a hidden liking, and for each candidate the signals that proposed it, as bits."""
    proposals = Hearing(panel, cases.queries).proposals(USUAL_DEPTH)
    cells = Rows.union(list(proposals.values()))
    useful = np.flatnonzero(cells.reduce(np.add, cases.targets.at(cells)))
    cases, cells = cases.take(useful), cells.take(useful)
    proposed_by = np.zeros(len(cells.columns), np.int64)
    for signal, proposed in proposals.items():
        always = signal < 0 or not panel.signals[signal].proposals
        proposed_by |= (proposed.take(useful).at(cells) > 0) * (-1 if always else 1 << signal)
    return Lessons.of(Hearing(panel, cases.queries).evidence(cells), cases.targets, cases.queries.users), proposed_by


def _worth_proposing(signals: list[Signal], costs: ndarray, finds: ndarray) -> int:
    """As bits, the signals that go on proposing: each finds enough likings that no other does."""
    proposing = sum(1 << at for at, signal in enumerate(signals) if signal.proposals)
    optional = [at for at, s in enumerate(signals) if s.proposals and not (s.source in ESSENTIAL and s.view == WHOLE)]

    def worth(at: int) -> float:
        return np.count_nonzero((finds & proposing) == 1 << at) / len(finds) / (costs[at] + signals[at].proposals * 2)

    while len(finds) >= 500 and optional and worth(weakest := min(optional, key=worth)) < SOLE_FINDS:
        optional.remove(weakest)
        proposing &= ~(1 << weakest)
    return proposing
