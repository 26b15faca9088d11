"""Sign flips: the permutations that leave each sample its weight, covariates and group."""

import numpy as np


def draw_signs(
    sample_count: int,
    permutation_count: int,
    rng: np.random.Generator,
    sample_groups: np.ndarray | None = None,
) -> np.ndarray:
    """Return a row of ones, followed by rows of random signs that are constant within groups."""
    if sample_groups is None:
        sample_groups = np.arange(sample_count)
    signs = rng.choice([-1.0, 1.0], (1 + permutation_count, sample_groups.max() + 1))
    signs[0] = 1
    return signs[:, sample_groups]
