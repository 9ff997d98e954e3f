"""RecBole's LightGCN, trained for a fixed number of epochs on the whole log."""

import os
import sys
from pathlib import Path

import pandas as pd
import torch
from measures import K
from peer import Lists, Peer, run
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.general_recommender import LightGCN
from recbole.trainer import Trainer
from recbole.utils import init_seed

BATCH = 256  # users
SETTINGS = {
    "data_path": ".",
    "load_col": {"inter": ["user_id", "item_id"]},
    "eval_args": {"split": {"RS": [1, 0, 0]}},
    "epochs": 100,
    "learning_rate": 0.005,
    "n_layers": 3,
    "reg_weight": 1e-4,
    "use_gpu": False,
}


class RecBole(Peer):
    def fit(self, log: pd.DataFrame) -> None:
        Path("log").mkdir()
        header = ["user_id:token", "item_id:token"]
        log[["user", "item"]].to_csv("log/log.inter", sep="\t", index=False, header=header)
        config = Config("LightGCN", "log", config_dict=SETTINGS)
        init_seed(0, reproducibility=True)
        batches, _, _ = data_preparation(config, create_dataset(config))
        self.dataset = batches.dataset
        self.model = LightGCN(config, self.dataset)
        Trainer(config, self.model).fit(batches, saved=False, verbose=False)
        self.model.eval()
        self.had = self.dataset.history_item_matrix()[0]  # padded with item 0, which stands for nothing

    def recommend(self, user: int) -> object:
        return self.recommend_many([user])

    @torch.no_grad()
    def recommend_many(self, users: list[int]) -> Lists:
        lists = []
        for rows in torch.tensor(self.dataset.token2id("user_id", list(map(str, users)))).split(BATCH):
            scores = self.model.full_sort_predict({"user_id": rows}).view(len(rows), -1)
            scores.scatter_(1, self.had[rows], -torch.inf)[:, 0] = -torch.inf
            lists += self.dataset.id2token("item_id", scores.topk(K).indices).astype(int).tolist()
        return dict(zip(users, lists, strict=True))


if __name__ == "__main__":
    os.chdir(Path(sys.argv[2]).parent)  # it writes its logs where it stands
    run(RecBole())
