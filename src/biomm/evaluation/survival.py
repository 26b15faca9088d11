"""The evaluator of a time to event. Pairs weighted by a Cox model control for the covariates."""

from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from scipy import stats

from biomm.data.dataset import TrainingSet
from biomm.evaluation import survival_metrics as metrics
from biomm.evaluation.base import (
    P_VALUE,
    UNDEFINED_ESTIMATE,
    UNDEFINED_TEST,
    Estimate,
    Evaluator,
    NullTest,
    PairedTest,
    TrainingPredictions,
)
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.decision import build_decision_tables
from biomm.evaluation.significance import (
    compute_paired_mean_test,
    compute_paired_test,
    compute_rank_residuals,
    compute_tail_probabilities,
    estimate_mean_uncertainty,
)
from biomm.evaluation.survival_tables import (
    build_calibration_table,
    build_kaplan_meier_table,
    compute_status,
)
from biomm.outcomes.base import Outcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.auc import compute_auc_interval, compute_auc_p_value
from biomm.stats.concordance import Pairs, create_uno_pairs
from biomm.stats.hazard_balancing import (
    ConditionalSampler,
    HazardModel,
    append_terms,
    create_balanced_pairs,
    fit_hazard_model,
)
from biomm.stats.kaplan_meier import fit_kaplan_meier
from biomm.stats.regression import LeastSquares
from biomm.stats.terms import build_spline_terms, select_regression_terms

CACHED_COHORT_COUNT = 8
RESIDUAL_DECIMALS = 9  # so that rounding error breaks no tie


class CovariateControl(NamedTuple):
    model: HazardModel
    strata: np.ndarray | None
    pairs: Pairs | None  # None if the covariates determine the outcome
    regression: LeastSquares  # of a score's ranks, on splines of the covariates


def _get_outcome(cohort: EvaluationCohort) -> SurvivalOutcome:
    return cast(SurvivalOutcome, cohort.outcome)


@lru_cache(CACHED_COHORT_COUNT)
def _fit_control(cohort: EvaluationCohort) -> CovariateControl:
    """Stratify by the batch variable that has most levels. Any others are covariates."""
    strata = None
    if cohort.batch_codes is not None:
        batch_codes = cohort.batch_codes[:, cohort.is_labeled]
        strata = max(batch_codes, key=lambda codes: len(np.unique(codes)))
    labels = cohort.outcome.labels
    model = fit_hazard_model(cohort.design, labels, strata)
    pairs = create_balanced_pairs(model.terms, labels, strata)
    regression = LeastSquares.fit(build_spline_terms(cohort.design))
    return CovariateControl(model, strata, pairs, regression)


def _residualize_ranks(scores: np.ndarray, regression: LeastSquares) -> np.ndarray:
    """Remove the covariates' part of `scores`, which would only add variance to balanced pairs."""
    residuals = regression.compute_residuals(stats.rankdata(scores) / len(scores))
    return residuals.round(RESIDUAL_DECIMALS)


@lru_cache(CACHED_COHORT_COUNT)
def _build_effect_terms(cohort: EvaluationCohort) -> np.ndarray:
    """Return the covariates as linear terms, with any nonlinear ones that the outcome demands."""
    design = cohort.design
    linear_terms = append_terms(design[:, :0], design[:, np.ptp(design, axis=0) > 0])
    model = fit_hazard_model(design, cohort.outcome.labels, terms=linear_terms)
    return LeastSquares.fit(model.terms).design[:, 1:]


def _extend_terms(terms: np.ndarray, scores: np.ndarray, cohort: EvaluationCohort) -> np.ndarray:
    """Append the functions of the covariates that `scores` follow."""
    return append_terms(
        terms, select_regression_terms(cohort.design, terms, stats.rankdata(scores))
    )


def _create_pairs(outcome: SurvivalOutcome) -> dict[str, Pairs]:
    """Return the pairs of each unadjusted concordance index that is defined."""
    pairs = {metrics.C_INDEX.column: Pairs.create(outcome.labels)}
    uno_pairs = create_uno_pairs(outcome.labels, outcome.horizon)
    return pairs | ({metrics.UNO_C_INDEX.column: uno_pairs} if uno_pairs.total_weight else {})


def _test_concordance(scores: np.ndarray, pairs: Pairs, cohort: EvaluationCohort) -> NullTest:
    fit = pairs.compute_influence(scores)
    estimate = Estimate(*compute_auc_interval(fit, cohort.sampling))
    return NullTest(estimate, compute_auc_p_value(fit, cohort.sampling))


class SurvivalEvaluator(Evaluator):
    discrimination_metric = metrics.C_INDEX
    adjusted_metric = metrics.BALANCED_C_INDEX
    within_batch_metric = metrics.WITHIN_BATCH_C_INDEX
    reestimated_metric = metrics.REESTIMATED_C_INDEX
    effect_metric = metrics.ADJUSTED_HAZARD_RATIO
    training_metric = metrics.OUT_OF_BAG_C_INDEX
    error_metric = metrics.BRIER
    table_metrics = (
        metrics.C_INDEX,
        metrics.BALANCED_C_INDEX,
        P_VALUE,
        metrics.UNO_C_INDEX,
        metrics.HAZARD_RATIO,
        metrics.BRIER,
        metrics.CALIBRATION_SLOPE,
        metrics.OBSERVED_EXPECTED_RATIO,
    )
    category_metrics = (metrics.OUT_OF_BAG_C_INDEX,)
    baseline_comparison = metrics.C_INDEX
    error_comparison = metrics.BRIER

    def describe_outcome(self, outcome: Outcome) -> dict[str, float]:
        """The median follow-up is by the reverse Kaplan-Meier method; NaN if it is not reached."""
        times, events = outcome.labels.T
        median = np.nan
        if len(outcome):
            curve = fit_kaplan_meier(np.column_stack([times, 1 - events]))
            median = next(iter(curve.times[curve.survival <= 0.5]), np.nan)
        event_count = int(events.sum())
        censored_count = len(outcome) - event_count
        return {"events": event_count, "censored": censored_count, "median_follow_up": median}

    def compute_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        outcome = _get_outcome(cohort)
        estimates = {"events": Estimate(outcome.events.sum()), "horizon": Estimate(outcome.horizon)}
        for column, pairs in _create_pairs(outcome).items():
            estimates[column] = _test_concordance(predictions[:, 0], pairs, cohort).estimate
        no_terms = np.empty((len(outcome), 0))
        hazard_ratio = metrics.estimate_hazard_ratio(predictions, no_terms, cohort)
        estimates[metrics.HAZARD_RATIO.column] = hazard_ratio
        if outcome.spans_horizon:
            estimates |= metrics.compute_horizon_metrics(predictions, cohort)
        return estimates

    def compute_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> float:
        *_, pairs, regression = _fit_control(cohort)
        if pairs is None:
            return np.nan
        return pairs.compute_concordance(_residualize_ranks(predictions[:, 0], regression))

    def test_adjusted_metric(self, predictions: np.ndarray, cohort: EvaluationCohort) -> NullTest:
        model, strata, pairs, regression = _fit_control(cohort)
        if pairs is None:
            return UNDEFINED_TEST
        scores = predictions[:, 0]
        terms = _extend_terms(model.terms, scores, cohort)
        if terms.shape != model.terms.shape:
            pairs = create_balanced_pairs(terms, cohort.outcome.labels, strata) or pairs
            selected = terms[:, model.terms.shape[1] :]
            regression = LeastSquares.fit(np.hstack([regression.design, selected]))
        return _test_concordance(_residualize_ranks(scores, regression), pairs, cohort)

    def estimate_effect(self, predictions: np.ndarray, cohort: EvaluationCohort) -> Estimate:
        if _fit_control(cohort).pairs is None:
            return UNDEFINED_ESTIMATE
        return metrics.estimate_hazard_ratio(predictions, _build_effect_terms(cohort), cohort)

    def compute_subset_metrics(
        self, predictions: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, Estimate]:
        outcome = _get_outcome(cohort)
        test = _test_concordance(predictions[:, 0], Pairs.create(outcome.labels), cohort)
        return {"events": Estimate(outcome.events.sum()), metrics.C_INDEX.column: test.estimate}

    def compute_permutation_p_values(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        permutation_count: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Run a conditional permutation test of the ranks' Cox score statistic."""
        model, _, pairs, _ = _fit_control(cohort)
        if pairs is None:
            return np.full(len(predictions), np.nan)
        sampler = ConditionalSampler.fit(model.terms, cohort.outcome.labels)
        # Regressing the model's terms out of the ranks keeps its estimation error out of the test.
        ranks = np.vstack(
            [
                compute_rank_residuals(
                    scores[None], _extend_terms(model.terms, scores, cohort), model.variances
                )
                for scores in predictions[..., 0]
            ]
        )
        residuals = sampler.compute_residuals(np.arange(len(cohort.outcome)))
        permuted = sampler.draw_statistics(ranks, permutation_count, rng)
        inflations = [
            estimate_mean_uncertainty(contributions, cohort.sampling).inflation
            for contributions in ranks * residuals
        ]
        return compute_tail_probabilities(ranks @ residuals, permuted, np.array(inflations))

    def compare_predictions(
        self, candidate: np.ndarray, reference: np.ndarray, cohort: EvaluationCohort
    ) -> dict[str, PairedTest]:
        outcome = _get_outcome(cohort)
        tests = {}
        if outcome.spans_horizon:
            differences = outcome.compute_errors(candidate) - outcome.compute_errors(reference)
            tests[metrics.BRIER.column] = compute_paired_mean_test(differences, cohort.sampling)
        for column, pairs in _create_pairs(outcome).items():
            first = pairs.compute_influence(candidate[:, 0])
            second = pairs.compute_influence(reference[:, 0])
            influence = first.influence - second.influence
            uncertainty = cohort.sampling.estimate_uncertainty(influence, first.shares)
            tests[column] = compute_paired_test(first.auc - second.auc, uncertainty)
        return tests

    def compute_covariate_scores(self, cohort: EvaluationCohort) -> np.ndarray:
        return stats.rankdata(_fit_control(cohort).model.fit.log_hazards)

    def compute_training_metrics(
        self, category_scores: np.ndarray, training: TrainingSet
    ) -> dict[str, np.ndarray]:
        pairs = Pairs.create(training.outcome.labels, *[training.sample_weight] * 2)
        values = list(map(pairs.compute_concordance, category_scores[..., 0]))
        return {metrics.OUT_OF_BAG_C_INDEX.column: np.array(values)}

    def compute_replication(
        self, category_scores: np.ndarray, cohort: EvaluationCohort
    ) -> tuple[np.ndarray, np.ndarray]:
        *_, pairs, regression = _fit_control(cohort)
        if pairs is None:
            undefined = np.full(len(category_scores), np.nan)
            return undefined, undefined
        fits = [
            pairs.compute_influence(_residualize_ranks(scores, regression))
            for scores in category_scores[..., 0]
        ]
        p_values = [compute_auc_p_value(fit, cohort.sampling) for fit in fits]
        return np.array([fit.auc for fit in fits]), np.array(p_values)

    def build_detail_tables(
        self,
        predictions: np.ndarray,
        cohort: EvaluationCohort,
        training: TrainingPredictions | None,
    ) -> dict[str, pd.DataFrame]:
        outcome = _get_outcome(cohort)
        risks = predictions[:, 0]
        groups = cohort.sample_groups
        training_risks = reference = None
        if training is not None:
            training_risks = training.predictions[:, 0]
            reference = training_risks, compute_status(cast(SurvivalOutcome, training.outcome))
        tables = {"kaplan_meier": build_kaplan_meier_table(risks, outcome, groups, training_risks)}
        if outcome.spans_horizon:
            tables["calibration"] = build_calibration_table(risks, outcome, groups)
            status = compute_status(outcome)
            tables |= build_decision_tables(risks, status, cohort.sampling, reference)
        return tables
