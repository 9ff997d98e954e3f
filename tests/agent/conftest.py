import numpy as np
import pytest


@pytest.fixture(scope="session")
def rated():
    """Ratings with no times. Users are of two camps; each loves one half of the items, and dislikes the other."""
    rng = np.random.default_rng(0)
    return [
        {
            "user": f"{'ab'[user % 2]}-fan-{user}",
            "item": f"{'ab'[item % 2]}-{item}",
            "rating": int(rng.integers(4, 6) if user % 2 == item % 2 else rng.integers(1, 3)),
        }
        for user in range(40)
        for item in rng.choice(60, 24, replace=False)
    ]
