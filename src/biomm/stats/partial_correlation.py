"""Partial correlations, with tests that allow for unequal variances and dependent samples."""

from typing import NamedTuple

import numpy as np

from biomm.stats.regression import LeastSquares
from biomm.stats.variance import Sampling, Uncertainty

MIN_RELATIVE_RESIDUAL = 1e-5  # a variable with less residual spread is a function of the terms
MIN_RELATIVE_SCALE = 1e-9  # of the largest value; a smaller standard deviation is rounding error
MAX_CORRELATION = 1 - 1e-12  # keeps Fisher's z-transformation finite
MAX_LEVERAGE = 0.9
MIN_DEGREES_OF_FREEDOM = 3  # of the residuals


def _normalize_residuals(values: np.ndarray, regression: LeastSquares) -> np.ndarray:
    """Return the residuals of `values` with a norm of 1. Mere rounding error becomes 0."""
    residuals = regression.compute_residuals(values)
    min_scale = max(MIN_RELATIVE_RESIDUAL * values.std(), MIN_RELATIVE_SCALE * np.abs(values).max())
    if residuals.std() <= min_scale:
        return np.zeros(len(values))
    return residuals / np.linalg.norm(residuals)


class PartialCorrelation(NamedTuple):
    """The correlation of one target with any score, given the terms of `regression`."""

    regression: LeastSquares
    sampling: Sampling
    target_residuals: np.ndarray  # with a norm of 1, or 0 if the terms determine the target
    corrections: np.ndarray  # (sample_count,): undo the shrinkage of residuals by their leverage

    @classmethod
    def fit(cls, target: np.ndarray, terms: np.ndarray, sampling: Sampling) -> PartialCorrelation:
        regression = LeastSquares.fit(terms)
        residuals = _normalize_residuals(target, regression)
        basis = regression.design / np.sqrt(len(target))  # orthonormal
        # A group's leverage is that in the direction of its own residuals.
        projections = np.square([sampling.sum_groups(column * residuals) for column in basis.T])
        norms = sampling.sum_groups(np.square(residuals))
        leverages = projections.sum(axis=0) / np.where(norms > 0, norms, np.inf)
        if sampling.groups is not None:
            leverages = leverages[sampling.groups]
        corrections = 1 / np.sqrt(1 - leverages.clip(max=MAX_LEVERAGE))
        return cls(regression, sampling, residuals, corrections)

    @property
    def degrees_of_freedom(self) -> int:
        sample_count, term_count = self.regression.design.shape
        return sample_count - term_count

    @property
    def is_defined(self) -> bool:
        has_residuals = self.target_residuals.any()
        return bool(has_residuals and self.degrees_of_freedom >= MIN_DEGREES_OF_FREEDOM)

    @property
    def fisher_standard_error(self) -> float:
        return 1 / np.sqrt(max(self.degrees_of_freedom - 2, 1))

    def _correlate(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        residuals = _normalize_residuals(scores, self.regression)
        correlation = np.clip(residuals @ self.target_residuals, -MAX_CORRELATION, MAX_CORRELATION)
        return float(correlation), residuals

    def estimate_uncertainty(self, contributions: np.ndarray) -> Uncertainty:
        """Return the uncertainty of the sum of the samples' `contributions`."""
        influence = (contributions - contributions.mean()) * self.corrections
        return self.sampling.estimate_uncertainty(influence)

    def compute_interval(self, scores: np.ndarray) -> tuple[float, float, float]:
        """Return the correlation and the wider of Fisher's and the robust 95% interval."""
        correlation, residuals = self._correlate(scores)
        squares = np.square(residuals) + np.square(self.target_residuals)
        uncertainty = self.estimate_uncertainty(
            residuals * self.target_residuals - correlation * squares / 2
        )
        margin = uncertainty.critical_value * max(
            uncertainty.standard_error / (1 - correlation**2),
            self.fisher_standard_error * uncertainty.inflation,
        )
        low, high = np.tanh(np.arctanh(correlation) + np.array([-margin, margin]))
        return correlation, float(low), float(high)

    def compute_p_value(self, scores: np.ndarray) -> tuple[float, float]:
        """Return the correlation and the one-sided p-value of Shah and Peters (2020)."""
        correlation, residuals = self._correlate(scores)
        uncertainty = self.estimate_uncertainty(residuals * self.target_residuals)
        null_standard_error = 1 / np.sqrt(self.degrees_of_freedom)
        return correlation, uncertainty.compute_p_value(correlation, null_standard_error)
