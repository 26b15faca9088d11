"""Adjust features for covariates and principal components."""

from dataclasses import dataclass, replace

import numpy as np

from biomm.data.dataset import Dataset
from biomm.data.matrix import FeatureMatrix, Rows
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.residualization import ResidualizedMatrix, Residualizer
from biomm.stats.pca import compute_principal_components
from biomm.stats.regression import fit_whitening
from biomm.stats.scaling import center_features
from biomm.utils.errors import InputError, format_examples

MIN_COHORT_SAMPLES = 6
SAMPLES_PER_TERM = 2


def _check_sample_count(covariates: np.ndarray, config: AdjustmentConfig, source: str) -> None:
    term_count = fit_whitening(covariates)[1].shape[1] + config.pcs
    required_count = SAMPLES_PER_TERM * (term_count + 1)
    if term_count and len(covariates) < required_count:
        terms = [*config.covariates, f"{config.pcs} PCs"] if config.pcs else config.covariates
        raise InputError(
            f"{source} has too few samples for its covariates: {len(covariates)} to fit "
            f"{term_count} terms ({format_examples(terms, 20)}), which need {required_count}. "
            "Each level of a categorical covariate is a term."
        )
    if len(covariates) < MIN_COHORT_SAMPLES and (config.standardize or term_count):
        raise InputError(
            f"{source} has too few samples to be adjusted by itself: {len(covariates)}, where "
            f"{MIN_COHORT_SAMPLES} are needed. Score them with `biomm predict`."
        )


def build_design(
    data: Dataset,
    config: AdjustmentConfig,
    source: str,
    fitted_count: int | None = None,
    pca_feature_count: int | None = None,
) -> np.ndarray:
    """Return the covariate columns, followed by the principal components.

    The components come from the first `fitted_count` samples and the first `pca_feature_count`
    features; None stands for all. `source` names the samples in errors.
    """
    fitted_count = fitted_count or data.sample_count
    _check_sample_count(data.covariates[:fitted_count], config, source)
    if not config.pcs:
        return data.covariates
    features = data.features
    if pca_feature_count not in (None, features.feature_count):
        features = features.select_features(np.arange(pca_feature_count))
    components = compute_principal_components(
        lambda: (block for _, block in features.iter_blocks()), fitted_count, config.pcs
    )
    return np.hstack([data.covariates, components])


def adjust_cohort(data: Dataset, config: AdjustmentConfig, design: np.ndarray) -> Dataset:
    """Return `data` adjusted by its own regression on `design`, from `build_design`."""
    residualizer = Residualizer.fit(design, len(design), config.standardize)
    return replace(data, features=ResidualizedMatrix(data.features, residualizer))


@dataclass(frozen=True, eq=False)
class FittedAdjustment:
    """A cohort's adjustment, frozen so that it applies to other samples one at a time.

    Attributes
    ----------
    means, standard_deviations : ndarray of shape (feature_count,)
        Of the features before adjustment.
    factors : ndarray of shape (feature_count,)
        Multiply the residuals; 0 for a feature that the design explains entirely.
    loadings : ndarray of shape (feature_count, component_count)
    design_means : ndarray of shape (column_count,)
        Of the covariate columns, followed by the components.
    slopes : ndarray of shape (feature_count, column_count)
        Of the scaled features on those columns.
    offsets : ndarray of shape (feature_count,)
        Added last: `means` if nothing is adjusted, and otherwise 0.
    """

    means: np.ndarray
    standard_deviations: np.ndarray
    factors: np.ndarray
    loadings: np.ndarray
    design_means: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray

    def center(self, values: np.ndarray, rows: Rows) -> np.ndarray:
        """Subtract the fitted means of the features at `rows`; missing values become 0."""
        return np.nan_to_num(values - self.means[rows, None], copy=False)

    def compute_design(self, data: Dataset) -> np.ndarray:
        """Return the centered design of `data`. A missing covariate is at its fitted mean."""
        components = np.zeros((data.sample_count, self.loadings.shape[1]))
        if components.size:
            for rows, block in data.features.iter_blocks():
                components += self.center(block, rows).T @ self.loadings[rows]
        return np.nan_to_num(np.hstack([data.covariates, components]) - self.design_means)

    def transform(self, data: Dataset) -> Dataset:
        return replace(data, features=_FrozenMatrix(data.features, self, self.compute_design(data)))


class _FrozenMatrix(FeatureMatrix):
    def __init__(
        self, raw: FeatureMatrix, adjustment: FittedAdjustment, design: np.ndarray
    ) -> None:
        self.raw = raw
        self.adjustment = adjustment
        self.design = design
        self.feature_count = raw.feature_count
        self.sample_count = raw.sample_count

    def read(self, rows: Rows) -> np.ndarray:
        adjustment = self.adjustment
        values = adjustment.center(self.raw.read(rows), rows) * adjustment.factors[rows, None]
        values -= adjustment.slopes[rows] @ self.design.T
        return values + adjustment.offsets[rows, None]


def fit_adjustment(
    data: Dataset,
    config: AdjustmentConfig,
    design: np.ndarray,
    pca_feature_count: int | None = None,
) -> FittedAdjustment:
    """Freeze the adjustment of `data` on `design`, from `build_design`."""
    feature_count = data.features.feature_count
    residualizer = Residualizer.fit(design, len(design), config.standardize)
    design_means, whitening = fit_whitening(design)
    components = design[:, data.covariates.shape[1] :].astype(np.float32)
    means, standard_deviations, factors = np.zeros((3, feature_count), np.float32)
    loadings = np.zeros((feature_count, components.shape[1]), np.float32)
    slopes = np.zeros((feature_count, design.shape[1]))
    for rows, block in data.features.iter_blocks():
        decomposition = residualizer.decompose(block)
        centered = center_features(block, len(design))[0]
        means[rows] = decomposition.means
        standard_deviations[rows] = centered.std(axis=1)
        factors[rows] = 1 / decomposition.scales
        loadings[rows] = centered @ components
        slopes[rows] = decomposition.slopes @ whitening.T * factors[rows, None]
    loadings[pca_feature_count or feature_count :] = 0
    loadings /= np.square(loadings, dtype=float).sum(axis=0)
    offsets = means if residualizer.is_identity else np.zeros_like(means)
    return FittedAdjustment(
        means, standard_deviations, factors, loadings, design_means, slopes, offsets
    )
