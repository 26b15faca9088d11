"""Residualize features on a design that is fitted on the first samples and applied to all."""

from typing import NamedTuple

import numpy as np

from biomm.data.matrix import FeatureMatrix, Rows
from biomm.stats.regression import fit_whitening
from biomm.stats.scaling import center_features

MIN_RELATIVE_RESIDUAL = 1e-5  # a residual this much smaller than its feature is rounding error


class Decomposition(NamedTuple):
    residuals: np.ndarray  # (feature_count, sample_count), divided by `scales`
    means: np.ndarray
    slopes: np.ndarray  # (feature_count, basis column count)
    scales: np.ndarray  # infinite where the design explains the whole feature


class Residualizer(NamedTuple):
    """It holds nothing per feature, so a job can adjust just the rows that it reads."""

    basis: np.ndarray  # samples x columns: centered and orthonormal over the fitted samples
    fitted_count: int
    standardize: bool

    @classmethod
    def fit(cls, design: np.ndarray, fitted_count: int, standardize: bool) -> Residualizer:
        means, whitening = fit_whitening(design[:fitted_count])
        return cls(((design - means) @ whitening).astype(np.float32), fitted_count, standardize)

    @property
    def is_identity(self) -> bool:
        """Whether it only imputes missing values, and leaves the feature means in."""
        return not self.basis.size and not self.standardize

    def decompose(self, values: np.ndarray) -> Decomposition:
        """Regress `values`, features x samples. A missing value is imputed with the mean."""
        fitted_count = self.fitted_count
        residuals, means = center_features(values, fitted_count)
        slopes = residuals[:, :fitted_count] @ self.basis[:fitted_count]
        if slopes.size:
            residuals -= slopes @ self.basis.T
        fitted = residuals[:, :fitted_count]
        residual_squares = np.einsum("fs,fs->f", fitted, fitted)[:, None]
        total_squares = residual_squares + np.einsum("fc,fc->f", slopes, slopes)[:, None]
        rounding_error = MIN_RELATIVE_RESIDUAL**2 * total_squares + fitted_count * np.square(
            np.spacing(means)
        )
        scales = np.sqrt(residual_squares / fitted_count) if self.standardize else np.float32(1)
        scales = np.where(residual_squares > rounding_error, scales, np.float32(np.inf))
        residuals *= 1 / scales
        if self.is_identity:
            residuals = np.where(np.isnan(values), means, values)
        return Decomposition(residuals, means[:, 0], slopes, scales[:, 0])


class ResidualizedMatrix(FeatureMatrix):
    """A matrix that is adjusted as it is read."""

    def __init__(self, raw: FeatureMatrix, residualizer: Residualizer) -> None:
        self.raw = raw
        self.residualizer = residualizer
        self.feature_count = raw.feature_count
        self.sample_count = raw.sample_count

    def read(self, rows: Rows) -> np.ndarray:
        return self.residualizer.decompose(self.raw.read(rows)).residuals
