"""A linear model of each of many features, on one design.

Each feature is fitted on the samples in which it was observed. With sample groups, it also has a
random intercept for each group, whose variance is that feature's own REML estimate.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats
from scipy.sparse import csr_array

from biomm.stats.regression import COLLINEARITY_TOLERANCE, LeastSquares

VARIANCE_RATIOS = np.append(0, np.geomspace(0.02, 1000, 30))  # of the groups' to the residuals'
MIN_RELATIVE_RESIDUAL = 1e-10  # of the sum of squares; less is the rounding error of float32
MISSING_RIDGE = 1e-9  # keeps the system regular if a level of the design has no observed value
MAX_VARIANCE_INFLATION = 1e5  # more means that the observed values do not identify the effect
MAX_BATCH_ELEMENTS = 2**22


class FeatureTests(NamedTuple):
    """All values are NaN for a feature whose effect is not identified."""

    effects: np.ndarray  # (feature_count, output_count)
    standard_errors: np.ndarray  # (feature_count, output_count)
    p_values: np.ndarray  # of the F-test of all outputs, which for one is the t-test


class _Fit(NamedTuple):
    deviance: np.ndarray
    variance: np.ndarray  # of the residuals
    coefficients: np.ndarray  # (feature_count, term_count), of the tested terms
    covariance: np.ndarray  # (feature_count, term_count, term_count), for a variance of 1


class _Precision(NamedTuple):
    """Generalized least squares at one variance ratio, with W the inverse covariance."""

    shrinkage: np.ndarray  # of each group: W is the identity, less this within the group
    factor: np.ndarray  # A, such that W - A A' maps a feature to its weighted residuals
    contrasts: np.ndarray  # (sample_count, term_count): maps a feature to the tested coefficients
    covariance: np.ndarray
    log_determinant: float


def _find_basis(columns: np.ndarray, reference_norm: float) -> np.ndarray:
    vectors, singular_values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular_values > COLLINEARITY_TOLERANCE * reference_norm]


class LinearModel:
    """Regresses features on `targets`, of shape (sample_count, output_count), and `covariates`.

    An output's effect is the slope, on that output, of the part of the feature that the targets
    explain. For class indicators, it is the class's adjusted mean less that of the other samples.

    `target_variances` has each sample's variance of the target under the null hypothesis. Where a
    feature's outliers coincide with large ones, its variance is raised to that of the score test.
    """

    def __init__(
        self,
        targets: np.ndarray,
        covariates: np.ndarray,
        sample_groups: np.ndarray | None = None,
        target_variances: np.ndarray | None = None,
    ) -> None:
        sample_count = len(targets)
        centered = targets - targets.mean(axis=0)
        norms = np.linalg.norm(centered, axis=0)
        norms[np.ptp(targets, axis=0) == 0] = np.inf
        tested = _find_basis(centered / norms, 1)
        self.effect_map = centered.T @ tested / np.square(norms)[:, None]
        self.effect_map[np.isinf(norms)] = np.nan
        controls = LeastSquares.fit(covariates.astype(float)).design / np.sqrt(sample_count)
        self.controls = controls
        self.target_variances = target_variances
        self.design = np.hstack([controls, tested])
        self.term_count = tested.shape[1]
        column_count = self.design.shape[1]

        self.codes = np.arange(sample_count)
        if sample_groups is not None:
            self.codes = np.unique(sample_groups, return_inverse=True)[1]
        self.sizes = np.bincount(self.codes)
        self.membership: Any = csr_array(
            (np.ones(sample_count), (np.arange(sample_count), self.codes))
        )
        self.design_sums = self.membership.T @ self.design
        # Groups are the units of replication, less the terms that are constant within them.
        within = self.design - (self.design_sums / self.sizes[:, None])[self.codes]
        between_count = column_count - _find_basis(within, 1).shape[1]
        self.max_degrees = len(self.sizes) - between_count
        self.is_identified = (
            self.term_count > 0
            and min(self.max_degrees, sample_count - column_count) > 0
            and _find_basis(self.design, 1).shape[1] == column_count
        )
        ratios = VARIANCE_RATIOS if len(self.sizes) < sample_count else VARIANCE_RATIOS[:1]
        self.precisions = list(map(self._build_precision, ratios)) if self.is_identified else []

    def _build_precision(self, ratio: float) -> _Precision:
        shrinkage = ratio / (1 + ratio * self.sizes)
        weighted = self.design - (shrinkage[:, None] * self.design_sums)[self.codes]
        cholesky = np.linalg.cholesky(self.design.T @ weighted)
        inverse = np.linalg.inv(cholesky)
        factor = weighted @ inverse.T
        tested = inverse[:, -self.term_count :]
        log_determinant = np.log1p(ratio * self.sizes).sum() + 2 * np.log(cholesky.diagonal()).sum()
        return _Precision(shrinkage, factor, factor @ tested, tested.T @ tested, log_determinant)

    def _fit(
        self, values: np.ndarray, sums: np.ndarray, missing: np.ndarray, precision: _Precision
    ) -> _Fit:
        """Fit features that all lack equally many values, at the sample indices `missing`.

        A missing value is 0 in `values`. Giving it a term of its own removes it from the fit.
        """
        projected = values @ precision.factor
        squares = np.vecdot(values, values) - np.vecdot(projected, projected)
        squares -= np.square(sums) @ precision.shrinkage
        coefficients = values @ precision.contrasts
        covariance = np.tile(precision.covariance, (len(values), 1, 1))
        log_determinant = precision.log_determinant
        missing_count = missing.shape[1]
        if missing_count:
            codes = self.codes[missing]
            shrinkage = precision.shrinkage[codes]
            factor = precision.factor[missing]
            contrasts = precision.contrasts[missing]
            system = (1 + MISSING_RIDGE) * np.eye(missing_count) - factor @ factor.mT
            system -= (codes[..., None] == codes[:, None]) * shrinkage[..., None]
            residuals = -shrinkage * np.take_along_axis(sums, codes, 1)
            residuals -= np.matvec(factor, projected)
            solution = np.linalg.solve(system, np.dstack([residuals, contrasts]))
            squares -= np.vecdot(residuals, solution[..., 0])
            coefficients -= np.vecmat(solution[..., 0], contrasts)
            covariance += contrasts.mT @ solution[..., 1:]
            log_determinant = log_determinant + np.linalg.slogdet(system)[1]
        degrees = self._count_residual_degrees(missing_count)
        squares = squares.clip(np.finfo(float).tiny)
        deviance = degrees * np.log(squares) + log_determinant
        return _Fit(deviance, squares / degrees, coefficients, covariance)

    def _count_residual_degrees(self, missing_count: int) -> int:
        return len(self.design) - self.design.shape[1] - missing_count

    def _compute_variance_inflation(self, values: np.ndarray, is_missing: np.ndarray) -> Any:
        if self.target_variances is None:
            return 1
        squares = np.square(values - values @ self.controls @ self.controls.T) * ~is_missing
        totals = self.target_variances.mean() * squares.sum(axis=1)
        return np.maximum(squares @ self.target_variances / np.where(totals > 0, totals, np.inf), 1)

    def _test_batch(self, values: np.ndarray, missing_count: int) -> FeatureTests:
        is_missing = np.isnan(values)
        missing = np.nonzero(is_missing)[1].reshape(len(values), missing_count)
        values = values - np.nanmean(values, axis=1, keepdims=True, dtype=float)
        values[is_missing] = 0
        sums = values @ self.membership if len(self.precisions) > 1 else values
        fits = [self._fit(values, sums, missing, precision) for precision in self.precisions]
        best = np.argmin([fit.deviance for fit in fits], axis=0), np.arange(len(values))
        _, variance, coefficients, covariance = (
            np.array(arrays)[best] for arrays in zip(*fits, strict=True)
        )
        least_squares = fits[0]
        is_identified = least_squares.variance > MIN_RELATIVE_RESIDUAL * values.var(axis=1)
        is_identified &= values.any(axis=1)
        is_identified &= np.linalg.trace(least_squares.covariance) < (
            MAX_VARIANCE_INFLATION * np.trace(self.precisions[0].covariance)
        )
        variance *= self._compute_variance_inflation(values, is_missing)
        variance[~is_identified] = np.nan
        coefficients[~is_identified] = np.nan
        weighted = np.linalg.solve(covariance, coefficients[..., None])[..., 0]
        statistics = np.vecdot(coefficients, weighted) / variance / self.term_count
        degrees = min(self._count_residual_degrees(missing_count), self.max_degrees)
        unit_variances = np.vecdot(self.effect_map @ covariance, self.effect_map)
        return FeatureTests(
            coefficients @ self.effect_map.T,
            np.sqrt(unit_variances * variance[:, None]),
            special.fdtrc(self.term_count, degrees, statistics),
        )

    def test_features(self, values: np.ndarray) -> FeatureTests:
        """Test each row of `values`, features x samples, in which NaN is a missing value."""
        effects, standard_errors = np.full((2, len(values), len(self.effect_map)), np.nan)
        tests = FeatureTests(effects, standard_errors, np.full(len(values), np.nan))
        missing_counts = np.isnan(values).sum(axis=1)
        for missing_count in np.unique(missing_counts).tolist():
            if not self.is_identified or self._count_residual_degrees(missing_count) < 1:
                break
            rows = np.flatnonzero(missing_counts == missing_count)
            row_size = max(len(self.design), missing_count * (missing_count + self.design.shape[1]))
            batch_size = max(MAX_BATCH_ELEMENTS // row_size, 1)
            for batch in np.split(rows, range(batch_size, len(rows), batch_size)):
                results = self._test_batch(values[batch], missing_count)
                for destination, result in zip(tests, results, strict=True):
                    destination[batch] = result
        return tests


def compute_inflation(p_values: np.ndarray) -> float:
    """Return the genomic inflation factor: the median chi-square, over its null expectation."""
    observed = p_values[~np.isnan(p_values)]
    if not len(observed):
        return np.nan
    return float(stats.chi2.isf(np.median(observed), 1) / stats.chi2.median(1))


def compute_fdr(p_values: np.ndarray) -> np.ndarray:
    """Return Benjamini and Hochberg's adjusted p-values. A NaN is no test, and stays NaN."""
    adjusted = np.full(len(p_values), np.nan)
    is_tested = ~np.isnan(p_values)
    if is_tested.any():
        adjusted[is_tested] = stats.false_discovery_control(p_values[is_tested])
    return adjusted
