"""What follows from acting on a score above a threshold: accuracy, and net benefit.

A sample enters through a case weight and a control weight. They are 1 and 0 for an observed class,
and inverse probabilities of censoring for the status at a horizon.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import special

from biomm.stats.variance import TAIL_PROBABILITY, Sampling

RISK_THRESHOLDS = np.arange(1, 100) / 100
REQUIRED_RATE = 0.9  # the sensitivity, or the specificity, of the two one-sided rules


class Status(NamedTuple):
    case_weight: np.ndarray
    control_weight: np.ndarray


def estimate_proportion(
    is_success: np.ndarray, weights: np.ndarray, sampling: Sampling
) -> tuple[float, float, float]:
    """Return the weighted mean of `is_success`, and Wilson's interval at the effective size."""
    if not weights.any():
        return np.nan, np.nan, np.nan
    fractions = weights / weights.sum()
    rate = float(np.average(is_success, weights=weights))
    inflation = sampling.estimate_uncertainty(fractions * (is_success - rate)).inflation
    shrinkage = (special.ndtri(TAIL_PROBABILITY) * inflation) ** 2 * (fractions @ fractions)
    center = rate + shrinkage / 2
    margin = np.sqrt(shrinkage * rate * (1 - rate) + shrinkage**2 / 4)
    low, high = np.array([center - margin, center + margin]) / (1 + shrinkage)
    return rate, float(low.clip(0, rate)), float(high.clip(rate, 1))


def _sum_above(scores: np.ndarray, status: Status, thresholds: np.ndarray) -> np.ndarray:
    """Return the cases' and the controls' weights of the scores above each of `thresholds`."""
    order = np.argsort(scores)
    cumulative = np.pad(np.array(status, float)[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
    return cumulative[:, -1:] - cumulative[:, np.searchsorted(scores[order], thresholds, "right")]


def compute_net_benefit(risks: np.ndarray, status: Status, thresholds: np.ndarray) -> np.ndarray:
    """Return the net benefit (Vickers and Elkin 2006) of treating `risks` above each threshold."""
    true_positives, false_positives = _sum_above(risks, status, thresholds) / np.sum(status)
    return true_positives - false_positives * thresholds / (1 - thresholds)


def select_thresholds(scores: np.ndarray, status: Status) -> dict[str, float]:
    """Return each rule's threshold, midway between two scores. Higher scores are positive."""
    distinct = np.unique(scores)
    if len(distinct) < 2 or not np.any(status, axis=1).all():
        return {}
    candidates = np.concatenate(
        [[np.nextafter(distinct[0], -np.inf)], (distinct[1:] + distinct[:-1]) / 2, distinct[-1:]]
    )
    rates = _sum_above(scores, status, candidates) / np.sum(status, axis=1, keepdims=True)
    sensitivity, specificity = rates[0].round(12), (1 - rates[1]).round(12)
    return {
        "youden": candidates[1 + (sensitivity + specificity)[1:-1].argmax()],
        f"sensitivity_{REQUIRED_RATE * 100:.0f}": candidates[sensitivity >= REQUIRED_RATE][-1],
        f"specificity_{REQUIRED_RATE * 100:.0f}": candidates[specificity >= REQUIRED_RATE][0],
    }
