"""Fit a learner to a training set, and turn its scores into predictions."""

import numpy as np

from biomm.data.dataset import TrainingSet
from biomm.learners.base import FittedLearner, Learner
from biomm.outcomes.base import Calibration
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples, draw_full_samples


def normalize_importances(importances: np.ndarray) -> np.ndarray:
    """Scale `importances` to sum to 1, unless all are 0."""
    return importances / (importances.sum() or 1)


def fit_learner(
    learner: Learner, values: np.ndarray, training: TrainingSet, resamples: Resamples
) -> FittedLearner:
    """Fit the best objective that `learner` accepts. Pooled cohorts are Cox strata."""
    target, loss = training.outcome.get_objective(learner.losses)
    if loss is Loss.COX and np.ptp(training.data.cohort_codes):
        strata = np.unique(training.data.cohort_codes, return_inverse=True)[1]
        resamples = resamples._replace(strata=strata)
    return learner.fit(values, target, loss, resamples)


def fit_final_learner(
    learner: Learner,
    values: np.ndarray,
    training: TrainingSet,
    repeat_count: int,
    rng: np.random.Generator,
) -> FittedLearner:
    """Fit `values` `repeat_count` times, each on a new rounding of the sample weights."""
    resamples = draw_full_samples(training.sample_weight, repeat_count, rng, training.sample_groups)
    return fit_learner(learner, values, training, resamples)


def fit_risk_calibration(
    out_of_fold_scores: np.ndarray, learner: Learner, training: TrainingSet
) -> Calibration | None:
    """Return the line from the scores of `learner` to the risk of an event by the horizon.

    It is None for other outcome types, whose learners predict the outcome itself.
    """
    outcome = training.outcome
    if not isinstance(outcome, SurvivalOutcome):
        return None
    _, loss = outcome.get_objective(learner.losses)
    return outcome.fit_calibration(
        out_of_fold_scores, training.sample_weight, loss, training.data.cohort_codes
    )


def apply_risk_calibration(scores: np.ndarray, calibration: Calibration | None) -> np.ndarray:
    if calibration is None:
        return scores
    return SurvivalOutcome.apply_inverse_link(calibration.intercept + calibration.slope * scores)
