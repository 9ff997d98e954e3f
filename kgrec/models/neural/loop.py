"""The one training loop.

It learns at a constant rate until the validation score stops rising, and goes back to the best epoch. A few closing
epochs then take in the validation events too, while the rate falls to zero.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from hashlib import sha256
from threading import RLock
from time import monotonic
from typing import Any, Protocol

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from kgrec.errors import WorkspaceError
from kgrec.models.base import Training
from kgrec.models.neural.schedule import Schedule

UNVALIDATED_EPOCHS = 8
TRIAL_EPOCHS = 4
CLOSING_SHARE = 0.25  # closing epochs, for each one up to the best; and their share of the time budget
SAVE_SECONDS = 15.0  # between checkpoints, at least

_generator_lock = RLock()


class Course(Protocol):
    """What a network learns from."""

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's."""

    def loss(self, batch: Any) -> Tensor: ...


@dataclass
class Validation:
    course: Course  # without the validation events
    quality: Callable[[], float]  # on those; the higher the better


class Record(msgspec.Struct):
    """How far a fit has come."""

    epochs: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best: float | None = None
    closing: tuple[int, int] | None = None  # the first and the last such epoch, from 1
    out_of_time: bool = False

    def __str__(self) -> str:
        validated = f", the best at validation being number {self.best_epoch}" * (self.best is not None)
        return f"trained for {self.epochs} epochs{validated}" + ", until its time was up" * self.out_of_time


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Build and train a network in here. Its tensors go to the GPU if there is one.

    torch has one random generator for all threads, so one network trains at a time.
    """
    gpu = torch.cuda.is_available()
    with _generator_lock, torch.random.fork_rng(devices=[0] * gpu), torch.device("cuda") if gpu else nullcontext():
        torch.manual_seed(seed)
        yield


def train(
    name: str, network: nn.Module, course: Course, validation: Validation | None, schedule: Schedule, training: Training
) -> Record:
    """Train `network` in place, inside `seeded`, and leave it in evaluation mode.

    Without validation there are only closing epochs. `name` must differ for each network of one training.
    """
    run = _Run(name, network, schedule, training)
    record, budget = run.record, 60 * schedule.minutes
    with training.progress(f"Epochs of {name}", None) as advance:
        while validation and not record.closing:
            in_time = run.epoch(validation.course, (1 - CLOSING_SHARE) * budget, lambda done: 1.0)
            run.judge(validation.quality)
            if not in_time or record.epochs >= min(schedule.epochs, record.best_epoch + schedule.patience):
                network.load_state_dict(run.best_weights)
                record.closing = record.epochs + 1, record.epochs + math.ceil(CLOSING_SHARE * record.best_epoch)
            run.save()
            advance(1)

        unvalidated = min(TRIAL_EPOCHS if training.trial else UNVALIDATED_EPOCHS, schedule.epochs)
        first, last = record.closing = record.closing or (1, unvalidated)
        while record.epochs < last and record.seconds < budget:
            # Full speed for the first half. A fit that is short of time slows down by the clock instead.
            run.epoch(course, budget, lambda done: min(1.0, 2 * (last - done) / (last + 1 - first), run.time_left()))
            run.save()
            advance(1)
    record.out_of_time |= record.epochs < last
    network.eval()
    return record


def has_bfloat16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


class _Run:
    """All that changes during a fit, and so all that a checkpoint holds."""

    def __init__(self, name: str, network: nn.Module, schedule: Schedule, training: Training) -> None:
        self.name, self.network, self.schedule, self.training = name, network, schedule, training
        self.optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.decay, fused=True)
        self.record = Record()
        self.best_weights: dict[str, Tensor] = {}
        self._key, self._saved_at = self._fingerprint(), 0.0
        if training.checkpoints and (saved := training.checkpoints.get(self._key)):
            self._resume(safetensors.torch.load(saved))

    def epoch(self, course: Course, deadline: float, pace: Callable[[float], float]) -> bool:
        """`pace` gives the share of the rate, from the epochs done so far. Returns whether it ended in time."""
        record, device = self.record, "cuda" if torch.cuda.is_available() else "cpu"
        started = monotonic() - record.seconds
        # Seeded afresh, so that a resumed fit draws what an unbroken one would.
        rng = np.random.default_rng([self.training.settings.seed, record.epochs])
        torch.manual_seed(int(rng.integers(2**62)))
        self.network.train()
        batches, in_time = course.batches(rng), True
        for step, batch in enumerate(batches):
            with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16()):
                loss = course.loss(batch)
            self._require(bool(loss.isfinite()))
            self.optimiser.param_groups[0]["lr"] = self.schedule.rate * pace(record.epochs + step / len(batches))
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
            record.seconds = monotonic() - started
            if not (in_time := record.seconds < deadline):
                break
        self._require(all(weights.isfinite().all() for weights in self.network.parameters()))
        record.epochs += 1
        record.out_of_time |= not in_time
        return in_time

    def time_left(self) -> float:
        """As a share of the time that is kept for the closing epochs."""
        return max(0.0, 1 - self.record.seconds / (60 * self.schedule.minutes)) / CLOSING_SHARE

    def judge(self, quality: Callable[[], float]) -> None:
        record, started = self.record, monotonic()
        self.network.eval()
        with torch.no_grad():
            score = quality()
        record.seconds += monotonic() - started
        if record.best is None or score > record.best:
            record.best, record.best_epoch = score, record.epochs
            self.best_weights = {key: value.clone() for key, value in self.network.state_dict().items()}

    def save(self) -> None:
        if self.training.checkpoints and self.record.seconds - self._saved_at >= SAVE_SECONDS:
            parts = {"now": self.network.state_dict(), "best": self.best_weights}
            parts |= {str(number): state for number, state in self.optimiser.state_dict()["state"].items()}
            tensors = {f"{part}/{key}": value.clone() for part, held in parts.items() for key, value in held.items()}
            tensors["record/json"] = torch.tensor(list(msgspec.json.encode(self.record)), dtype=torch.uint8)
            self.training.checkpoints.put(self._key, safetensors.torch.save(tensors))
            self._saved_at = self.record.seconds

    def _resume(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {"best": {}}
        for path, value in tensors.items():
            part, key = path.split("/")
            parts.setdefault(part, {})[key] = value
        self.record = msgspec.json.decode(bytes(parts.pop("record")["json"].tolist()), type=Record)
        self.network.load_state_dict(parts.pop("now"))
        self.best_weights, self._saved_at = parts.pop("best"), self.record.seconds
        moments = {int(number): state for number, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _fingerprint(self) -> str:
        """A checkpoint serves only a fit that starts alike: from the same data, settings and weights."""
        data = self.training.data
        histories, catalogue = data.histories, data.catalogue
        digest = sha256(repr((self.name, self.schedule, self.training.settings.seed, self.training.trial)).encode())
        for rows in (histories.liked, histories.seen, catalogue.text.rows, catalogue.neighbours.rows):
            for array in rows.parts:
                digest.update(array.tobytes())
        weights = (value.numpy(force=True) for value in self.network.state_dict().values())
        for array in (histories.times, catalogue.embeddings.vectors, *weights):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def _require(self, finite: bool) -> None:
        if not finite:
            raise WorkspaceError(
                f"training {self.name} gave NaN or infinity in epoch {self.record.epochs + 1}: "
                "lower the model's `rate` in kgrec.toml"
            )
