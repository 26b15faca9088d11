"""The Cox partial likelihood, with Breslow's method for ties.

With that method, a weight of 2 equals a repeated sample, so counts can be weights. Samples are
sorted by stratum and then by descending time, so that a risk set is a prefix of its stratum.
"""

from typing import NamedTuple

import numpy as np

from biomm.learners.kernels.compile import compile_function
from biomm.learners.kernels.lanes import LANES, load_vector, maximum, store_vector
from biomm.learners.kernels.memory import allocate_aligned, pad_rows
from biomm.learners.kernels.vectors import approximate_exp, clip_exponent, compute_dot

# A floor on the expected events of a sample with an event. The earliest events expect about
# 1 / sample_count, so a Newton step on a feature with an outlier among them would overshoot.
MIN_EVENT_CURVATURE = 0.1
MIN_CURVATURE = 1e-5  # a sample that is censored before the first event has none
MIN_RISK = 1e-30  # an empty risk set has no events, so this only avoids 0 / 0


class RiskSets(NamedTuple):
    stratum_bounds: np.ndarray  # each stratum's first index, then the sample count
    tied_events: np.ndarray  # paths x samples: each time's weighted events, at its last sample
    hazards: np.ndarray  # workspace: each sample's weight times its relative hazard
    sums: np.ndarray  # workspace: cumulative sums


def sort_risk_sets(times: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return the sample order that `build_risk_sets` requires."""
    return np.lexsort((-times, strata))


def build_risk_sets(times: np.ndarray, strata: np.ndarray, event_weights: np.ndarray) -> RiskSets:
    """`event_weights` is paths x samples, and 0 for a censored sample."""
    is_new_stratum = np.append(True, strata[1:] != strata[:-1])
    tie_starts = np.flatnonzero(is_new_stratum | np.append(True, times[1:] != times[:-1]))
    tie_ends = np.append(tie_starts[1:], len(times)) - 1
    tied_events = np.zeros_like(event_weights)
    tied_events[:, tie_ends] = np.add.reduceat(event_weights, tie_starts, axis=1)
    tied_events = pad_rows(tied_events)
    hazards, sums = allocate_aligned((2, tied_events.shape[1]), np.float32)
    bounds = np.append(np.flatnonzero(is_new_stratum), len(times)).astype(np.uint32)
    return RiskSets(bounds, tied_events, hazards, sums)


def create_empty_risk_sets() -> RiskSets:
    """Return a placeholder of the same numba type, so that one kernel serves every loss."""
    return RiskSets(np.zeros(0, np.uint32), np.zeros((0, 0), np.float32), *np.zeros((2, 0), "f4"))


@compile_function
def _sum_risk_sets(risk_sets: RiskSets, predictors: np.ndarray, weights: np.ndarray) -> None:
    """Set `hazards`, and set `sums` to their cumulative sum within each stratum."""
    bounds, _, hazards, sums = risk_sets
    for index in range(len(predictors) // LANES):
        relative_hazards = approximate_exp(load_vector(predictors, index))
        store_vector(hazards, index, relative_hazards * load_vector(weights, index))
    for stratum in range(len(bounds) - 1):
        total = MIN_RISK
        for sample in range(bounds[stratum], bounds[stratum + 1]):
            total += hazards[sample]
            sums[sample] = total


@compile_function
def update_cox_residuals(
    risk_sets: RiskSets,
    path: int,
    events: np.ndarray,
    weights: np.ndarray,
    predictors: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
) -> None:
    """Set the weighted martingale `residuals`, and the `curvature` at a fixed baseline hazard.

    That curvature is the expected event count, and is an upper bound on the Hessian.
    """
    _sum_risk_sets(risk_sets, predictors, weights)
    bounds, tied_events, hazards, sums = risk_sets
    for index in range(len(predictors) // LANES):
        risks = maximum(load_vector(sums, index), MIN_RISK)
        store_vector(sums, index, load_vector(tied_events[path], index) / risks)
    for stratum in range(len(bounds) - 1):
        baseline_hazard = 0.0
        for offset in range(bounds[stratum + 1] - bounds[stratum]):
            sample = np.uint32(bounds[stratum + 1] - 1 - offset)
            baseline_hazard += sums[sample]
            sums[sample] = baseline_hazard
    for index in range(len(predictors) // LANES):
        sample_weights = load_vector(weights, index)
        observed = sample_weights * load_vector(events, index)
        expected = load_vector(hazards, index) * load_vector(sums, index)
        store_vector(residuals, index, observed - expected)
        floor = observed * MIN_EVENT_CURVATURE + sample_weights * MIN_CURVATURE
        store_vector(curvature, index, maximum(expected, floor))


@compile_function
def compute_cox_loss(
    risk_sets: RiskSets, path: int, events: np.ndarray, weights: np.ndarray, predictors: np.ndarray
) -> float:
    """Return the negative log partial likelihood of the samples that `path` is fitted on."""
    _sum_risk_sets(risk_sets, predictors, weights)
    _, tied_events, hazards, sums = risk_sets
    loss = 0.0
    for sample in range(len(weights)):
        if tied_events[path, sample] > 0:
            loss += np.float64(tied_events[path, sample]) * np.log(sums[sample])
    for index in range(len(predictors) // LANES):
        # Clipped as in the risk sets, or an outlier with an event would have a negative loss.
        clipped = clip_exponent(load_vector(predictors, index))
        store_vector(hazards, index, clipped * load_vector(events, index))
    return loss - compute_dot(hazards, weights)
