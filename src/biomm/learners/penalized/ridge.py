"""Ridge regression with a cross-validated penalty.

The penalty is invariant to rotation, so the paths are solved on principal components. There are at
most as many of those as samples, and coordinate descent converges fast because they are orthogonal.
"""

from dataclasses import dataclass

import numpy as np

from biomm.learners.penalized.layout import Penalty
from biomm.learners.penalized.regression import PenalizedRegression
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples

# The grid, in terms of the linear predictor's variance under the prior that the penalty implies.
MIN_PRIOR_VARIANCE = 0.003
GRID_RATIO = 10 ** (-1 / 5)
GRID_SIZE = 26
MIN_RELATIVE_EIGENVALUE = 1e-9  # less is rounding error


def _compute_principal_axes(values: np.ndarray) -> np.ndarray:
    """Return orthonormal rows that span the columns of `values`, by descending variance."""
    values = values.astype(float)
    is_wide = len(values) > values.shape[1]
    eigenvalues, vectors = np.linalg.eigh(values.T @ values if is_wide else values @ values.T)
    kept = np.flatnonzero(eigenvalues > MIN_RELATIVE_EIGENVALUE * eigenvalues.max(initial=0))[::-1]
    axes = vectors[:, kept].T
    if is_wide:
        axes = (axes / np.sqrt(eigenvalues[kept, None])) @ values.T
    return axes.astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class CrossValidatedRidge(PenalizedRegression):
    """A ridge penalty on features that are standardized once, over all training samples."""

    n_iter_no_change: int = 2

    def build_penalty(self, values: np.ndarray, counts: np.ndarray) -> Penalty:
        penalized = values[self.unpenalized_count :]
        total_variance = float(np.vdot(penalized, penalized)) / values.shape[1]
        grid_start = total_variance / (MIN_PRIOR_VARIANCE * float(counts.sum()))
        return Penalty(0.0, self.unpenalized_count, GRID_SIZE, GRID_RATIO, grid_start)

    def solve_resamples(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: list[Resamples]
    ) -> tuple[np.ndarray, bool]:
        covariates, features = np.split(values, [self.unpenalized_count])
        axes = _compute_principal_axes(features)
        rotated = np.vstack([covariates, axes @ features])
        solutions, has_converged = super().solve_resamples(rotated, target, loss, resamples)
        unpenalized, penalized, intercepts = np.hsplit(solutions, [len(covariates), len(rotated)])
        return np.hstack([unpenalized, penalized @ axes, intercepts]), has_converged
