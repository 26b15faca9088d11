"""Least-squares residuals."""

from typing import NamedTuple

import numpy as np

COLLINEARITY_TOLERANCE = 1e-6  # relative to the largest singular value


def fit_whitening(design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `means` and `matrix` such that (design - means) @ matrix has orthonormal columns.

    Constant and collinear columns of `design` add no column.
    """
    means = design.mean(axis=0)
    is_nonconstant = np.ptp(design, axis=0) > 0
    if not is_nonconstant.any():
        return means, np.zeros((design.shape[1], 0))
    scales = np.where(is_nonconstant, design.std(axis=0), np.inf)
    _, singular_values, directions = np.linalg.svd((design - means) / scales, full_matrices=False)
    is_kept = singular_values > COLLINEARITY_TOLERANCE * singular_values[0]
    return means, directions[is_kept].T / singular_values[is_kept] / scales[:, None]


class LeastSquares(NamedTuple):
    """A weighted regression on fixed covariates. Samples of weight 0 are only predicted."""

    design: np.ndarray  # (sample_count, term_count), with an intercept
    pseudoinverse: np.ndarray  # (term_count, sample_count): maps a response to its coefficients

    @classmethod
    def fit(cls, covariates: np.ndarray, sample_weight: np.ndarray | None = None) -> LeastSquares:
        if sample_weight is None:
            sample_weight = np.ones(len(covariates))
        means, whitening = fit_whitening(covariates)  # so that the rank ignores the columns' units
        basis = (covariates - means) @ whitening * np.sqrt(len(covariates))
        design = np.column_stack([np.ones(len(covariates)), basis])
        sqrt_weight = np.sqrt(sample_weight)
        pseudoinverse = np.linalg.pinv(design * sqrt_weight[:, None], rcond=COLLINEARITY_TOLERANCE)
        return cls(design, pseudoinverse * sqrt_weight)

    def compute_residuals(self, values: np.ndarray) -> np.ndarray:
        """Return the residuals of `values`, whose last axis is the samples."""
        return values - (values @ self.pseudoinverse.T) @ self.design.T


def residualize_columns(
    values: np.ndarray, covariates: np.ndarray, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Return the residuals of a weighted regression of each column of `values` on `covariates`."""
    return LeastSquares.fit(covariates, sample_weight).compute_residuals(values.T).T
