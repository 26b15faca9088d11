"""Follow the regularization paths of all folds together."""

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_inline, compile_kernel
from biomm.learners.kernels.vectors import compute_dot, compute_products
from biomm.learners.penalized.layout import (
    FULL_PATH,
    PATH_COUNT,
    Paths,
    Problem,
)
from biomm.learners.penalized.solve import has_large_working_set, solve_path, update_residuals

UNPENALIZED_TOLERANCE = 1e-10  # no penalty damps the error of correlated covariates
EXTRAPOLATION_FACTOR = np.float32(0.95)  # of the step between the last two penalties
SCREENING_INTERVAL = 5  # of penalties, between passes over all features
MIN_RELATIVE_VARIANCE = 1e-5  # of the mean square; less is the rounding error of a constant


@compile_inline
def _add_to_working_set(paths: Paths, path: int, feature: int) -> None:
    paths.is_in_working_set[path, feature] = True
    paths.working_sets[path, paths.working_set_sizes[path]] = feature
    paths.working_set_sizes[path] += 1


@compile_kernel
def initialize_paths(problem: Problem, paths: Paths) -> float:
    """Fit the intercepts and the unpenalized features, and return the grid's first penalty."""
    l1_ratio = problem.penalty.l1_ratio
    unpenalized_count = problem.penalty.unpenalized_count
    compute_products(problem.values, paths.features, problem.weights, False, paths.means)
    compute_products(problem.values, paths.features, problem.weights, True, paths.scales)
    for path in range(PATH_COUNT):
        for feature in range(len(problem.values)):
            mean_square = paths.scales[path, feature]
            variance = mean_square - paths.means[path, feature] ** 2
            is_nonconstant = variance > MIN_RELATIVE_VARIANCE * mean_square
            scale = np.sqrt(variance) if l1_ratio > 0 else np.float32(1)
            paths.scales[path, feature] = scale if is_nonconstant else np.inf
        for feature in range(unpenalized_count):
            if paths.scales[path, feature] < np.inf:
                paths.scales[path, feature] = 0
                _add_to_working_set(paths, path, feature)
        mean = np.float64(compute_dot(problem.weights[path], problem.target))
        probability = min(max(mean, 1e-5), 1 - 1e-5)
        log_odds = np.log(probability / (1 - probability))
        paths.intercepts[path] = log_odds if problem.is_logistic else mean
        if unpenalized_count:
            solve_path(problem, paths, path, 0.0, UNPENALIZED_TOLERANCE)
            for feature in range(unpenalized_count):
                paths.previous_coefficients[path, feature] = paths.coefficients[path, feature]
        paths.previous_intercepts[path] = paths.intercepts[path]
        update_residuals(problem, paths, path)
    compute_products(problem.values, paths.features, paths.residuals, False, paths.gradients)
    max_gradient = 0.0
    for feature in range(unpenalized_count, len(problem.values)):
        gradient = abs(paths.gradients[FULL_PATH, feature]) / paths.scales[FULL_PATH, feature]
        max_gradient = max(max_gradient, gradient)
    return max_gradient / l1_ratio if l1_ratio > 0 else problem.penalty.grid_start


@compile_function
def _extend_working_set(paths: Paths, path: int, threshold: float) -> bool:
    """Add the candidates whose scaled gradient exceeds `threshold`. Return if any was new."""
    previous_size = paths.working_set_sizes[path]
    gradients = paths.gradients[path]
    scales = paths.scales[path]
    is_member = paths.is_in_working_set[path]
    for feature in paths.candidates[: paths.candidate_count[0]]:
        if abs(gradients[feature]) > np.float32(threshold) * scales[feature]:  # noqa: SIM102
            if not is_member[feature]:
                _add_to_working_set(paths, path, feature)
    return paths.working_set_sizes[path] > previous_size


@compile_function
def _extrapolate_coefficients(paths: Paths, path: int) -> None:
    """Warm-start by linear extrapolation, which saves about half of the sweeps."""
    coefficients = paths.coefficients[path]
    previous = paths.previous_coefficients[path]
    for feature in paths.working_sets[path, : paths.working_set_sizes[path]]:
        current = coefficients[feature]
        extrapolated = current + EXTRAPOLATION_FACTOR * (current - previous[feature])
        previous[feature] = current
        coefficients[feature] = extrapolated if extrapolated * current > 0 else 0
    intercept = paths.intercepts[path]
    if has_large_working_set(paths, path):
        step = intercept - paths.previous_intercepts[path]
        paths.intercepts[path] += EXTRAPOLATION_FACTOR * step
    paths.previous_intercepts[path] = intercept


@compile_function
def _screen_features(paths: Paths, threshold: float) -> None:
    """Set the candidates to the features whose scaled gradient exceeds `threshold` in any path."""
    count = 0
    for feature in paths.features:
        is_candidate = False
        for path in range(PATH_COUNT):
            limit = np.float32(threshold) * paths.scales[path, feature]
            is_candidate |= abs(paths.gradients[path, feature]) > limit
        paths.candidates[count] = feature
        count += is_candidate
    paths.candidate_count[0] = count


@compile_kernel
def advance_paths(
    problem: Problem, paths: Paths, penalty: float, tolerance: float, checks_all: bool
) -> None:
    """Solve every path at `penalty`, and check the KKT conditions of the candidates.

    `checks_all` checks every feature, and selects the candidates for the next SCREENING_INTERVAL
    penalties by the sequential strong rule (Tibshirani et al. 2012).
    """
    l1_penalty = problem.penalty.l1_ratio * penalty
    grid_ratio = problem.penalty.grid_ratio
    for path in range(PATH_COUNT):
        _extrapolate_coefficients(paths, path)
        _extend_working_set(paths, path, l1_penalty * (2 - 1 / grid_ratio))
        solve_path(problem, paths, path, penalty, tolerance)
    has_violations = l1_penalty > 0  # a ridge penalty has every feature in its working set
    while has_violations:
        features = paths.features if checks_all else paths.candidates[: paths.candidate_count[0]]
        compute_products(problem.values, features, paths.residuals, False, paths.gradients)
        if checks_all:
            _screen_features(paths, l1_penalty * (2 * grid_ratio**SCREENING_INTERVAL - 1))
            checks_all = False
        has_violations = False
        for path in range(PATH_COUNT):
            if _extend_working_set(paths, path, l1_penalty):
                solve_path(problem, paths, path, penalty, tolerance)
                has_violations = True
