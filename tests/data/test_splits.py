import numpy as np
import pytest

from kgrec.data import splits
from kgrec.jobs.context import Context
from kgrec.jobs.dataset import load_dataset


@pytest.mark.parametrize("timed", [True, False])
def test_no_fold_shows_a_model_what_it_has_to_find(ws, themed, timed):
    _, events = themed(items_a_theme=40, users_a_theme=100, history=12)
    ws.ingest_events(events if timed else [{"user": event["user"], "item": event["item"]} for event in events])
    data = load_dataset(Context(ws.stores, ws.settings), False).data
    for fold in splits.folds(data, 2, 1000, np.random.default_rng(0)):
        for cases in (fold.usual, fold.new_items):
            assert len(cases) > 5
            assert data.histories.liked.take(cases.queries.users).at(cases.targets).all()
            assert not fold.data.histories.seen.take(cases.queries.users).at(cases.targets).any()
            assert not cases.queries.histories.seen.at(cases.targets).any()
            assert cases.queries.allowed[cases.targets.columns].all()
        assert not fold.data.histories.liked.column_counts()[fold.new_items.queries.allowed].any()
        if timed:
            assert fold.data.histories.times.max() <= np.quantile(data.histories.times, 1 - splits.FUTURE_SHARE)
            when = data.histories.liked.with_values(data.histories.times - 1_700_000_000).take(fold.usual.queries.users)
            last_known = fold.usual.queries.liked.reduce(np.maximum, when.at(fold.usual.queries.liked))
            assert (when.at(fold.usual.targets) > fold.usual.targets.spread(last_known)).all()


def test_a_group_fold_hides_its_targets_and_holds_no_bystanders_history(ws, themed):
    _, events = themed()
    ws.ingest_groups([{"group": f"club-{n}", "user": f"glass-fan-{n + step}"} for n in range(6) for step in (0, 1)])
    ws.ingest_events(events)
    ws.ingest_events([{"user": f"club-{n}", "item": f"film-{n + step}"} for n in range(6) for step in range(3)])
    data = load_dataset(Context(ws.stores, ws.settings), False).data
    folds = list(splits.group_folds(data, 3, np.random.default_rng(0)))
    assert len(folds) == 3
    for groups, targets in folds:
        assert data.histories.liked.take(groups.own.users).at(targets).all()
        assert not groups.own.histories.seen.at(targets).any()
        assert groups.members.liked.lengths.tolist() == [5] * len(groups.members)
        people = np.flatnonzero(groups.own.data.liked.lengths)
        assert set(people) == set(groups.members.users)
