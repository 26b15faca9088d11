"""A parametric learning curve, and its least-squares fit.

A linear rule from n samples retains n / (n + half_size) of a limiting squared separation.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

# Maps the retained fraction and the limiting squared separation to a discrimination metric.
type CurveShape = Callable[[np.ndarray, np.ndarray], np.ndarray]

SEPARATION_GRID = np.geomspace(1e-4, 50, 200)
HALF_SIZE_GRID = np.geomspace(1, 1e6, 120)


def compute_concordance(retained_fraction: np.ndarray, separation: np.ndarray) -> np.ndarray:
    return ndtr(np.sqrt(retained_fraction * separation / 2))


def compute_correlation(retained_fraction: np.ndarray, separation: np.ndarray) -> np.ndarray:
    return np.sqrt(retained_fraction * separation / (1 + separation))


# By the metric's null value, which is 0.5 for any probability of concordance, such as the AUC.
CURVE_SHAPES: dict[float, CurveShape] = {0.5: compute_concordance, 0.0: compute_correlation}


def evaluate_curve(
    sample_counts: np.ndarray, separation: np.ndarray, half_size: np.ndarray, shape: CurveShape
) -> np.ndarray:
    return shape(sample_counts / (sample_counts + half_size), separation)


def extrapolate_curves(
    sample_counts: np.ndarray, values: np.ndarray, new_sample_counts: np.ndarray, shape: CurveShape
) -> np.ndarray:
    """Fit each row of `values` by grid search, and evaluate the fit at `new_sample_counts`."""
    separations, half_sizes = (
        axis.reshape(-1, 1) for axis in np.meshgrid(SEPARATION_GRID, HALF_SIZE_GRID)
    )
    curves = evaluate_curve(sample_counts, separations, half_sizes, shape)
    best_indices = (np.square(curves).sum(axis=1) - 2 * values @ curves.T).argmin(axis=1)
    return evaluate_curve(
        new_sample_counts, separations[best_indices], half_sizes[best_indices], shape
    )
