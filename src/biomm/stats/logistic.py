"""The sigmoid, and univariate logistic regression for many scores at once."""

from typing import NamedTuple

import numpy as np

MAX_NEWTON_STEPS = 25
TOLERANCE = 1e-7
CURVATURE_FLOOR = 1e-9


def compute_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    """As scipy.special.expit, whose import takes longer than a small job runs."""
    return 1 / (1 + np.exp(-np.maximum(log_odds, -80)))


class LogisticLine(NamedTuple):
    intercept: np.ndarray
    slope: np.ndarray
    nagelkerke_r2: np.ndarray


def fit_logistic_line(
    scores: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray
) -> LogisticLine:
    """Regress `labels` on each row of `scores`.

    A score that separates the classes has no finite estimate: its slope is that of the last step.
    """
    fractions = sample_weight / sample_weight.sum()
    base_rate = np.average(labels, weights=sample_weight)
    means = scores @ fractions
    scales = np.sqrt(np.square(scores - means[:, None]) @ fractions)
    scales[np.ptp(scores, axis=1) == 0] = np.inf
    x = (scores - means[:, None]) / scales[:, None]
    intercept = np.full(len(x), np.log(base_rate / (1 - base_rate)))
    slope = np.zeros(len(x))
    for _ in range(MAX_NEWTON_STEPS):
        probability = compute_sigmoid(intercept[:, None] + slope[:, None] * x)
        residuals = (labels - probability) * fractions
        curvature = probability * (1 - probability) * fractions
        gradient_0 = residuals.sum(axis=1)
        gradient_1 = (residuals * x).sum(axis=1)
        hessian_00 = curvature.sum(axis=1) + CURVATURE_FLOOR
        hessian_01 = (curvature * x).sum(axis=1)
        hessian_11 = (curvature * x * x).sum(axis=1) + CURVATURE_FLOOR
        steps = np.array(
            [
                hessian_11 * gradient_0 - hessian_01 * gradient_1,
                hessian_00 * gradient_1 - hessian_01 * gradient_0,
            ]
        ) / (hessian_00 * hessian_11 - hessian_01**2)
        steps /= np.maximum(np.abs(steps).max(axis=0) / np.maximum(np.abs(slope), 1), 1)
        intercept = intercept + steps[0]
        slope = slope + steps[1]
        if np.abs(steps).max() < TOLERANCE:
            break
    log_odds = intercept[:, None] + slope[:, None] * x
    loss = np.logaddexp(0, log_odds * (1 - 2 * labels)) @ fractions
    null_loss = -base_rate * np.log(base_rate) - (1 - base_rate) * np.log(1 - base_rate)
    r2 = np.expm1(2 * (loss - null_loss)) / np.expm1(-2 * null_loss)
    return LogisticLine(intercept - slope * means / scales, slope / scales, r2.clip(0, 1))
