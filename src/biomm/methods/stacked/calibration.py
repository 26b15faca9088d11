"""Calibrate each output on out-of-fold scores, and several classes jointly."""

import numpy as np
from scipy.optimize import minimize

from biomm.outcomes.base import Calibration, Outcome

# The prior standard deviation of a joint change to a class's intercept, or to its log slope.
PRIOR_SCALES = np.array([[2.0], [0.5]])


def fit_calibrations(
    outcome: Outcome, scores: np.ndarray, sample_weight: np.ndarray
) -> list[Calibration]:
    """Calibrate the centered `scores`, outputs x samples.

    Normalizing calibrated one-against-rest probabilities makes them underconfident, if a class
    lies between others. So the lines are then fitted to the likelihood of the merged ones.
    """
    calibrations = [
        part.fit_calibration(row, sample_weight)
        for part, row in zip(outcome.split_outputs(), scores, strict=True)
    ]
    if len(calibrations) == 1:
        return calibrations
    initial_intercepts, initial_slopes = np.transpose(calibrations)
    indicators = outcome.compute_targets()

    def compute_lines(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shifts, log_factors = PRIOR_SCALES * parameters.reshape(2, -1)
        return initial_intercepts + shifts, initial_slopes * np.exp(log_factors)

    def compute_loss(parameters: np.ndarray) -> float:
        intercepts, slopes = compute_lines(parameters)
        merged = outcome.merge_outputs(outcome.apply_inverse_link(intercepts + slopes * scores.T))
        log_likelihood = sample_weight @ (indicators * np.log(merged)).sum(axis=1)
        return (parameters @ parameters / 2 - log_likelihood) / len(sample_weight)

    result = minimize(compute_loss, np.zeros(2 * len(scores)), method="L-BFGS-B")
    return [Calibration(*line) for line in np.transpose(compute_lines(result.x)).tolist()]
