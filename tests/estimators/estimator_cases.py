"""Small data sets and settings for the estimators' tests."""

import numpy as np
import pandas as pd

SMALL = {"bootstraps": 8, "trees": 20, "stage2_trees": 30, "stage2_repeats": 2}
GROUPS = {
    "signal": [f"x{index}" for index in range(10)],
    "overlap": [f"x{index}" for index in range(6, 20)],
    "noise": list(range(20, 40)),
}


def simulate_frames(continuous=False):
    """Return X_train, y_train, X_test and y_test. The first 8 of 40 columns have an effect."""
    rng = np.random.default_rng(0)
    y = rng.normal(size=200) if continuous else rng.permutation(200) % 2
    values = rng.normal(size=(40, 200)) + 0.3 * rng.normal(size=200)
    values[:8] += 1.2 * y
    X = pd.DataFrame(values.T).add_prefix("x")
    return X[:120], y[:120], X[120:], y[120:]
