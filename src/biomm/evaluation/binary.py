"""The evaluator of cases against controls. Overlap weights control for the covariates."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import special, stats
from sklearn.metrics import average_precision_score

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
    TrainingPredictions,
)
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.decision import build_decision_tables
from biomm.evaluation.significance import (
    compare_error_rates,
    compute_paired_test,
    compute_rank_residuals,
    compute_tail_probabilities,
    estimate_mean_uncertainty,
)
from biomm.outcomes.base import Outcome
from biomm.stats.auc import (
    AucInfluence,
    compute_auc,
    compute_auc_influence,
    compute_auc_interval,
    compute_auc_p_value,
    compute_stratified_auc_influence,
)
from biomm.stats.balancing import (
    BalancingWeights,
    compute_adaptive_overlap_weights,
    compute_effective_sample_size,
    extend_overlap_weights,
)
from biomm.stats.decision import Status, estimate_proportion
from biomm.stats.glm import fit_glm
from biomm.stats.logistic import fit_logistic_line
from biomm.stats.permutation import permute_labels_conditionally
from biomm.stats.regression import LeastSquares, residualize_columns
from biomm.stats.terms import select_regression_terms
from biomm.stats.variance import Sampling

MIN_CALIBRATION_PROBABILITY = 1e-6
MIN_INFORMATION = 1e-12
MIN_SCORE_SCALE = 1e-9  # of log-odds; less is rounding error

AUC = Metric("auc", "AUC", "AUC", article="an", null_value=0.5, has_interval=True)
BALANCED_AUC = Metric(
    "balanced_auc", "Balanced AUC", "balanced AUC", null_value=0.5, has_interval=True
)
WITHIN_BATCH_AUC = Metric(
    "within_batch_auc",
    "AUC within batches",
    "AUC within batches",
    article="an",
    null_value=0.5,
    has_interval=True,
)
REESTIMATED_AUC = Metric(
    "reestimated_auc",
    "AUC given re-estimated covariates",
    "balanced AUC",
    null_value=0.5,
    has_interval=True,
)
ODDS_RATIO = Metric(
    "odds_ratio_per_sd",
    "Odds ratio per SD",
    "odds ratio",
    article="an",
    null_value=1,
    has_interval=True,
)
OUT_OF_BAG_AUC = Metric("oob_auc", "Out-of-bag AUC", "out-of-bag AUC", article="an", null_value=0.5)
ERROR_RATE = Metric(
    "error", "Error rate", "error rate", article="an", has_interval=True, higher_is_better=False
)
AUC_PR = Metric("auc_pr", "AUC-PR", "average precision", article="an")
NAGELKERKE_R2 = Metric("nagelkerke_r2", "Nagelkerke R²", "Nagelkerke R²", null_value=0)
BRIER_SCORE = Metric("brier", "Brier score", "Brier score", higher_is_better=False)
CALIBRATION_INTERCEPT = Metric(
    "calibration_intercept", "Calibration intercept", "calibration intercept"
)
CALIBRATION_SLOPE = Metric("calibration_slope", "Calibration slope", "calibration slope")


def _get_auc_weights(cohort: EvaluationCohort) -> dict[str, np.ndarray | None]:
    """Return the sample weights of each AUC that is defined in `cohort`."""
    if cohort.balancing.is_balanced:
        return {AUC.column: None, BALANCED_AUC.column: cohort.balancing.weights}
    return {AUC.column: None}


def balance_score_terms(
    scores: np.ndarray, cohort: EvaluationCohort, expected_scores: np.ndarray | None = None
) -> np.ndarray:
    """Return weights that also balance the functions of the covariates that `scores` follow.

    `expected_scores` is one such function that is always balanced.
    """
    balancing = cohort.balancing
    terms = np.empty((len(scores), 0))
    if expected_scores is not None and cohort.design.size:
        terms = stats.rankdata(expected_scores.round(12))[:, None]
    known_terms = np.hstack([balancing.terms, terms])
    selected = select_regression_terms(cohort.design, known_terms, stats.rankdata(scores))
    terms = np.hstack([terms, selected])
    if not terms.size:
        return balancing.weights
    extended = extend_overlap_weights(balancing, terms, cohort.outcome.labels)
    return extended.weights if extended.is_balanced else balancing.weights


def fit_balanced_auc(
    scores: np.ndarray, weights: np.ndarray, cohort: EvaluationCohort
) -> AucInfluence:
    """Form pairs within the batch variable that has most levels. The weights balance any others."""
    labels = cohort.outcome.labels
    if cohort.batch_codes is None:
        return compute_auc_influence(scores, labels, weights)
    strata = max(cohort.batch_codes[:, cohort.is_labeled], key=lambda codes: len(np.unique(codes)))
    return compute_stratified_auc_influence(scores, labels, weights, strata)


def _estimate_auc(scores: np.ndarray, cohort: EvaluationCohort) -> Estimate:
    fit = compute_auc_influence(scores, cohort.outcome.labels)
    return Estimate(*compute_auc_interval(fit, cohort.sampling))


def _estimate_error_rate(errors: np.ndarray, sampling: Sampling) -> Estimate:
    return Estimate(*estimate_proportion(errors, np.ones(len(errors)), sampling))


def _get_status(outcome: Outcome) -> Status:
    return Status(outcome.labels, 1 - outcome.labels)


class BinaryEvaluator(Evaluator):
    discrimination_metric = AUC
    adjusted_metric = BALANCED_AUC
    within_batch_metric = WITHIN_BATCH_AUC
    reestimated_metric = REESTIMATED_AUC
    effect_metric = ODDS_RATIO
    training_metric = OUT_OF_BAG_AUC
    error_metric = ERROR_RATE
    table_metrics = (
        AUC,
        BALANCED_AUC,
        P_VALUE,
        ERROR_RATE,
        AUC_PR,
        NAGELKERKE_R2,
        BRIER_SCORE,
        CALIBRATION_INTERCEPT,
        CALIBRATION_SLOPE,
    )
    category_metrics = (OUT_OF_BAG_AUC, NAGELKERKE_R2)
    baseline_comparison = AUC
    error_comparison = ERROR_RATE
    class_labels: ClassVar = {0: "Controls", 1: "Cases"}

    def find_cases(self, outcome: Outcome) -> np.ndarray:
        return outcome.labels == 1

    def fit_covariate_model(self, outcome: Outcome, design: np.ndarray) -> BalancingWeights:
        return compute_adaptive_overlap_weights(design, outcome.labels)

    def build_detail_tables(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        training: TrainingPredictions | None,
    ) -> dict[str, pd.DataFrame]:
        return build_decision_tables(
            predictions[:, 0],
            _get_status(cohort.outcome),
            cohort.sampling,
            training and (training.predictions[:, 0], _get_status(training.outcome)),
        )

    def describe_outcome(self, outcome: Outcome) -> dict[str, float]:
        is_case = self.find_cases(outcome)
        return {"controls": int((~is_case).sum()), "cases": int(is_case.sum())}

    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        scores = predictions[:, 0]
        labels = cohort.outcome.labels
        errors = cohort.outcome.compute_errors(predictions)
        estimates = {
            "cases": Estimate(labels.sum()),
            ERROR_RATE.column: _estimate_error_rate(errors, cohort.sampling),
            AUC.column: _estimate_auc(scores, cohort),
        }
        if cohort.balancing.is_balanced:
            effective_size = compute_effective_sample_size(cohort.balancing.weights)
            estimates["effective_n"] = Estimate(effective_size)
        floor = MIN_CALIBRATION_PROBABILITY
        log_odds = np.log(scores.clip(floor) / (1 - scores).clip(floor))
        lines = fit_logistic_line(np.array([scores, log_odds]), labels, np.ones(len(labels)))
        return estimates | {
            AUC_PR.column: Estimate(average_precision_score(labels, scores)),
            NAGELKERKE_R2.column: Estimate(lines.nagelkerke_r2[0]),
            BRIER_SCORE.column: Estimate(np.mean(np.square(scores - labels))),
            CALIBRATION_INTERCEPT.column: Estimate(lines.intercept[1]),
            CALIBRATION_SLOPE.column: Estimate(lines.slope[1]),
        }

    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        if not cohort.balancing.is_balanced:
            return np.nan
        return fit_balanced_auc(predictions[:, 0], cohort.balancing.weights, cohort).auc

    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        if not cohort.balancing.is_balanced:
            return UNDEFINED_TEST
        scores = predictions[:, 0]
        fit = fit_balanced_auc(scores, balance_score_terms(scores, cohort), cohort)
        estimate = Estimate(*compute_auc_interval(fit, cohort.sampling))
        return NullTest(estimate, compute_auc_p_value(fit, cohort.sampling))

    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        """Fit a logistic regression on the score, the covariates and their propensity score."""
        outcome = cohort.outcome
        scores = outcome.apply_link(predictions[:, 0])
        if not (cohort.balancing.is_balanced and scores.std() >= MIN_SCORE_SCALE):
            return UNDEFINED_ESTIMATE
        scores = stats.zscore(scores)
        log_odds = special.logit(cohort.balancing.propensity_scores)
        terms = LeastSquares.fit(np.column_stack([cohort.design, log_odds])).design[:, 1:]
        values = np.vstack([terms.T, scores])
        fit = fit_glm(values, outcome.labels, outcome.loss, np.ones(len(outcome)))
        probabilities = special.expit(fit.predict_linear(values))
        variances = probabilities * (1 - probabilities)
        residuals = residualize_columns(scores, terms, variances)
        information = max(variances @ np.square(residuals), MIN_INFORMATION)
        influence = residuals * (outcome.labels - probabilities) / information
        shares = compute_auc_influence(scores, outcome.labels).shares
        uncertainty = cohort.sampling.estimate_uncertainty(influence, shares)
        margin = uncertainty.critical_value * max(
            uncertainty.standard_error, uncertainty.inflation / np.sqrt(information)
        )
        with np.errstate(over="ignore"):
            return Estimate(*np.exp(fit.coefficients[-1] + np.array([0, -margin, margin])))

    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        return {
            "cases": Estimate(cohort.outcome.labels.sum()),
            AUC.column: _estimate_auc(predictions[:, 0], cohort),
        }

    def compute_permutation_p_values(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Run a conditional permutation test (Berrett et al. 2020) of the cases' rank sum."""
        if not cohort.balancing.is_balanced:
            return np.full(len(predictions), np.nan)
        labels = cohort.outcome.labels
        propensity_scores = cohort.balancing.propensity_scores
        # The propensity model was fitted to these labels. Regressing its terms out of the ranks
        # keeps its estimation error out of the statistic.
        residuals = compute_rank_residuals(
            predictions[..., 0], cohort.balancing.terms, propensity_scores * (1 - propensity_scores)
        )
        permuted = permute_labels_conditionally(labels, propensity_scores, permutation_count, rng)
        inflations = [
            estimate_mean_uncertainty(contributions, cohort.sampling).inflation
            for contributions in residuals * (labels - propensity_scores)
        ]
        return compute_tail_probabilities(
            residuals @ labels, residuals @ permuted, np.array(inflations)
        )

    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        """Compare the error rates by McNemar's exact test, and the AUCs by DeLong's."""
        outcome = cohort.outcome
        differences = outcome.compute_errors(candidate) - outcome.compute_errors(reference)
        sampling = cohort.sampling
        tests = {ERROR_RATE.column: compare_error_rates(differences, sampling)}
        for column, weights in _get_auc_weights(cohort).items():
            first = compute_auc_influence(candidate[:, 0], outcome.labels, weights)
            second = compute_auc_influence(reference[:, 0], outcome.labels, weights)
            influence = first.influence - second.influence
            uncertainty = sampling.estimate_uncertainty(influence, first.shares)
            tests[column] = compute_paired_test(first.auc - second.auc, uncertainty)
        return tests

    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        return stats.rankdata(cohort.balancing.propensity_scores)

    def compute_training_metrics(
        self, category_scores: np.ndarray, training: TrainingSet
    ) -> dict[str, np.ndarray]:
        scores = category_scores[..., 0].astype(float)
        lines = fit_logistic_line(scores, training.target, training.sample_weight)
        aucs = [compute_auc(row, training.target, training.sample_weight) for row in scores]
        return {OUT_OF_BAG_AUC.column: np.array(aucs), NAGELKERKE_R2.column: lines.nagelkerke_r2}

    def compute_replication(
        self, category_scores: np.ndarray, cohort: EvaluationCohort
    ) -> tuple[np.ndarray, np.ndarray]:
        if not cohort.balancing.is_balanced:
            undefined = np.full(len(category_scores), np.nan)
            return undefined, undefined
        weights = cohort.balancing.weights
        fits = [fit_balanced_auc(scores, weights, cohort) for scores in category_scores[..., 0]]
        p_values = [compute_auc_p_value(fit, cohort.sampling) for fit in fits]
        return np.array([fit.auc for fit in fits]), np.array(p_values)
