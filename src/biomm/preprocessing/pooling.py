"""Remove the differences between pooled cohorts from the features and from the outcome.

Adjusting each cohort's features removes their means and scales, but a model can still recognize a
cohort by their correlations. So the outcome is made independent of the cohort as well: classes by
sample weights, and the other types by transforming their labels.
"""

from collections.abc import Sequence

import numpy as np

from biomm.data.matrix import FeatureMatrix, Rows
from biomm.outcomes.base import Outcome
from biomm.preprocessing.residualization import Residualizer
from biomm.stats.balancing import compute_effective_sample_size
from biomm.stats.grouped import center_within_groups, list_group_indices


class PooledMatrix(FeatureMatrix):
    """Each cohort's samples, standardized residuals of that cohort's own regression."""

    def __init__(
        self, raw: FeatureMatrix, cohort_codes: np.ndarray, basis: np.ndarray, fitted_count: int
    ) -> None:
        """`basis` is from `stack_padded`. The first `fitted_count` samples are the fitted ones."""
        self.raw = raw
        self.parts = [
            (indices, Residualizer(basis[indices], int((indices < fitted_count).sum()), True))
            for indices in list_group_indices(cohort_codes)
        ]
        self.feature_count = raw.feature_count
        self.sample_count = raw.sample_count

    def read(self, rows: Rows) -> np.ndarray:
        values = self.raw.read(rows)
        residuals = np.empty_like(values)
        for indices, residualizer in self.parts:
            residuals[:, indices] = residualizer.decompose(values.take(indices, axis=1)).residuals
        return residuals


def stack_padded(blocks: Sequence[np.ndarray], cohort_codes: np.ndarray) -> np.ndarray:
    """Return each cohort's block at its samples' rows, padded with zero columns to the widest."""
    width = max(block.shape[1] for block in blocks)
    stacked = np.zeros((len(cohort_codes), width), blocks[0].dtype)
    for indices, block in zip(list_group_indices(cohort_codes), blocks, strict=True):
        stacked[indices, : block.shape[1]] = block
    return stacked


def pool_weights(weights: Sequence[np.ndarray], cohort_codes: np.ndarray) -> np.ndarray:
    """Join the cohorts' `weights`, each of mean 1, in proportion to their effective sizes."""
    if len(weights) == 1:
        return weights[0]
    scaled = [part[:, None] * compute_effective_sample_size(part) / len(part) for part in weights]
    pooled = stack_padded(scaled, cohort_codes)[:, 0]
    return pooled / pooled.mean()


def pool_outcomes(outcomes: Sequence[Outcome]) -> Outcome:
    """Concatenate the cohorts' `outcomes`. Of several horizons, all cohorts reach the earliest."""
    reference = min(outcomes, key=lambda outcome: outcome.get_parameters().get("horizon", 0))
    return reference.with_labels(np.concatenate([outcome.labels for outcome in outcomes]))


def _compute_hazard_knots(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the event times and the Nelson-Aalen cumulative hazard, both starting at 0."""
    times, events = labels.T
    event_times, event_counts = np.unique(times[events == 1], return_counts=True)
    at_risk_counts = len(times) - np.searchsorted(np.sort(times), event_times)
    return np.append(0, event_times), np.append(0, np.cumsum(event_counts / at_risk_counts))


def _align_times(labels: np.ndarray, cohort_codes: np.ndarray) -> np.ndarray:
    """Map each time to the one at which the pool has its cohort's cumulative hazard.

    The order within a cohort is kept, and so is a Cox likelihood that is stratified by cohort.
    """
    hazards = np.empty(len(labels))
    for indices in list_group_indices(cohort_codes):
        hazards[indices] = np.interp(labels[indices, 0], *_compute_hazard_knots(labels[indices]))
    pooled_times, pooled_hazards = _compute_hazard_knots(labels)
    times = np.interp(hazards, pooled_hazards, pooled_times)
    times *= np.maximum(hazards / pooled_hazards[-1], 1)  # past the last event, at the mean hazard
    return np.column_stack([times, labels[:, 1]])


def center_outcome(outcome: Outcome, cohort_codes: np.ndarray) -> Outcome:
    """Shift each cohort of a numeric outcome to the pooled mean. Other types are unchanged."""
    if outcome.name != "continuous":
        return outcome
    return outcome.with_labels(center_within_groups(outcome.labels, cohort_codes))


def align_outcome(outcome: Outcome, cohort_codes: np.ndarray) -> Outcome:
    """Return the outcome to train on, whose mean or hazard is the same in every cohort."""
    if outcome.name == "survival" and len(np.unique(cohort_codes)) > 1 and outcome.is_nonconstant:
        return outcome.with_labels(_align_times(outcome.labels, cohort_codes))
    return center_outcome(outcome, cohort_codes)
