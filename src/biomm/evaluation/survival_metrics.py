"""The metrics of a time-to-event outcome: their labels, hazard ratios, and those of the horizon."""

from functools import partial
from typing import cast

import numpy as np
from scipy import stats

from biomm.evaluation.base import UNDEFINED_ESTIMATE, Estimate, Metric
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.significance import compute_paired_mean_test
from biomm.evaluation.survival_tables import estimate_observed_risk
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import fit_cox
from biomm.stats.risk_sets import censor_labels

EFFECT_PENALTY = 1e-4  # on standardized terms; it only keeps a hazard ratio finite
MIN_SCORE_SCALE = 1e-9  # of log hazards; less is rounding error

_create_concordance = partial(Metric, null_value=0.5, has_interval=True)
_create_ratio = partial(Metric, null_value=1, has_interval=True)

C_INDEX = _create_concordance("c_index", "C-index", "C-index")
UNO_C_INDEX = _create_concordance("uno_c_index", "Uno's C", "Uno's C")
BALANCED_C_INDEX = _create_concordance("balanced_c_index", "Balanced C-index", "balanced C-index")
WITHIN_BATCH_C_INDEX = _create_concordance(
    "within_batch_c_index", "C-index within batches", "C-index within batches"
)
REESTIMATED_C_INDEX = _create_concordance(
    "reestimated_c_index", "C-index given re-estimated covariates", "balanced C-index"
)
OUT_OF_BAG_C_INDEX = Metric(
    "oob_c_index", "Out-of-bag C-index", "out-of-bag C-index", article="an", null_value=0.5
)
HAZARD_RATIO = _create_ratio("hazard_ratio_per_sd", "Hazard ratio per SD", "hazard ratio")
ADJUSTED_HAZARD_RATIO = _create_ratio(
    "adjusted_hazard_ratio_per_sd", "Adjusted hazard ratio per SD", "hazard ratio"
)
BRIER = Metric("brier", "Brier score", "Brier score", has_interval=True, higher_is_better=False)
SCALED_BRIER = Metric("scaled_brier", "Scaled Brier score", "scaled Brier score", null_value=0)
CALIBRATION_SLOPE = Metric("calibration_slope", "Calibration slope", "calibration slope")
OBSERVED_EXPECTED_RATIO = Metric(
    "observed_expected_ratio",
    "Observed / expected",
    "ratio of observed to expected risk",
    has_interval=True,
)


def estimate_hazard_ratio(
    predictions: np.ndarray, terms: np.ndarray, cohort: EvaluationCohort
) -> Estimate:
    """Use the larger of the model's and the robust standard error."""
    outcome = cohort.outcome
    scores = outcome.apply_link(predictions[:, 0])
    if scores.std() < MIN_SCORE_SCALE:
        return UNDEFINED_ESTIMATE
    terms = np.column_stack([terms, stats.zscore(scores, ddof=1)])
    fit = fit_cox(terms, outcome.labels, penalty=EFFECT_PENALTY)
    scales = np.sqrt(outcome.labels[:, 1] + fit.expected_events)
    uncertainty = cohort.sampling.estimate_uncertainty(fit.influence[:, -1], scales)
    margin = uncertainty.critical_value * max(
        uncertainty.standard_error, uncertainty.inflation * np.sqrt(fit.covariance[-1, -1])
    )
    with np.errstate(over="ignore"):
        return Estimate(*np.exp(fit.coefficients[-1] + np.array([0, -margin, margin])))


def compute_horizon_metrics(
    predictions: np.ndarray, cohort: EvaluationCohort
) -> dict[str, Estimate]:
    outcome = cast(SurvivalOutcome, cohort.outcome)
    errors = outcome.compute_errors(predictions)
    brier = compute_paired_mean_test(errors, cohort.sampling)
    observed = estimate_observed_risk(outcome, cohort.sample_groups)
    estimates = {
        BRIER.column: Estimate(brier.difference, max(brier.low, 0), min(brier.high, 1)),
        SCALED_BRIER.column: Estimate(1 - errors.mean() / (observed.value * (1 - observed.value))),
        OBSERVED_EXPECTED_RATIO.column: Estimate(*np.array(observed) / predictions.mean()),
    }
    scores = outcome.apply_link(predictions)
    if (scale := scores.std()) >= MIN_SCORE_SCALE:
        labels = censor_labels(outcome.labels, outcome.horizon)
        (slope,) = fit_cox(scores / scale, labels, penalty=EFFECT_PENALTY).coefficients / scale
        estimates[CALIBRATION_SLOPE.column] = Estimate(slope)
    return estimates
