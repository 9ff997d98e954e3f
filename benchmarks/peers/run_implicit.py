"""implicit's alternating least squares."""

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from measures import K
from peer import Lists, Peer, run
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits


class ALS(Peer):
    def fit(self, log: pd.DataFrame) -> None:
        self.had = csr_matrix((np.ones(len(log), np.float32), (log["user"], log["item"])))
        with threadpool_limits(1, "blas"):  # as its guide asks: it has threads of its own
            self.model = AlternatingLeastSquares(factors=64, regularization=50, alpha=20, random_state=0)
            self.model.fit(self.had, show_progress=False)

    def recommend(self, user: int) -> object:
        return self.model.recommend(user, self.had[user], K)

    def recommend_many(self, users: list[int]) -> Lists:
        items, _ = self.model.recommend(np.array(users), self.had[users], K)
        return dict(zip(users, items.tolist(), strict=True))


if __name__ == "__main__":
    run(ALS())
