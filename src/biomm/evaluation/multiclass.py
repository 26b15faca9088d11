"""The evaluator of several classes. An AUC is the mean over the classes, each against the rest.

Each class has its own overlap weights and batches. A class that the cohort lacks is left out of
every mean, and one that the covariates or the batches determine is left out of the adjusted ones.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from biomm.data.dataset import TrainingSet
from biomm.evaluation import binary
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
from biomm.evaluation.multiclass_tables import build_classes_table, build_confusion_table
from biomm.evaluation.outputs import CLASS_COLUMN, Output, list_evaluable_outputs
from biomm.evaluation.significance import (
    compare_error_rates,
    compute_paired_mean_test,
    compute_paired_test,
    compute_rank_residuals,
    compute_tail_probabilities,
    estimate_mean_uncertainty,
)
from biomm.outcomes.base import Outcome
from biomm.stats.auc import (
    AucInfluence,
    average_auc_influences,
    compute_auc_influence,
    compute_auc_interval,
    compute_auc_p_value,
)
from biomm.stats.balancing import (
    compute_adaptive_overlap_weights,
    compute_effective_sample_size,
    fit_class_propensity_scores,
)
from biomm.stats.decision import estimate_proportion
from biomm.stats.permutation import permute_classes_conditionally
from biomm.stats.regression import residualize_columns
from biomm.stats.terms import build_spline_terms

# Maps one class's scores and its cohort to an AUC.
type AucFitter = Callable[[np.ndarray, EvaluationCohort], AucInfluence]

MACRO_AUC = replace(binary.AUC, label="Macro AUC", noun="macro AUC", article="a")
BALANCED_AUC = replace(binary.BALANCED_AUC, label="Balanced macro AUC", noun="balanced macro AUC")
WITHIN_BATCH_AUC = replace(
    binary.WITHIN_BATCH_AUC,
    label="Macro AUC within batches",
    noun="macro AUC within batches",
    article="a",
)
REESTIMATED_AUC = replace(
    binary.REESTIMATED_AUC, label="Macro AUC given re-estimated covariates", noun=BALANCED_AUC.noun
)
ODDS_RATIO = replace(
    binary.ODDS_RATIO, label="Mean odds ratio per SD", noun="mean odds ratio", article="a"
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy", "Balanced accuracy", "balanced accuracy", has_interval=True
)
LOG_LOSS = Metric("log_loss", "Log loss", "log loss", higher_is_better=False)


def _fit_unweighted_auc(scores: np.ndarray, cohort: EvaluationCohort) -> AucInfluence:
    return compute_auc_influence(scores, cohort.outcome.labels)


def _fit_balanced_auc(scores: np.ndarray, cohort: EvaluationCohort) -> AucInfluence:
    return binary.fit_balanced_auc(scores, cohort.balancing.weights, cohort)


def _fit_score_balanced_auc(predictions: np.ndarray, output: Output) -> AucInfluence:
    """Also balance the class's probability as the covariates alone predict it.

    For a class between two others, it peaks along a sum of the covariates. No additive model of
    that class against the rest can follow this, but one of all log-probabilities does.
    """
    cohort = output.cohort
    predictions = predictions[output.mask]
    log_probabilities = np.log(predictions.clip(binary.MIN_CALIBRATION_PROBABILITY))
    residuals = residualize_columns(log_probabilities, build_spline_terms(cohort.design))
    expected = special.softmax(log_probabilities - residuals, axis=1)[:, output.column_index]
    scores = predictions[:, output.column_index]
    weights = binary.balance_score_terms(scores, cohort, expected)
    return binary.fit_balanced_auc(scores, weights, cohort)


def _fit_macro_auc(
    predictions: np.ndarray, outputs: Sequence[Output], fit_auc: AucFitter
) -> AucInfluence:
    fits = [fit_auc(output.select(predictions)[:, 0], output.cohort) for output in outputs]
    return average_auc_influences(fits, [output.mask for output in outputs])


def _list_balanced_outputs(cohort: EvaluationCohort) -> list[Output]:
    return [item for item in list_evaluable_outputs(cohort) if item.cohort.balancing.is_balanced]


def _estimate_macro_auc(predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
    fit = _fit_macro_auc(predictions, list_evaluable_outputs(cohort), _fit_unweighted_auc)
    return Estimate(*compute_auc_interval(fit, cohort.sampling))


def _compute_log_losses(predictions: np.ndarray, outcome: Outcome) -> np.ndarray:
    probabilities = np.vecdot(predictions, outcome.compute_targets())
    return -np.log(probabilities.clip(binary.MIN_CALIBRATION_PROBABILITY))


class MulticlassEvaluator(Evaluator):
    discrimination_metric = MACRO_AUC
    adjusted_metric = BALANCED_AUC
    within_batch_metric = WITHIN_BATCH_AUC
    reestimated_metric = REESTIMATED_AUC
    effect_metric = ODDS_RATIO
    training_metric = binary.OUT_OF_BAG_AUC
    error_metric = binary.ERROR_RATE
    table_metrics = (
        MACRO_AUC,
        BALANCED_AUC,
        P_VALUE,
        BALANCED_ACCURACY,
        binary.ERROR_RATE,
        LOG_LOSS,
        binary.BRIER_SCORE,
    )
    category_metrics = binary.BinaryEvaluator.category_metrics
    baseline_comparison = MACRO_AUC
    error_comparison = binary.ERROR_RATE

    def reduce_outputs(self, predictions: np.ndarray) -> np.ndarray:
        """Return the probability of the predicted class."""
        return predictions.max(axis=-1)

    def describe_predictions(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, object]:
        names = list(cohort.outcome.output_names)
        codes = np.nan_to_num(cohort.labels, nan=-1).astype(np.int64)
        return {
            CLASS_COLUMN: np.array([*names, None])[codes],
            "predicted_class": np.array(names)[predictions.argmax(axis=1)],
            **{f"probability_{name}": predictions[:, index] for index, name in enumerate(names)},
        }

    def build_detail_tables(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        training: TrainingPredictions | None,
    ) -> dict[str, pd.DataFrame]:
        outcome = cohort.outcome
        return {
            "classes": build_classes_table(predictions, cohort),
            "confusion": build_confusion_table(predictions, outcome.labels, outcome.output_names),
        }

    def describe_outcome(self, outcome: Outcome) -> dict[str, float]:
        names = [f"class_{name}" for name in outcome.output_names]
        return dict(zip(names, map(int, outcome.compute_targets().sum(axis=0)), strict=True))

    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        outcome = cohort.outcome
        targets = outcome.compute_targets()
        errors = outcome.compute_errors(predictions)
        class_sizes = targets @ targets.sum(axis=0)
        balanced_outputs = _list_balanced_outputs(cohort)
        estimates = {
            binary.ERROR_RATE.column: Estimate(
                *estimate_proportion(errors, np.ones(len(errors)), cohort.sampling)
            ),
            MACRO_AUC.column: _estimate_macro_auc(predictions, cohort),
            "classes": Estimate(len(list_evaluable_outputs(cohort))),
            "balanced_classes": Estimate(len(balanced_outputs)),
            BALANCED_ACCURACY.column: Estimate(
                *estimate_proportion(1 - errors, 1 / class_sizes, cohort.sampling)
            ),
            LOG_LOSS.column: Estimate(_compute_log_losses(predictions, outcome).mean()),
            binary.BRIER_SCORE.column: Estimate(
                np.square(predictions - targets).sum(axis=1).mean()
            ),
        }
        if balanced_outputs:
            weights = [output.cohort.balancing.weights for output in balanced_outputs]
            estimates["effective_n"] = Estimate(min(map(compute_effective_sample_size, weights)))
        return estimates

    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        outputs = _list_balanced_outputs(cohort)
        return _fit_macro_auc(predictions, outputs, _fit_balanced_auc).auc if outputs else np.nan

    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        if not (outputs := _list_balanced_outputs(cohort)):
            return UNDEFINED_TEST
        fits = [_fit_score_balanced_auc(predictions, output) for output in outputs]
        fit = average_auc_influences(fits, [output.mask for output in outputs])
        estimate = Estimate(*compute_auc_interval(fit, cohort.sampling))
        return NullTest(estimate, compute_auc_p_value(fit, cohort.sampling))

    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        """Return the geometric means of the classes' odds ratios and of their bounds.

        That interval is conservative: it is exact if the estimates are perfectly correlated.
        """
        effects = [
            output.cohort.evaluator.estimate_effect(output.select(predictions), output.cohort)
            for output in _list_balanced_outputs(cohort)
        ]
        if not effects:
            return UNDEFINED_ESTIMATE
        with np.errstate(divide="ignore"):
            return Estimate(*np.exp(np.log(np.array(effects)).mean(axis=0)))

    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        return {
            "classes": Estimate(len(list_evaluable_outputs(cohort))),
            MACRO_AUC.column: _estimate_macro_auc(predictions, cohort),
        }

    def compute_permutation_p_values(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Run a conditional permutation test (Berrett et al. 2020) of the classes' rank sums."""
        indices = [output.column_index for output in _list_balanced_outputs(cohort)]
        if not indices:
            return np.full(len(predictions), np.nan)
        targets = cohort.outcome.compute_targets()
        class_terms = [
            compute_adaptive_overlap_weights(cohort.design, target).terms
            for target in targets.T[targets.any(axis=0)]
        ]
        terms = np.unique(np.hstack(class_terms), axis=1)
        propensity_scores = fit_class_propensity_scores(terms, targets)
        codes = targets.argmax(axis=1)
        permuted = permute_classes_conditionally(codes, propensity_scores, permutation_count, rng)
        labelings = np.column_stack([codes, permuted])
        statistics = np.zeros((len(predictions), 1 + permutation_count))
        contributions = np.zeros(predictions.shape[:2])
        for index in indices:
            propensities = propensity_scores[:, index]
            variances = propensities * (1 - propensities)
            # On this scale, a rank sum is the class's AUC less 0.5.
            residuals = compute_rank_residuals(predictions[..., index], terms, variances)
            residuals /= variances.sum()
            statistics += residuals @ (labelings == index)
            contributions += residuals * (targets[:, index] - propensities)
        inflations = [
            estimate_mean_uncertainty(row, cohort.sampling).inflation for row in contributions
        ]
        return compute_tail_probabilities(statistics[:, 0], statistics[:, 1:], np.array(inflations))

    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        outcome = cohort.outcome
        sampling = cohort.sampling
        errors = outcome.compute_errors(candidate) - outcome.compute_errors(reference)
        losses = _compute_log_losses(candidate, outcome) - _compute_log_losses(reference, outcome)
        tests = {
            binary.ERROR_RATE.column: compare_error_rates(errors, sampling),
            LOG_LOSS.column: compute_paired_mean_test(losses, sampling),
        }
        for metric, outputs, fit_auc in [
            (MACRO_AUC, list_evaluable_outputs(cohort), _fit_unweighted_auc),
            (BALANCED_AUC, _list_balanced_outputs(cohort), _fit_balanced_auc),
        ]:
            if outputs:
                first = _fit_macro_auc(candidate, outputs, fit_auc)
                second = _fit_macro_auc(reference, outputs, fit_auc)
                influence = first.influence - second.influence
                uncertainty = sampling.estimate_uncertainty(influence, first.shares)
                tests[metric.column] = compute_paired_test(first.auc - second.auc, uncertainty)
        return tests

    # The audit calls the next three for each output, which is binary. No mean of them is reported.

    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        raise TypeError("Covariate scores are defined for each output of split_cohort(cohort).")

    def compute_training_metrics(
        self, category_scores: np.ndarray, training: TrainingSet
    ) -> dict[str, np.ndarray]:
        raise TypeError("Categories are ranked for each of training.split_outputs().")

    def compute_replication(
        self, category_scores: np.ndarray, cohort: EvaluationCohort
    ) -> tuple[np.ndarray, np.ndarray]:
        raise TypeError("Categories are tested for each output of split_cohort(cohort).")
