"""Detect the scale of a matrix from its features' moments, and convert between scales."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd
lazy from scipy.special import expit, logit

from biomm.io.feature_ids import get_majority_id_type, normalize_id

MAX_DETECTION_FEATURES = 2000
TAIL_FRACTION = 0.02  # of the features, at each end, that a range ignores
UNIT_MARGIN = 0.25  # mean ± standard deviation exceeds [0, 1] by at most 0.21 for values in it
MAX_M_VALUE = 15
MAX_LOG_VALUE = 32
MAX_CENTERED_MEAN = 0.05  # in standard deviations
MIN_BETA_FOR_LOGIT = 1e-3  # M-values from -10 to 10
MIN_COUNT_FEATURES = 20
MIN_LARGEST_COUNT = 100  # genotypes, copy numbers and percentages do not exceed it
MIN_INTEGER_FRACTION = 0.5  # of the positive values; RSEM's expected counts can be fractional


class Scale(StrEnum):
    """Each value is the scale's description in messages."""

    BETAS = "betas"
    PERCENTAGES = "percentages"
    M_VALUES = "M-values"
    CENTERED = "centered or standardized values"
    FRACTIONS = "values from 0 to 1"
    LOGARITHMIC = "log-scale or other small values"
    LINEAR = "linear-scale values, such as counts, TPM or intensities"


METHYLATION_SCALES = (Scale.BETAS, Scale.PERCENTAGES, Scale.M_VALUES)


def select_evenly[T](items: Sequence[T]) -> Sequence[T]:
    """Return at most `MAX_DETECTION_FEATURES` evenly spaced `items`."""
    return items[:: len(items) // MAX_DETECTION_FEATURES + 1]


def compute_moments(values: pd.DataFrame) -> pd.DataFrame:
    """Return the `mean` and `std` of each feature of features x samples that has a value."""
    return pd.DataFrame({"mean": values.mean(axis=1), "std": values.std(axis=1, ddof=0)}).dropna()


def compute_range(moments: pd.DataFrame) -> tuple[float, float]:
    """Return the interval that holds mean ± standard deviation of nearly all features."""
    lower = (moments["mean"] - moments["std"]).quantile(TAIL_FRACTION)
    upper = (moments["mean"] + moments["std"]).quantile(1 - TAIL_FRACTION)
    return lower, upper


def is_methylation(features: Sequence[str] | pd.Index) -> bool:
    return get_majority_id_type(map(normalize_id, features)) == "probe"


def detect_scale(moments: pd.DataFrame) -> Scale:
    """Return the scale of `moments`, which is a methylation scale only for Illumina's probes."""
    lower, upper = compute_range(moments)
    is_nonnegative = moments["mean"].quantile(TAIL_FRACTION) >= 0
    is_in_unit_range = lower >= -UNIT_MARGIN and upper <= 1 + UNIT_MARGIN
    if not is_methylation(moments.index):
        if is_in_unit_range and is_nonnegative:
            return Scale.FRACTIONS
        return Scale.LINEAR if upper > MAX_LOG_VALUE else Scale.LOGARITHMIC
    if moments["mean"].abs().median() < MAX_CENTERED_MEAN * moments["std"].median():
        return Scale.CENTERED
    if is_in_unit_range:
        return Scale.BETAS
    if max(-lower, upper) <= MAX_M_VALUE:
        return Scale.M_VALUES
    return (
        Scale.PERCENTAGES if is_nonnegative and upper <= 100 * (1 + UNIT_MARGIN) else Scale.LINEAR
    )


def has_counts(values: pd.DataFrame) -> bool:
    """Return whether features x samples are raw read counts."""
    array = values.to_numpy()
    positive = array[array > 0]
    if len(array) < MIN_COUNT_FEATURES or not len(positive) or (array < 0).any():
        return False
    return bool(
        positive.max() > MIN_LARGEST_COUNT
        and np.mean(positive % 1 == 0) >= MIN_INTEGER_FRACTION
        and not is_methylation(values.index)
    )


def convert_methylation[T: (np.ndarray, pd.DataFrame)](
    values: T, source: Scale, target: Scale = Scale.BETAS
) -> T:
    """Convert between `METHYLATION_SCALES`, where M = log2(beta / (1 - beta))."""
    if source == target:
        return values
    betas = values
    if source == Scale.M_VALUES:
        betas = expit(values * np.log(2))
    elif source == Scale.PERCENTAGES:
        betas = values / 100
    if target == Scale.M_VALUES:
        return logit(betas.clip(MIN_BETA_FOR_LOGIT, 1 - MIN_BETA_FOR_LOGIT)) / np.log(2)
    return 100 * betas if target == Scale.PERCENTAGES else betas


def compute_log_cpm[T: (np.ndarray, pd.DataFrame)](counts: T, library_sizes: np.ndarray) -> T:
    """Return log2(counts per million + 1) of features x samples."""
    return np.log2(counts * (1e6 / library_sizes) + 1)
