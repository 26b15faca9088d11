"""Center and scale features. Matrices are float32, with features in rows."""

from typing import NamedTuple

import numpy as np


def center_features(values: np.ndarray, fitted_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Subtract the means of the first `fitted_count` samples; missing values become 0.

    Returns the centered values and the means, of shape (feature_count, 1).
    """
    fitted = values[:, :fitted_count]
    means = fitted.mean(axis=1, keepdims=True, dtype=float)
    has_missing = np.isnan(means[:, 0])
    if has_missing.any():
        incomplete = fitted[has_missing]
        counts = np.isfinite(incomplete).sum(axis=1, keepdims=True)
        sums = np.nansum(incomplete, axis=1, keepdims=True, dtype=float)
        means[has_missing] = sums / counts.clip(1)
    means = means.astype(np.float32)
    centered = values - means
    if has_missing.any() or np.isnan(centered[:, fitted_count:]).any():
        centered[np.isnan(centered)] = 0
    return centered, means


class Standardizer(NamedTuple):
    """Maps each feature to mean 0 and variance 1 over the samples that it was fitted on."""

    means: np.ndarray  # (feature_count,)
    scales: np.ndarray  # standard deviations; infinite for a constant feature, which maps to 0

    @classmethod
    def fit_transform(cls, values: np.ndarray) -> tuple[Standardizer, np.ndarray]:
        centered, means = center_features(values, values.shape[1])
        scales = centered.std(axis=1)
        scales[~((np.ptp(centered, axis=1) > 0) & (scales > 0))] = np.inf
        centered /= scales[:, None]
        return cls(means[:, 0], scales), centered

    def transform(self, values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Standardize `values`, which holds the features at `rows`."""
        centered = values - self.means[rows, None]
        centered /= self.scales[rows, None]
        return centered
