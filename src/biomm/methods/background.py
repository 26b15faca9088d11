"""The null model of the category test: the outcome depends on single features, or on all alike.

It is a multi-locus mixed model. The few features that are significant by themselves have fixed
effects. The residuals have the covariance `h * K + (1 - h) * I`, where K is the samples' kernel
and h the heritability. Without both parts, a set would be enriched for being co-expressed with
causes that lie outside it.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import stats

from biomm.data.dataset import TrainingSet
from biomm.data.matrix import FeatureMatrix
from biomm.methods.folds import InnerFold
from biomm.methods.marginal import compute_z_scores
from biomm.stats.scaling import Standardizer
from biomm.stats.sign_flips import draw_signs

MAX_KERNEL_FEATURES = 40_000
MIN_EIGENVALUE = 1e-4  # the mean is 1; less is a direction that the adjustment removed
HERITABILITY_GRID = np.linspace(0, 0.99, 100)
RIDGE_PENALTY = 0.1  # relative to the mean eigenvalue
CANDIDATE_COUNT = 200  # of the features that are considered for a fixed effect
MAX_FIXED_EFFECTS = 10
FIXED_EFFECT_LEVEL = 0.05  # before the Bonferroni correction
MIN_RELATIVE_VARIANCE = 1e-6  # less is a candidate that the fixed effects explain


class Kernel(NamedTuple):
    """The eigendecomposition of the samples' similarity over the standardized features."""

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray  # in columns

    @classmethod
    def fit(cls, features: FeatureMatrix) -> Kernel:
        stride = -(-features.feature_count // MAX_KERNEL_FEATURES)
        subset = features.select_features(np.arange(0, features.feature_count, stride))
        products = np.zeros((features.sample_count, features.sample_count))
        for _, block in subset.iter_blocks():
            values = Standardizer.fit_transform(block)[1]
            products += values.T @ values
        eigenvalues, eigenvectors = np.linalg.eigh(products / (products.diagonal().mean() or 1))
        return cls(eigenvalues.clip(0), eigenvectors)

    def scale_spectrum(self, values: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Multiply the component of `values` along each eigenvector by its entry of `factors`."""
        return (values @ self.eigenvectors * factors) @ self.eigenvectors.T

    def solve_ridge(self, values: np.ndarray) -> np.ndarray:
        """Return the vector whose product with a feature is its ridge coefficient for `values`."""
        return self.scale_spectrum(values, 1 / (self.eigenvalues + RIDGE_PENALTY))

    def fit_scales(self, residuals: np.ndarray) -> np.ndarray:
        """Return the standard deviation along each eigenvector, at the most likely h."""
        variances = 1 + np.outer(HERITABILITY_GRID, self.eigenvalues - 1)
        is_kept = self.eigenvalues > MIN_EIGENVALUE
        squares = np.square(residuals @ self.eigenvectors)[is_kept]
        if not squares.any():
            return np.ones(len(residuals))
        kept = variances[:, is_kept]
        deviances = np.log(kept).mean(axis=1) + np.log((squares / kept).mean(axis=1))
        return np.sqrt(variances[deviances.argmin()])


class Background(NamedTuple):
    """The null model of one output."""

    kernel: Kernel
    residuals: np.ndarray  # the weighted target, less the fixed effects
    fixed_rows: np.ndarray
    fixed_coefficients: np.ndarray  # what each fixed effect adds to its ridge coefficient

    @classmethod
    def fit(cls, training: TrainingSet, kernel: Kernel) -> Background:
        """Select the fixed effects of the single-output set `training`, one at a time."""
        features = training.features
        target = InnerFold.fit(training).contrast
        contrast = kernel.scale_spectrum(target, kernel.fit_scales(target) ** -2)
        magnitudes = np.abs(compute_z_scores(features, contrast[None])[0][0])
        rows = np.sort(np.argsort(-magnitudes, kind="stable")[:CANDIDATE_COUNT])
        candidates = Standardizer.fit_transform(features.read(rows))[1].astype(float)
        threshold = stats.chi2.isf(FIXED_EFFECT_LEVEL / features.feature_count, 1)

        selected: list[int] = []
        coefficients = np.empty(0)
        residuals = target
        while len(selected) < MAX_FIXED_EFFECTS:
            whitening = kernel.eigenvectors / kernel.fit_scales(residuals)
            design = candidates @ whitening
            response = target @ whitening
            statistics = _compute_score_statistics(design, response, selected)
            if statistics.max() < threshold:
                break
            selected.append(int(statistics.argmax()))
            coefficients = np.linalg.lstsq(design[selected].T, response)[0]
            residuals = target - coefficients @ candidates[selected]
        leverages = np.vecdot(candidates[selected], kernel.solve_ridge(candidates[selected]))
        return cls(kernel, residuals, rows[selected], coefficients * leverages)

    def draw_contrasts(
        self, sample_groups: np.ndarray | None, permutation_count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the ridge contrast of the residuals, followed by those of their permutations.

        A permutation flips the signs of the decorrelated residuals, by whole sample groups. No
        residual moves to another sample, so each keeps its weight and its covariates.
        """
        kernel = self.kernel
        signs = draw_signs(len(self.residuals), permutation_count, rng, sample_groups)
        scales = kernel.fit_scales(self.residuals)
        flipped = signs * kernel.scale_spectrum(self.residuals, 1 / scales)
        return kernel.solve_ridge(kernel.scale_spectrum(flipped, scales))


def _compute_score_statistics(
    design: np.ndarray, response: np.ndarray, selected: list[int]
) -> np.ndarray:
    """Return the chi-square statistic of each row of `design`, given its `selected` rows."""
    basis = np.linalg.qr(design[selected].T)[0]
    stacked = np.vstack([response, design])
    residuals = stacked - stacked @ basis @ basis.T
    squares = np.square(residuals).sum(axis=1)
    squares[squares <= MIN_RELATIVE_VARIANCE * np.square(stacked).sum(axis=1)] = np.inf
    squared_correlations = np.square(residuals[1:] @ residuals[0]) / (squares[1:] * squares[0])
    return (len(response) - len(selected)) * squared_correlations
