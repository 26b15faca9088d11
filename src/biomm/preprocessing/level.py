"""Restore a test cohort's level: its mean difference from the training cohort.

Adjusting a cohort by itself removes its batch, but also any true shift of its outcome. The frozen
adjustment keeps both. The level weight interpolates between the two. The part of the mean
difference that a shift of the outcome cannot explain estimates the batch. If that has variance
t2, in units of the features' variance, it perturbs a score like t2 samples' worth of noise. With
r2 the explained variance of the outcome, the posterior weight of the difference is then
r2 / (r2 + t2 (1 - r2)).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
lazy from sklearn.linear_model import RidgeCV

from biomm.data.dataset import Dataset
from biomm.data.matrix import FeatureMatrix, Rows, select_evenly
from biomm.preprocessing.adjustment import FittedAdjustment, adjust_cohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.residualization import Residualizer
from biomm.stats.scaling import Standardizer, center_features
lazy from biomm.utils.qc_log import QcLog

MAX_REFERENCE_FEATURES = 5000
MAX_REFERENCE_SAMPLES = 1000
RELATIVE_PENALTIES = np.logspace(-2, 2, 9)
# A ridge regression on some features underestimates r2 when the signal is sparse.
MIN_EXPLAINED_VARIANCE = 0.5
MAX_EXPLAINED_VARIANCE = 0.99
MAX_SCALE_RATIO = 4  # so that a feature that is nearly constant in training cannot dominate
MIN_KNOWN_LEVEL_WEIGHT = 0.8  # below this, only the ranking of the scores is reliable


class LevelReference(NamedTuple):
    """What the level weight needs to know of the training cohort, on a subset of the features."""

    rows: np.ndarray
    design_slopes: np.ndarray  # `FittedAdjustment.slopes` at `rows`
    scales: np.ndarray  # standard deviations after adjustment; infinite for a constant
    outcome_slopes: np.ndarray  # (row count, output count), on the standardized features
    explained_variance: float  # leave-one-out


def _estimate_explained_variance(values: np.ndarray, targets: np.ndarray) -> float:
    model = RidgeCV(RELATIVE_PENALTIES * len(values)).fit(values.T, targets)
    explained = 1 + model.best_score_ / max(targets.var(axis=0).mean(), 1e-30)
    return float(np.clip(explained, MIN_EXPLAINED_VARIANCE, MAX_EXPLAINED_VARIANCE))


def fit_level_reference(
    adjusted: FeatureMatrix,
    adjustment: FittedAdjustment,
    targets: np.ndarray,
    sample_groups: np.ndarray | None = None,
) -> LevelReference:
    """Fit the training cohort, whose features after `adjustment` are `adjusted`.

    `targets` is `Outcome.compute_targets()`.
    """
    rows = select_evenly(adjusted.feature_count, MAX_REFERENCE_FEATURES)
    standardizer, values = Standardizer.fit_transform(adjusted.read(rows))
    outcome_slopes = np.linalg.lstsq(targets - targets.mean(axis=0), values.T, rcond=1e-6)[0].T
    columns = np.arange(len(targets))
    if sample_groups is not None:  # leave-one-out is optimistic with related samples
        columns = np.unique(sample_groups, return_index=True)[1]
    columns = columns[select_evenly(len(columns), MAX_REFERENCE_SAMPLES)]
    return LevelReference(
        rows,
        adjustment.slopes[rows].astype(np.float32),
        standardizer.scales,
        outcome_slopes.astype(np.float32),
        _estimate_explained_variance(values[:, columns], targets[columns]),
    )


def compute_level_weight(
    reference: LevelReference, feature_shifts: np.ndarray, design_shifts: np.ndarray
) -> float:
    """Return the weight of a cohort's mean differences in the scaled features and the design."""
    shifts = feature_shifts[reference.rows] - reference.design_slopes @ design_shifts
    shifts /= reference.scales
    slopes = reference.outcome_slopes.astype(float)
    batch_shifts = shifts - slopes @ np.linalg.lstsq(slopes, shifts, rcond=1e-6)[0]
    relevance = np.square(slopes).sum(axis=1)  # models rely on the features that track the outcome
    batch_variance = relevance @ np.square(batch_shifts) / max(relevance.sum(), 1e-30)
    explained = reference.explained_variance
    return float(explained / (explained + batch_variance * (1 - explained)))


class _RescaledMatrix(FeatureMatrix):
    def __init__(
        self,
        raw: FeatureMatrix,
        residualizer: Residualizer,
        training_factors: np.ndarray,
        level_weight: float,
        offsets: np.ndarray,
    ) -> None:
        self.raw = raw
        self.residualizer = residualizer
        self.training_factors = training_factors
        self.level_weight = np.float32(level_weight)
        self.offsets = offsets.astype(np.float32)
        self.feature_count = raw.feature_count
        self.sample_count = raw.sample_count

    def read(self, rows: Rows) -> np.ndarray:
        residuals, means, _, scales = self.residualizer.decompose(self.raw.read(rows))
        if self.residualizer.is_identity:
            residuals -= means[:, None]
        ratios = np.nan_to_num(scales, posinf=0) * self.training_factors[rows]
        # A cohort with a narrower range of the outcome varies less in the features that track
        # it. Standardizing the cohort by itself would undo that.
        residuals *= np.minimum(ratios**self.level_weight, MAX_SCALE_RATIO)[:, None]
        return residuals + self.offsets[rows, None]


class AdjustedTestCohort(NamedTuple):
    data: Dataset
    level_weight: float
    design_shifts: np.ndarray  # the means of the frozen design, times `level_weight`


def _compute_feature_shifts(features: FeatureMatrix, adjustment: FittedAdjustment) -> np.ndarray:
    means = np.empty(features.feature_count)
    for rows, block in features.iter_blocks():
        means[rows] = center_features(block, features.sample_count)[1][:, 0]
    return (means - adjustment.means) * adjustment.factors


def adjust_test_cohort(
    data: Dataset,
    design: np.ndarray,
    config: AdjustmentConfig,
    adjustment: FittedAdjustment,
    reference: LevelReference,
) -> AdjustedTestCohort:
    """Adjust a cohort by itself, then move its means and scales toward the frozen `adjustment`'s.

    `design` is the cohort's own, from `build_design`. `data.covariates` has the training columns.
    """
    feature_shifts = _compute_feature_shifts(data.features, adjustment)
    design_shifts = adjustment.compute_design(data).mean(axis=0)
    weight = compute_level_weight(reference, feature_shifts, design_shifts)
    if adjustment.offsets.any():  # the training features are unchanged, so these must be too
        adjusted = adjust_cohort(data, config, design[:, :0])
    else:
        residualizer = Residualizer.fit(design, len(design), config.standardize)
        offsets = weight * (feature_shifts - adjustment.slopes @ design_shifts)
        features = _RescaledMatrix(data.features, residualizer, adjustment.factors, weight, offsets)
        adjusted = replace(data, features=features)
    return AdjustedTestCohort(adjusted, weight, weight * design_shifts)


def log_level(level_weight: float, qc_log: QcLog) -> None:
    """Record `level_weight`, and flag a cohort whose level is unknown."""
    items = ["mean shift from training"]
    reason = f"the mean difference from training is kept with weight {level_weight:.2f}"
    qc_log.add("check", items, "done", reason)
    if level_weight < MIN_KNOWN_LEVEL_WEIGHT:
        reason = (
            "The mean difference from the training cohort cannot be separated from a platform or "
            "batch effect, so the scores rank the samples but are not calibrated. Their mean stays "
            "near the training mean."
        )
        qc_log.add("check", items, "flagged", reason, code="level_unknown")
