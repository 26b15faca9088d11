"""The evaluator of a numeric outcome. Regression on splines controls for the covariates."""

import numpy as np
import pandas as pd

from biomm.data.dataset import TrainingSet
from biomm.evaluation.base import (
    P_VALUE,
    UNDEFINED_ESTIMATE,
    UNDEFINED_TEST,
    Estimate,
    Evaluator,
    Metric,
    NullTest,
    PairedTest,
)
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.significance import (
    compute_paired_mean_test,
    compute_paired_test,
    compute_rank_residuals,
    compute_tail_probabilities,
    estimate_mean_uncertainty,
)
from biomm.outcomes.base import Outcome
from biomm.stats.correlation import compute_correlations
from biomm.stats.partial_correlation import PartialCorrelation
from biomm.stats.terms import select_regression_terms

CORRELATION = Metric("r", "r", "correlation", null_value=0, has_interval=True)
PARTIAL_CORRELATION = Metric(
    "partial_r", "Partial r", "partial correlation", null_value=0, has_interval=True
)
WITHIN_BATCH_CORRELATION = Metric(
    "within_batch_r",
    "r within batches",
    "correlation within batches",
    null_value=0,
    has_interval=True,
)
REESTIMATED_CORRELATION = Metric(
    "reestimated_r",
    "r given re-estimated covariates",
    "partial correlation",
    null_value=0,
    has_interval=True,
)
EFFECT = Metric(
    "effect_per_sd",
    "Effect per SD",
    "change in the outcome",
    null_value=0,
    has_interval=True,
    has_outcome_unit=True,
)
OUT_OF_BAG_CORRELATION = Metric(
    "oob_r", "Out-of-bag r", "out-of-bag correlation", article="an", null_value=0
)
R2 = Metric("r2", "R²", "R²", article="an")
RMSE = Metric("rmse", "RMSE", "RMSE", article="an", higher_is_better=False, has_outcome_unit=True)
MAE = Metric("mae", "MAE", "mean absolute error", higher_is_better=False, has_outcome_unit=True)
SQUARED_ERROR = Metric(
    "squared_error",
    "Mean squared error",
    "mean squared error",
    higher_is_better=False,
    has_outcome_unit=True,
)


def _estimate_correlation(scores: np.ndarray, cohort: EvaluationCohort) -> Estimate:
    no_terms = np.empty((len(scores), 0))
    correlation = PartialCorrelation.fit(cohort.outcome.labels, no_terms, cohort.sampling)
    return Estimate(*correlation.compute_interval(scores))


def _control_score_terms(scores: np.ndarray, cohort: EvaluationCohort) -> PartialCorrelation:
    """Control also for the functions of the covariates that `scores` follow."""
    terms = cohort.balancing.terms
    selected = select_regression_terms(cohort.design, terms, scores)
    if not selected.size:
        return cohort.partial_correlation
    return PartialCorrelation.fit(
        cohort.outcome.labels, np.hstack([terms, selected]), cohort.sampling
    )


def _compute_permutation_p_value(
    scores: np.ndarray, cohort: EvaluationCohort, orders: np.ndarray
) -> float:
    """Compare the ranks of `scores` with the outcome's residuals in each row of `orders`."""
    correlation = _control_score_terms(scores, cohort)
    if not correlation.is_defined:
        return np.nan
    labels = correlation.target_residuals
    ranks = compute_rank_residuals(scores[None], correlation.regression.design[:, 1:])
    # Residuals are not exchangeable if they are dependent or their variances differ.
    standard_error = correlation.estimate_uncertainty(ranks[0] * labels).standard_error
    permuted_scale = np.linalg.norm(ranks) / np.sqrt(len(labels) - 1)
    inflation = max(
        standard_error / (permuted_scale or np.inf),
        np.sqrt((len(labels) - 1) / correlation.degrees_of_freedom),
    )
    permuted = ranks @ labels[orders].T
    return compute_tail_probabilities(ranks @ labels, permuted, np.array([inflation]))[0]


class ContinuousEvaluator(Evaluator):
    discrimination_metric = CORRELATION
    adjusted_metric = PARTIAL_CORRELATION
    within_batch_metric = WITHIN_BATCH_CORRELATION
    reestimated_metric = REESTIMATED_CORRELATION
    effect_metric = EFFECT
    training_metric = OUT_OF_BAG_CORRELATION
    error_metric = RMSE
    table_metrics = (CORRELATION, PARTIAL_CORRELATION, P_VALUE, R2, RMSE, MAE)
    category_metrics = (OUT_OF_BAG_CORRELATION,)
    baseline_comparison = R2
    error_comparison = SQUARED_ERROR

    def describe_outcome(self, outcome: Outcome) -> dict[str, float]:
        labels = pd.Series(outcome.labels)
        return {"outcome_mean": labels.mean(), "outcome_sd": labels.std()}

    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        scores = predictions[:, 0]
        labels = cohort.outcome.labels
        mean_squared_error = cohort.outcome.compute_errors(predictions).mean()
        return {
            RMSE.column: Estimate(np.sqrt(mean_squared_error)),
            MAE.column: Estimate(np.mean(np.abs(scores - labels))),
            R2.column: Estimate(1 - mean_squared_error / labels.var()),
            CORRELATION.column: _estimate_correlation(scores, cohort),
        }

    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        correlation = cohort.partial_correlation
        return (
            correlation.compute_p_value(predictions[:, 0])[0] if correlation.is_defined else np.nan
        )

    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        scores = predictions[:, 0]
        correlation = _control_score_terms(scores, cohort)
        if not correlation.is_defined:
            return UNDEFINED_TEST
        _, p_value = correlation.compute_p_value(scores)
        return NullTest(Estimate(*correlation.compute_interval(scores)), p_value)

    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        correlation = cohort.partial_correlation
        scores = predictions[:, 0]
        if not (correlation.is_defined and self.compute_adjusted_metric(predictions, cohort)):
            return UNDEFINED_ESTIMATE
        score_residuals, label_residuals = correlation.regression.compute_residuals(
            np.array([scores / scores.std(), cohort.outcome.labels])
        )
        contrast = score_residuals / (score_residuals @ score_residuals)
        slope = contrast @ label_residuals
        errors = label_residuals - slope * score_residuals
        uncertainty = correlation.estimate_uncertainty(contrast * errors)
        margin = uncertainty.critical_value * uncertainty.standard_error
        return Estimate(slope, slope - margin, slope + margin)

    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        return {CORRELATION.column: _estimate_correlation(predictions[:, 0], cohort)}

    def compute_permutation_p_values(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Permute the outcome's residuals on the covariates (Freedman and Lane 1983)."""
        orders = np.tile(np.arange(len(cohort.outcome)), (permutation_count, 1))
        rng.permuted(orders, axis=1, out=orders)
        return np.array(
            [_compute_permutation_p_value(scores, cohort, orders) for scores in predictions[..., 0]]
        )

    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        outcome = cohort.outcome
        differences = outcome.compute_errors(candidate) - outcome.compute_errors(reference)
        deviations = np.square(outcome.labels - outcome.labels.mean())
        gain = -differences.mean() / deviations.mean()
        linearized_gains = -(differences + gain * deviations) / deviations.mean()
        return {
            SQUARED_ERROR.column: compute_paired_mean_test(differences, cohort.sampling),
            R2.column: compute_paired_test(
                gain, estimate_mean_uncertainty(linearized_gains, cohort.sampling)
            ),
        }

    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        return cohort.balancing.propensity_scores

    def compute_training_metrics(
        self, category_scores: np.ndarray, training: TrainingSet
    ) -> dict[str, np.ndarray]:
        scores = category_scores[..., 0].astype(float)
        correlations = compute_correlations(scores, training.target, training.sample_weight[None])
        return {OUT_OF_BAG_CORRELATION.column: correlations[0]}

    def compute_replication(
        self, category_scores: np.ndarray, cohort: EvaluationCohort
    ) -> tuple[np.ndarray, np.ndarray]:
        correlation = cohort.partial_correlation
        if not correlation.is_defined:
            undefined = np.full(len(category_scores), np.nan)
            return undefined, undefined
        correlations, p_values = np.transpose(
            [correlation.compute_p_value(scores) for scores in category_scores[..., 0]]
        )
        return correlations, p_values
