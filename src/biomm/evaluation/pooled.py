"""Evaluate pooled cohorts. Every metric is computed within each cohort, and then averaged."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special, stats

from biomm.evaluation.base import (
    UNDEFINED_ESTIMATE,
    UNDEFINED_TEST,
    Estimate,
    Evaluator,
    NullTest,
    PairedTest,
)
from biomm.stats.variance import TAIL_PROBABILITY
lazy from biomm.evaluation.cohort import EvaluationCohort

EFFECTIVE_SIZE_COLUMN = "effective_n"
MAX_P_VALUE = 1 - 1e-16  # so that its z-score is finite

type Weighted[Value] = Sequence[tuple[Value, float]]


def average_estimates(estimates: Weighted[Estimate], is_ratio: bool = False) -> Estimate:
    """Return the weighted mean of the defined `estimates`; for a ratio, the geometric mean.

    Each side of the interval combines the estimates' margins on that side in quadrature.
    """
    values = np.array([estimate for estimate, _ in estimates], float).reshape(-1, 3)
    if is_ratio:
        with np.errstate(divide="ignore"):
            values = np.log(values)
    is_defined = np.isfinite(values).all(axis=1)
    if not is_defined.any():
        is_defined = np.isfinite(values[:, 0])
    if not is_defined.any():
        return estimates[0][0] if estimates else UNDEFINED_ESTIMATE
    values = values[is_defined]
    weights = np.array([weight for _, weight in estimates], float)[is_defined]
    weights /= weights.sum()
    margins = np.sqrt(np.square(weights) @ np.square(values[:, 1:] - values[:, :1]))
    average = weights @ values[:, 0] + np.array([0, -margins[0], margins[1]])
    value, low, high = np.exp(average) if is_ratio else average
    return Estimate(value) if estimates[0][0].low is None else Estimate(value, low, high)


def combine_p_values(p_values: Weighted[float]) -> float:
    """Combine one-sided `p_values` by Stouffer's method. A weight is an inverse variance."""
    defined = [(p_value, weight) for p_value, weight in p_values if not np.isnan(p_value)]
    if not defined:
        return np.nan
    values, weights = np.transpose(defined)
    combined = stats.combine_pvalues(values.clip(max=MAX_P_VALUE), "stouffer", np.sqrt(weights))
    return float(max(combined.pvalue, np.finfo(float).tiny))


def _group_by_column[Value](rows: Weighted[Mapping[str, Value]]) -> dict[str, Weighted[Value]]:
    columns = dict.fromkeys(column for row, _ in rows for column in row)
    return {
        column: [(row[column], weight) for row, weight in rows if column in row]
        for column in columns
    }


def _average_paired_tests(tests: Weighted[PairedTest]) -> PairedTest:
    average = average_estimates([(Estimate(*test[:3]), weight) for test, weight in tests])
    difference, low, high = np.array(average, float)
    standard_error = (low - high) / (2 * special.ndtri(TAIL_PROBABILITY))
    with np.errstate(divide="ignore"):
        z_score = abs(difference) / standard_error if difference else 0
    return PairedTest(difference, low, high, 2 * special.ndtr(-z_score))


def _apply_to_members[Value](
    function: Callable[..., Value], pool: EvaluationCohort, *predictions: np.ndarray
) -> Weighted[Value]:
    """Call `function` with each evaluable member's `predictions`, and the member.

    A member's weight is its targets' sum of squares. For two classes, that is the weight of Mantel
    and Haenszel, and for survival, about the number of events.
    """
    results = []
    for code, member in enumerate(pool.members):
        if member.is_evaluable:
            mask = pool.member_codes == code
            result = function(*(values[..., mask, :] for values in predictions), member)
            targets = member.outcome.compute_targets()
            results.append((result, float(len(targets) * targets.var(axis=0).sum())))
    return results


class PooledEvaluator:
    """An Evaluator of a pool. What does not compare samples is delegated to `evaluator`."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator

    def __getattr__(self, name: str) -> Any:
        return getattr(self.evaluator, name)

    def _average_rows(
        self, rows: Weighted[Mapping[str, Estimate]], pool: EvaluationCohort
    ) -> dict[str, Estimate]:
        evaluator = self.evaluator
        counts = {*evaluator.describe_outcome(pool.outcome), EFFECTIVE_SIZE_COLUMN}
        ratios = {metric.column for metric in evaluator.table_metrics if metric.null_value == 1}
        return {
            column: Estimate(sum(estimate.value for estimate, _ in estimates))
            if column in counts
            else average_estimates(estimates, column in ratios)
            for column, estimates in _group_by_column(rows).items()
        }

    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        rows = _apply_to_members(self.evaluator.compute_metrics, cohort, predictions)
        return self._average_rows(rows, cohort)

    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        rows = _apply_to_members(self.evaluator.compute_subset_metrics, cohort, predictions)
        return self._average_rows(rows, cohort)

    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        values = _apply_to_members(self.evaluator.compute_adjusted_metric, cohort, predictions)
        return average_estimates([(Estimate(value), weight) for value, weight in values]).value

    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        tests = _apply_to_members(self.evaluator.test_adjusted_metric, cohort, predictions)
        if not tests:
            return UNDEFINED_TEST
        return NullTest(
            average_estimates([(test.estimate, weight) for test, weight in tests]),
            combine_p_values([(test.p_value, weight) for test, weight in tests]),
        )

    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        effects = _apply_to_members(self.evaluator.estimate_effect, cohort, predictions)
        return average_estimates(effects, is_ratio=self.evaluator.effect_metric.null_value == 1)

    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        rows = _apply_to_members(self.evaluator.compare_predictions, cohort, candidate, reference)
        return {
            measure: _average_paired_tests(tests)
            for measure, tests in _group_by_column(rows).items()
        }

    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        """Return ranks within each member, on the unit interval."""
        ranks = [
            stats.rankdata(self.evaluator.compute_covariate_scores(member))
            for member in cohort.members
        ]
        return np.concatenate([(part - 0.5) / len(part) for part in ranks])
