"""Solve the SVM's dual problem by sequential minimal optimization (Fan, Chen and Lin 2005).

Importing scikit-learn's solver takes longer than fitting a category, in every job.
"""

from typing import NamedTuple

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_kernel
from biomm.stats.loss import Loss

TOLERANCE = 1e-3  # as in libsvm
EPSILON = 0.1  # of the epsilon-insensitive regression loss


class DualProblem(NamedTuple):
    """Minimize w K w / 2 - target . w over bounded weights w that sum to 0."""

    samples: np.ndarray  # each weight's row in K
    lower_bounds: np.ndarray
    upper_bounds: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray  # target - K w
    diagonal: np.ndarray


class DualSolution(NamedTuple):
    duals: np.ndarray  # one for each sample
    intercept: float
    has_converged: bool


@compile_function
def _find_extreme_residuals(problem: DualProblem) -> tuple[int, float, float]:
    """Return argmax and max over weights below their upper bound, and min above their lower."""
    max_index = 0
    max_residual = -np.inf
    min_residual = np.inf
    for index in range(len(problem.weights)):
        weight = problem.weights[index]
        residual = problem.residuals[index]
        if (residual if weight < problem.upper_bounds[index] else -np.inf) > max_residual:
            max_index = index
            max_residual = residual
        min_residual = min(
            min_residual, residual if weight > problem.lower_bounds[index] else np.inf
        )
    return max_index, max_residual, min_residual


@compile_function
def _select_second_weight(problem: DualProblem, row: np.ndarray, first: int) -> tuple[int, float]:
    """Return the weight to decrease with the largest gain, and the unconstrained step size."""
    second = 0
    gain = step = 0.0
    for index in range(len(problem.weights)):
        difference = max(problem.residuals[first] - problem.residuals[index], 0.0)
        violation = difference if problem.weights[index] > problem.lower_bounds[index] else 0.0
        kernel_value = row[problem.samples[index]]
        curvature = problem.diagonal[first] + problem.diagonal[index] - 2.0 * kernel_value
        curvature = max(curvature, 1e-12)
        if violation * violation > gain * curvature:
            second = index
            gain = violation * violation / curvature
            step = violation / curvature
    return second, step


@compile_kernel
def _optimize_weights(
    problem: DualProblem, gram: np.ndarray, max_iterations: int
) -> tuple[float, bool]:
    """Update pairs of weights. Return the middle feasible intercept, and whether it converged."""
    weights = problem.weights
    for _ in range(max_iterations):
        first, max_residual, min_residual = _find_extreme_residuals(problem)
        if max_residual - min_residual < TOLERANCE:
            return (max_residual + min_residual) / 2, True
        first_row = gram[problem.samples[first]]
        second, step = _select_second_weight(problem, first_row, first)
        second_row = gram[problem.samples[second]]
        first_slack = problem.upper_bounds[first] - weights[first]
        second_slack = weights[second] - problem.lower_bounds[second]
        step = min(step, first_slack, second_slack)
        # Computed from the bound, so that a weight that reaches it equals it exactly.
        weights[first] = problem.upper_bounds[first] - (first_slack - step)
        weights[second] = problem.lower_bounds[second] + (second_slack - step)
        for index in range(len(weights)):
            sample = problem.samples[index]
            problem.residuals[index] -= step * (np.float64(first_row[sample]) - second_row[sample])
    return (max_residual + min_residual) / 2, False


def solve_dual(
    gram: np.ndarray, target: np.ndarray, costs: np.ndarray, loss: Loss, max_iterations: int
) -> DualSolution:
    """Solve one resample. Classes are -1 and 1, and a cost of 0 excludes a sample."""
    samples = np.flatnonzero(costs).astype(np.uint32)
    signs = residuals = target[samples].astype(float)
    if loss == Loss.SQUARED:  # one weight for each side of the epsilon tube
        signs = np.repeat([1.0, -1.0], len(samples))
        samples = np.tile(samples, 2)
        residuals = target[samples] - EPSILON * signs
    bounds = signs * costs[samples]
    problem = DualProblem(
        samples=samples,
        lower_bounds=bounds.clip(max=0),
        upper_bounds=bounds.clip(min=0),
        weights=np.zeros(len(bounds)),
        residuals=residuals,
        diagonal=gram.diagonal()[samples].astype(float),
    )
    midpoint, has_converged = _optimize_weights(problem, gram, max_iterations)
    is_free = (problem.lower_bounds < problem.weights) & (problem.weights < problem.upper_bounds)
    intercept = residuals[is_free].mean() if is_free.any() else midpoint
    duals = np.bincount(samples, problem.weights, len(target))
    return DualSolution(duals, intercept, has_converged)
