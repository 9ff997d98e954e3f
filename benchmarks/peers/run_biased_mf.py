"""The RMSE of LensKit's biased matrix factorisation: LENSKIT_PYTHON run_biased_mf.py FOLDER [REGULARISATION]...

Where it has no factors for an item, its biases alone answer.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lenskit.als import BiasedMFScorer
from lenskit.basic import BiasScorer
from lenskit.data import ItemList, from_interactions_df
from lenskit.training import TrainingOptions


def main() -> None:
    train, test = (pd.read_csv(Path(sys.argv[1], name)) for name in ("train.csv", "test.csv"))
    data = from_interactions_df(train[["user", "item", "rating"]], user_col="user", item_col="item")
    biases = BiasScorer(damping=5)
    biases.train(data)
    for regularisation in map(float, sys.argv[2:] or [0.1]):
        model, errors = BiasedMFScorer(embedding_size=64, regularization=regularisation, damping=5), []
        model.train(data, TrainingOptions(rng=0))
        for user, rows in test.groupby("user"):
            ours, plain = (scorer(user, ItemList(rows["item"].to_numpy())).scores() for scorer in (model, biases))
            predicted = np.where(np.isnan(ours), plain, ours).clip(train["rating"].min(), train["rating"].max())
            errors += list(predicted - rows["rating"])
        print(f"regularisation {regularisation}: RMSE {np.mean(np.square(errors)) ** 0.5:.4f}")


if __name__ == "__main__":
    main()
