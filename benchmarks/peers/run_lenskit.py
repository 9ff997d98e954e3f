"""LensKit's ItemKNN, in the top-N pipeline that its guide builds."""

import lenskit
import pandas as pd
from lenskit import batch
from lenskit.data import from_interactions_df
from lenskit.knn import ItemKNNScorer
from measures import K
from peer import Lists, Peer, run


class ItemKNN(Peer):
    def fit(self, log: pd.DataFrame) -> None:
        self.pipeline = lenskit.topn_pipeline(ItemKNNScorer(feedback="implicit"), n=K)
        self.pipeline.train(from_interactions_df(log[["user", "item"]], user_col="user", item_col="item"))

    def recommend(self, user: int) -> object:
        return lenskit.recommend(self.pipeline, user, K)

    def recommend_many(self, users: list[int]) -> Lists:
        return {key.user_id: items.ids().tolist() for key, items in batch.recommend(self.pipeline, users, K)}


if __name__ == "__main__":
    run(ItemKNN())
