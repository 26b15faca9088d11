"""Align new samples with a saved model's features and covariates, and check their range."""

import numpy as np

from biomm.data.cohort import Cohort
from biomm.data.matrix import FeatureMatrix, Rows
from biomm.inference.bundle import ModelBundle
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog

MAX_MISSING_WEIGHT = 0.2  # of the model's squared coefficients, in any one sample
MAX_DISTANCE = 3  # of a feature from its training mean, in training standard deviations
MAX_OUTLIER_FRACTION = 0.25  # of a sample's features, beyond MAX_DISTANCE


class AlignedMatrix(FeatureMatrix):
    """A cohort's values of the model's features. One that the cohort lacks is NaN."""

    def __init__(self, cohort: Cohort, features: list[str]) -> None:
        self.cohort = cohort
        self.store_rows = cohort.store.get_row_indices(features)
        self.feature_count = len(features)
        self.sample_count = len(cohort.samples)

    def read(self, rows: Rows) -> np.ndarray:
        store_rows = self.store_rows[rows]
        is_present = store_rows >= 0
        values = np.full((len(store_rows), self.sample_count), np.nan, np.float32)
        values[is_present] = self.cohort.read(store_rows[is_present])
        return values


class ImputedMatrix(FeatureMatrix):
    """Replaces a feature that is missing in all samples with its entry of `means`."""

    def __init__(self, parent: FeatureMatrix, means: np.ndarray) -> None:
        self.parent = parent
        self.means = means
        self.feature_count = parent.feature_count
        self.sample_count = parent.sample_count

    def read(self, rows: Rows) -> np.ndarray:
        values = self.parent.read(rows)
        return np.where(np.isnan(values).all(axis=1, keepdims=True), self.means[rows, None], values)


def check_coverage(bundle: ModelBundle, matrix: AlignedMatrix, qc_log: QcLog) -> None:
    """Raise InputError if a sample's missing features carry too much of the model's weight."""
    scales = bundle.adjustment.standard_deviations
    if bundle.metadata.adjustment.standardize:
        scales = np.ones_like(scales)
    importances = np.array(
        [output.compute_feature_importances(scales) for output in bundle.outputs]
    )
    output_weights = np.zeros((len(importances), matrix.sample_count))
    for rows, block in matrix.iter_blocks():
        output_weights += importances[:, rows] @ np.isnan(block)
    missing_weights = output_weights.max(axis=0)
    absent = np.array(bundle.features, object)[matrix.store_rows < 0]
    if missing_weights.max() > MAX_MISSING_WEIGHT or len(absent) == matrix.feature_count:
        cohort = matrix.cohort
        raise InputError(
            f"{cohort.source} lacks features that carry {missing_weights.max():.0%} of the model's "
            f"weight in sample {cohort.samples[missing_weights.argmax()]!r}; the limit is "
            f"{MAX_MISSING_WEIGHT:.0%}. {len(absent):,} of {matrix.feature_count:,} features are "
            f"absent: {format_examples(absent, 3)}."
        )
    qc_log.add("feature", absent, "imputed", "not in the matrix: set to its mean")


def find_off_scale_samples(bundle: ModelBundle, matrix: AlignedMatrix) -> np.ndarray:
    """Return the IDs of the samples that have too many features outside the training range."""
    adjustment = bundle.adjustment
    outlier_counts, observed_counts = np.zeros((2, matrix.sample_count))
    for rows, block in matrix.iter_blocks():
        scales = adjustment.standard_deviations[rows, None]
        is_observed = np.isfinite(block) & (scales > 0)
        is_outlier = np.abs(block - adjustment.means[rows, None]) > MAX_DISTANCE * scales
        outlier_counts += (is_outlier & is_observed).sum(axis=0)
        observed_counts += is_observed.sum(axis=0)
    is_out_of_range = outlier_counts > MAX_OUTLIER_FRACTION * observed_counts
    return np.array(matrix.cohort.samples)[is_out_of_range]


def check_feature_scale(bundle: ModelBundle, matrix: AlignedMatrix) -> None:
    if len(samples := find_off_scale_samples(bundle, matrix)):
        raise InputError(
            f"{matrix.cohort.source} is not on the training cohort's scale: in "
            f"{format_examples(samples, 3)}, over {MAX_OUTLIER_FRACTION:.0%} of the features are "
            f"more than {MAX_DISTANCE} standard deviations from the training mean. "
            "Normalize as in training, or score a whole cohort without --adjust frozen."
        )
