"""One epoch's time for RecBole's GRU4Rec: RECBOLE_PYTHON run_gru4rec.py FOLDER [BATCHES]

Its settings are RecBole's own, but for `tgdl`'s sizes: 50 for vectors and 20 for histories. With BATCHES, that many
are timed and the result is scaled.
"""

import os
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.sequential_recommender import GRU4Rec
from recbole.trainer import Trainer

SETTINGS = {
    "data_path": ".",
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "eval_args": {"split": {"RS": [1, 0, 0]}, "order": "TO"},
    "train_neg_sample_args": None,
    "embedding_size": 50,
    "hidden_size": 50,
    "MAX_ITEM_LIST_LENGTH": 20,
    "use_gpu": False,
}


def main() -> None:
    log, most = pd.read_csv(Path(sys.argv[1], "train.csv")), int(sys.argv[2]) if sys.argv[2:] else None
    with TemporaryDirectory() as work:
        os.chdir(work)  # it writes its logs where it stands
        Path("log").mkdir()
        header = ["user_id:token", "item_id:token", "timestamp:float"]
        log[["user", "item", "timestamp"]].to_csv("log/log.inter", sep="\t", index=False, header=header)
        config = Config("GRU4Rec", "log", config_dict=SETTINGS)
        batches, _, _ = data_preparation(config, create_dataset(config))
        trainer, timed = Trainer(config, GRU4Rec(config, batches.dataset)), list(islice(batches, most))
        wall, processor, scale = time.perf_counter(), time.process_time(), len(batches) / len(timed)
        trainer._train_epoch(timed, 0)
        wall, processor = scale * (time.perf_counter() - wall), scale * (time.process_time() - processor)
    print(f"an epoch: {wall:.1f} s, {processor:.1f} s of processor time; from {len(timed)} of {len(batches)} batches")


if __name__ == "__main__":
    main()
