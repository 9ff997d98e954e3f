"""RecTools' models. The arguments are `ease`, or `sasrec` and the number of epochs to run."""

import statistics
import sys
import time
from dataclasses import dataclass, field

import pandas as pd
from measures import K
from peer import Lists, Peer, run
from pytorch_lightning import Callback, Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import EASEModel, SASRecModel
from rectools.models.base import ModelBase

EPOCHS = 60


@dataclass
class RecTools(Peer):
    model: ModelBase

    def fit(self, log: pd.DataFrame) -> None:
        names = {"user": "user_id", "item": "item_id", "timestamp": "datetime"}
        self.dataset = Dataset.construct(log.rename(columns=names).assign(weight=1.0))
        self.model.fit(self.dataset)

    def recommend(self, user: int) -> object:
        return self._ranked([user])

    def recommend_many(self, users: list[int]) -> Lists:
        lists: Lists = {}
        for user, item in self._ranked(users)[["user_id", "item_id"]].to_numpy().tolist():
            lists.setdefault(user, []).append(item)
        return lists

    def _ranked(self, users: list[int]) -> pd.DataFrame:
        return self.model.recommend(users, self.dataset, K, filter_viewed=True, on_unsupported_targets="ignore")


@dataclass
class EpochClock(Callback):
    seconds: list[float] = field(default_factory=list)

    def on_train_epoch_start(self, *arguments: object) -> None:
        self.started = time.perf_counter()

    def on_train_epoch_end(self, *arguments: object) -> None:
        self.seconds.append(time.perf_counter() - self.started)


class SASRec(RecTools):
    def __init__(self, epochs: int) -> None:
        def trainer() -> Trainer:
            quiet = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}
            return Trainer(max_epochs=epochs, accelerator="cpu", callbacks=[EpochClock()], **quiet)

        seed_everything(0)
        self.model = SASRecModel(
            n_factors=64,
            n_blocks=2,
            n_heads=1,
            session_max_len=20,
            loss="sampled_softmax",
            n_negatives=128,
            dropout_rate=0.3,
            get_trainer_func=trainer,
            recommend_torch_device="cpu",
        )

    def fit(self, log: pd.DataFrame) -> None:
        super().fit(log)
        [seconds] = [clock.seconds for clock in self.model.fit_trainer.callbacks if isinstance(clock, EpochClock)]
        if len(seconds) < EPOCHS:
            epoch = statistics.median(seconds)
            self.skipped_seconds = (EPOCHS - len(seconds)) * epoch
            self.note = (
                f"ran {len(seconds)} of {EPOCHS} epochs, at {epoch:.1f} s each; "
                f"the training time is scaled to {EPOCHS}, and the NDCG is not that of a trained model"
            )


if __name__ == "__main__":
    run(SASRec(int(sys.argv[4])) if sys.argv[3] == "sasrec" else RecTools(EASEModel(regularization=100)))
