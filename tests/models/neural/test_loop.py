"""The training loop, on a linear regression."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch

import kgrec
from kgrec.jobs.checkpoints import CheckpointFolder
from kgrec.models.neural import loop
from kgrec.models.neural.schedule import Schedule
from tests.jobs.test_background import staged, worker  # noqa: F401

SLOPES = torch.tensor([2.0, -1.0])


class Killed(Exception):
    pass


class Regression:
    def __init__(self, network, dies_at=None):
        self.network, self.epochs, self.dies_at, self.first_weights = network, 0, dies_at, None

    def batches(self, rng):
        self.epochs += 1
        if self.epochs == self.dies_at:
            raise Killed
        if self.first_weights is None:
            self.first_weights = self.network.weight.tolist()
        return list(torch.as_tensor(rng.normal(size=(10, 8, 2))).float())

    def loss(self, batch):
        self.precision = (predicted := self.network(batch)[:, 0]).dtype
        return (predicted - batch @ SLOPES + 0.1 * torch.randn(8)).square().mean()


@pytest.fixture
def fit(ws, training):
    ws.record("ann", "a")
    usual = training()

    def run(scores=None, dies_at=None, schedule=None, **changes):
        given = replace(usual, **changes)
        with loop.seeded(given.settings.seed):
            network, weights = torch.nn.Linear(2, 1), []
            early, whole = Regression(network, dies_at), Regression(network)

            def quality():
                weights.append(network.weight.tolist())
                return scores[early.epochs - 1] if scores else -float((network.weight - SLOPES).square().sum())

            validation = loop.Validation(early, quality)
            record = loop.train(
                "line", network, whole, validation, Schedule(**{"rate": 0.05, "patience": 3} | (schedule or {})), given
            )
        return record, network, early, whole, weights

    return run


def test_it_learns_and_the_seed_alone_decides_how(fit):
    first = fit()[1].weight
    assert first[0].tolist() == pytest.approx(SLOPES.tolist(), abs=0.1)
    torch.manual_seed(7)
    state = torch.get_rng_state()
    assert fit()[1].weight.equal(first)
    assert torch.get_rng_state().equal(state)
    assert not fit(settings=kgrec.settings.Settings(seed=1))[1].weight.equal(first)


def test_it_stops_early_and_closes_from_the_best_epoch_on_all_events(fit):
    shown = []

    @contextmanager
    def progress(stage, total):
        yield lambda done: shown.append((stage, done))

    record, _, early, whole, weights = fit(scores=[1, 2, 3, 2.9, 1, 9], schedule={"patience": 2}, progress=progress)
    assert (record.best_epoch, early.epochs, whole.epochs) == (3, 5, 1)
    assert whole.first_weights == weights[2] != weights[4]
    assert shown == [("Epochs of line", 1)] * 6


def test_it_keeps_to_its_time_budget(fit, monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop, "monotonic", lambda: next(ticks))  # a second a step
    record, _, early, whole, _ = fit(scores=range(100), schedule={"minutes": 1})
    assert (early.epochs, whole.epochs) == (5, 2)
    assert 60 <= record.seconds <= 61
    assert "until its time was up" in str(record)


def test_nan_is_an_error(fit):
    with pytest.raises(kgrec.WorkspaceError, match="line gave NaN or infinity in epoch 1"):
        fit(schedule={"rate": 1e30})


def test_it_uses_bfloat16_where_the_processor_has_it(fit, monkeypatch):
    monkeypatch.setattr(loop, "has_bfloat16", lambda: True)
    _, network, early, _, _ = fit()
    assert early.precision == torch.bfloat16
    assert network.weight[0].tolist() == pytest.approx(SLOPES.tolist(), abs=0.1)


def test_a_killed_fit_goes_on_as_if_unbroken_but_only_with_the_same_start(fit, ws, training, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    checkpoints, (_, clean, unbroken, _, _) = CheckpointFolder(tmp_path), fit()
    with pytest.raises(Killed):
        fit(dies_at=3, checkpoints=checkpoints)
    ws.record("bo", "a")
    assert fit(checkpoints=checkpoints, data=training().data)[2].epochs == unbroken.epochs
    _, resumed, early, _, _ = fit(checkpoints=checkpoints)
    assert early.epochs == unbroken.epochs - 2
    assert resumed.weight.equal(clean.weight)


@pytest.mark.parametrize("then", ["train", "forget"])
def test_checkpoints_outlive_neither_the_next_training_nor_a_forgetting(ws, themed, monkeypatch, then):
    def die(*arguments):
        raise Killed

    ws.ingest_events(themed()[1])
    ws.settings.models["lstm"] = {"epochs": 1}
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(ws.stores.records, "publish", die)
        ws.train("lstm")
    assert len(list(ws.folder.glob("checkpoints/*"))) == 1
    ws.train("popular") if then == "train" else ws.forget("user", "film-fan-1")
    assert not (ws.folder / "checkpoints").exists()


def test_another_attempt_at_a_job_resumes_from_what_the_last_one_staged(worker, themed, monkeypatch):  # noqa: F811
    epochs, epoch = [], loop._Run.epoch

    def dying(run, *arguments):
        epochs.append(run.record.epochs)
        if len(epochs) == 2:
            raise Killed
        return epoch(run, *arguments)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop._Run, "epoch", dying)
    worker.ws.ingest_events(themed()[1])
    worker.ws.settings.models["lstm"] = {"epochs": 3}
    assert worker.result(worker.ws.background.train("lstm")).details == "trained for 3 epochs"
    assert epochs == [0, 1, 1, 2]
    assert staged(worker.ws) == {"report"}
