"""Decide `significant`, the answer of the report's first screen. Nothing else decides it.

If no predictor carries information beyond the covariates and batches, the probability that any row
is significant is at most `SIGNIFICANCE_LEVEL`. Half of that goes to the primary predictor, and the
other predictors share the rest. Each part is divided among the test cohorts and the training
cohorts that are held out in turn. That holds however their tests depend on each other.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from biomm.evaluation.base import SIGNIFICANCE_LEVEL, Evaluator, PairedTest
from biomm.stats.variance import TAIL_PROBABILITY


class Reason(StrEnum):
    """The column `reason` of metrics.tsv: why a row is not significant."""

    NONE = ""
    NO_OUTCOME = "no_outcome"
    BASELINE = "baseline"  # the covariates alone are not tested
    DETERMINED_BY_COVARIATES = "determined_by_covariates"
    DETERMINED_BY_BATCH = "determined_by_batch"
    CHANCE = "chance"
    MULTIPLE_TESTING = "multiple_testing"
    TOO_FEW_PERMUTATIONS = "too_few_permutations"
    BATCH = "batch"
    CONFOUNDING = "confounding"
    NO_GAIN = "no_gain"  # of the covariates with the score, over the covariates alone


class Criteria(NamedTuple):
    """What one row of metrics.tsv is tested against."""

    cohort_count: int = 1  # of test and held-out cohorts with outcomes
    predictor_count: int = 1  # of those that share the row's part of SIGNIFICANCE_LEVEL
    min_p_value: float = 0.0  # the smallest that the number of permutations allows
    is_batch_associated: bool = False  # with the outcome

    @property
    def level(self) -> float:
        """The threshold of the row's one-sided, analytic p-values."""
        return TAIL_PROBABILITY / (self.cohort_count * self.predictor_count)


def _check_chance(row: Mapping[str, Any], evaluator: Evaluator, criteria: Criteria) -> Reason:
    metric = evaluator.adjusted_metric
    is_above_null = row[f"{metric.column}_low"] > metric.null_value
    # Every comparison is false for a missing value.
    if not (is_above_null and row["analytic_p_value"] <= TAIL_PROBABILITY):
        return Reason.CHANCE
    permutation_level = SIGNIFICANCE_LEVEL / criteria.cohort_count
    if permutation_level < row["p_value"] <= criteria.min_p_value:
        return Reason.TOO_FEW_PERMUTATIONS
    if not row["p_value"] <= SIGNIFICANCE_LEVEL:
        return Reason.CHANCE
    if row["analytic_p_value"] > criteria.level or row["p_value"] > permutation_level:
        return Reason.MULTIPLE_TESTING
    return Reason.NONE


def _passes_batch_check(row: Mapping[str, Any], evaluator: Evaluator, criteria: Criteria) -> bool:
    """Test within batches even if none seems associated: that test misses moderate associations."""
    metric = evaluator.within_batch_metric
    p_value = row.get("within_batch_p_value", np.nan)
    if criteria.is_batch_associated:
        return p_value <= criteria.level and row[f"{metric.column}_low"] > metric.null_value
    return np.isnan(p_value) or p_value <= 2 * criteria.level


def find_reason(row: Mapping[str, Any], evaluator: Evaluator, criteria: Criteria) -> Reason:
    """Return why the metrics `row` of a predictor that uses the features is not significant."""
    if np.isnan(row[evaluator.adjusted_metric.column]):
        return Reason.DETERMINED_BY_COVARIATES
    if criteria.is_batch_associated and np.isnan(row[evaluator.within_batch_metric.column]):
        return Reason.DETERMINED_BY_BATCH
    if reason := _check_chance(row, evaluator, criteria):
        return reason
    if not _passes_batch_check(row, evaluator, criteria):
        return Reason.BATCH
    if "reestimated_p_value" in row and not row["reestimated_p_value"] <= criteria.level:
        return Reason.CONFOUNDING
    return Reason.NONE


def find_gain_reason(primary_reason: Reason, gain: PairedTest) -> Reason:
    """Return why `combined` is not significant. It never is unless the primary predictor is."""
    if primary_reason or gain.low > 0:
        return primary_reason
    return Reason.NO_GAIN
