"""Random-effects meta-analysis, by restricted maximum likelihood with Hartung-Knapp intervals."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from biomm.stats.variance import TAIL_PROBABILITY

GRID_SIZE = 200  # of tau2, because the restricted likelihood can have two maxima


class MetaAnalysis(NamedTuple):
    estimate: float
    low: float
    high: float
    prediction_low: float  # of a new study's true value; NaN with two studies
    prediction_high: float
    p_value: float  # two-sided, against 0
    tau2: float
    i2: float
    q: float
    q_p_value: float


def _compute_weighted_squares(estimates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The last axis of `weights` is the studies."""
    means = weights @ estimates / weights.sum(axis=-1)
    return np.vecdot(weights, np.square(estimates - means[..., None]))


def estimate_tau2(estimates: np.ndarray, variances: np.ndarray) -> float:
    """Return the variance between the studies that maximizes the restricted likelihood."""

    def compute_deviance(tau2: np.ndarray) -> np.ndarray:
        weights = 1 / np.add.outer(tau2, variances)
        squares = _compute_weighted_squares(estimates, weights)
        return squares + np.log(weights.sum(axis=-1)) - np.log(weights).sum(axis=-1)

    grid = np.square(np.linspace(0, 2 * np.ptp(estimates), GRID_SIZE))
    index = compute_deviance(grid).argmin()
    bounds = grid[np.clip([index - 1, index + 1], 0, GRID_SIZE - 1)]
    refined = optimize.minimize_scalar(
        compute_deviance, bounds=bounds, method="bounded", options={"xatol": 1e-12}
    )
    return float(refined.x if refined.fun < compute_deviance(grid[index]) else grid[index])


def fit_random_effects(
    estimates: np.ndarray, variances: np.ndarray, is_dependent: np.ndarray | None = None
) -> MetaAnalysis:
    """Summarize two or more studies.

    The Hartung-Knapp factor is at least 1, so that studies that agree by chance do not narrow the
    interval.

    Parameters
    ----------
    estimates, variances : ndarray of shape (study_count,)
    is_dependent : ndarray of shape (study_count,), optional
        The studies that trained each other's models. Their covariances sum to at most their
        variances, so these count twice in the summary's variance.
    """
    study_count = len(estimates)
    tau2 = estimate_tau2(estimates, variances)
    weights = 1 / (variances + tau2)
    estimate = float(np.average(estimates, weights=weights))
    squares = float(_compute_weighted_squares(estimates, weights))
    variance = max(1, squares / (study_count - 1)) / weights.sum()
    if is_dependent is not None:
        variance += np.square(weights / weights.sum()) @ (variances * is_dependent)
    critical_value = -special.stdtrit(study_count - 1, TAIL_PROBABILITY)
    margin = critical_value * np.sqrt(variance)
    prediction_margin = critical_value * np.sqrt(variance + tau2) if study_count > 2 else np.nan
    precisions = 1 / variances
    q = float(_compute_weighted_squares(estimates, precisions))
    typical_variance = (study_count - 1) / (
        precisions.sum() - precisions @ precisions / precisions.sum()
    )
    return MetaAnalysis(
        estimate,
        estimate - margin,
        estimate + margin,
        estimate - prediction_margin,
        estimate + prediction_margin,
        p_value=2 * special.stdtr(study_count - 1, -abs(estimate) / np.sqrt(variance)),
        tau2=tau2,
        i2=tau2 / (tau2 + typical_variance),
        q=q,
        q_p_value=special.chdtrc(study_count - 1, q),
    )
