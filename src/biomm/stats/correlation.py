"""Weighted correlations of many features with one target."""

import numpy as np

MIN_RELATIVE_VARIANCE = 1e-5  # of the mean square; less is the rounding error of a constant


def compute_correlations(values: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return Pearson's r for each row of `weights` (rows) and each row of `values` (columns)."""
    fractions = weights / weights.sum(axis=1, keepdims=True)
    centered_target = target - (fractions @ target)[:, None]
    target_scale = np.sqrt((fractions * centered_target**2).sum(axis=1, keepdims=True))
    contrasts = (fractions * centered_target / np.maximum(target_scale, 1e-12)).astype(values.dtype)
    fractions = fractions.astype(values.dtype)
    centered = values - values.mean(axis=1, keepdims=True)
    mean_squares = fractions @ np.square(centered).T
    variances = mean_squares - np.square(fractions @ centered.T)
    is_nonconstant = variances > MIN_RELATIVE_VARIANCE * mean_squares
    is_nonconstant &= np.ptp(values, axis=1) > 0
    return (contrasts @ centered.T) / np.sqrt(np.where(is_nonconstant, variances, np.inf))
