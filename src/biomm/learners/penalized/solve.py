"""Solve one path at one penalty: Newton steps, each by coordinate descent on a working set."""

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_inline
from biomm.learners.kernels.lanes import (
    LANES,
    broadcast_scalar,
    load_vector,
    maximum,
    multiply_add,
    store_vector,
    sum_lanes,
)
from biomm.learners.kernels.random import draw_integer
from biomm.learners.kernels.vectors import (
    add_multiple,
    approximate_sigmoid,
    compute_dot,
    create_zero_vector,
    sum_row,
)
from biomm.learners.penalized.cox import update_cox_residuals
from biomm.learners.penalized.layout import Paths, Problem

MIN_VARIANCE = 1e-5  # a floor on p(1 - p), without which steps diverge for separable classes
MIN_CENTERED_FRACTION = np.float32(1e-4)  # of a sum of squares; less is rounding error
# Cyclic updates of many features that share a factor converge slowly. A random order and centering
# together save two thirds of the updates, so working sets above this size use them.
MAX_CYCLIC_SIZE = 32
MAX_SWEEPS = 1000  # in one Newton step; the next step continues from the result


@compile_function
def update_residuals(problem: Problem, paths: Paths, path: int) -> None:
    """Recompute the predictors, residuals and curvature from the current coefficients."""
    predictors = paths.predictors[path]
    coefficients = paths.coefficients[path]
    if problem.is_cox:  # its intercept only rescales the baseline hazard within a Newton step
        paths.intercepts[path] = 0
    predictors[:] = paths.intercepts[path]
    for feature in paths.working_sets[path, : paths.working_set_sizes[path]]:
        if coefficients[feature] != 0:
            add_multiple(predictors, problem.values[feature], coefficients[feature])
    if problem.is_cox:
        update_cox_residuals(
            problem.risk_sets,
            path,
            problem.target,
            problem.weights[path],
            predictors,
            paths.residuals[path],
            paths.curvature,
        )
        return
    for index in range(len(predictors) // LANES):
        fitted = load_vector(predictors, index)
        curvature = weights = load_vector(problem.weights[path], index)
        if problem.is_logistic:
            fitted = approximate_sigmoid(fitted)
            curvature = weights * maximum(fitted - fitted * fitted, MIN_VARIANCE)
        store_vector(paths.curvature, index, curvature)
        residuals = weights * (load_vector(problem.target, index) - fitted)
        store_vector(paths.residuals[path], index, residuals)


@compile_inline
def _compute_moments(row: np.ndarray, curvature: np.ndarray) -> tuple[np.float32, np.float32]:
    """Return the sums of `row` and of its squares, weighted by `curvature`."""
    sums = square_sums = create_zero_vector()
    for index in range(len(row) // LANES):
        values = load_vector(row, index)
        weighted = values * load_vector(curvature, index)
        sums = sums + weighted
        square_sums = multiply_add(weighted, values, square_sums)
    return sum_lanes(sums), sum_lanes(square_sums)


@compile_inline
def _shift_residuals(
    residuals: np.ndarray,
    row: np.ndarray,
    center: np.float32,
    curvature: np.ndarray,
    change: np.float32,
) -> None:
    offset = broadcast_scalar(center * change)
    for index in range(len(row) // LANES):
        steps = multiply_add(load_vector(row, index), -change, offset)
        shifted = multiply_add(steps, load_vector(curvature, index), load_vector(residuals, index))
        store_vector(residuals, index, shifted)


@compile_inline
def has_large_working_set(paths: Paths, path: int) -> bool:
    return paths.working_set_sizes[path] > MAX_CYCLIC_SIZE


@compile_inline
def _shuffle_working_set(paths: Paths, path: int) -> None:
    features = paths.working_sets[path]
    for index in range(1, paths.working_set_sizes[path]):
        other = draw_integer(paths.rng_state, index + 1)
        features[index], features[other] = features[other], features[index]


@compile_inline
def _update_intercept(paths: Paths, path: int, curvature_sum: np.float32) -> np.float32:
    """Return the decrease in the loss."""
    change = sum_row(paths.residuals[path]) / curvature_sum
    paths.intercepts[path] += change
    add_multiple(paths.residuals[path], paths.curvature, -change)
    return curvature_sum * change * change


@compile_function
def _sweep_coordinates(
    problem: Problem, paths: Paths, path: int, penalty: float, is_first_sweep: bool
) -> float:
    """Update each coefficient once, and return the largest decrease in the loss.

    Only the first sweep of a Newton step visits the coefficients that are 0. In a large working
    set, each update also moves the intercept, as if the feature were centered under the curvature.
    """
    residuals = paths.residuals[path]
    coefficients = paths.coefficients[path]
    l1_penalty = np.float32(penalty * problem.penalty.l1_ratio)
    l2_penalty = np.float32(penalty * (1 - problem.penalty.l1_ratio))
    curvature_sum = sum_row(paths.curvature)
    max_decrease = np.float32(0)
    is_large = has_large_working_set(paths, path)
    if is_large:
        _shuffle_working_set(paths, path)
        max_decrease = _update_intercept(paths, path, curvature_sum)
    intercept_change = np.float32(0)
    for feature in paths.working_sets[path, : paths.working_set_sizes[path]]:
        old = coefficients[feature]
        if old == 0 and not is_first_sweep:
            continue
        row = problem.values[feature]
        scale = paths.scales[path, feature]
        gradient = compute_dot(row, residuals)
        if old == 0 and abs(gradient) <= l1_penalty * scale:
            continue
        if is_first_sweep:
            total, square_sum = _compute_moments(row, paths.curvature)
            paths.centers[feature] = total / curvature_sum if is_large else np.float32(0)
            centered_sum = square_sum - total * paths.centers[feature]
            paths.hessian_diagonal[feature] = max(centered_sum, MIN_CENTERED_FRACTION * square_sum)
        hessian = paths.hessian_diagonal[feature]
        gradient += hessian * old
        thresholded = gradient - min(max(gradient, -l1_penalty * scale), l1_penalty * scale)
        new = thresholded * (np.float32(1) / (hessian + l2_penalty * scale * scale))
        coefficients[feature] = new
        _shift_residuals(residuals, row, paths.centers[feature], paths.curvature, new - old)
        intercept_change -= paths.centers[feature] * (new - old)
        max_decrease = max(max_decrease, hessian * (new - old) * (new - old))
    paths.intercepts[path] += intercept_change
    if is_large:
        return max_decrease
    return max(max_decrease, _update_intercept(paths, path, curvature_sum))


@compile_function
def solve_path(problem: Problem, paths: Paths, path: int, penalty: float, tolerance: float) -> None:
    """Iterate until the first sweep of a Newton step decreases the loss by under `tolerance`."""
    for _ in range(problem.max_iterations):
        update_residuals(problem, paths, path)
        if _sweep_coordinates(problem, paths, path, penalty, True) < tolerance:
            return
        for _ in range(MAX_SWEEPS):
            if _sweep_coordinates(problem, paths, path, penalty, False) < tolerance:
                break
    paths.has_reached_limit[path] = True
