"""Select the penalty by the loss of the folds, with early stopping."""

import numpy as np

from biomm.learners.kernels.compile import compile_function, compile_kernel
from biomm.learners.kernels.vectors import compute_dot, sum_row
from biomm.learners.penalized.cox import compute_cox_loss
from biomm.learners.penalized.layout import (
    FOLD_COUNT,
    FULL_PATH,
    Paths,
    Problem,
)
from biomm.learners.penalized.path import SCREENING_INTERVAL, advance_paths, initialize_paths

TOLERANCE = 1e-7  # as in glmnet
STOPPING_MARGIN = 0.01  # early stopping requires this relative increase over the best loss
# A Cox path ends at this standard deviation of the log hazard, where Harrell's C is about 0.93.
# Beyond it, Newton steps converge slowly and hazards leave the range of `approximate_exp`.
MAX_LOG_HAZARD_DEVIATION = 5.0
MAX_LOG_LOSS = 11.5  # of one sample: glmnet clips probabilities to [1e-5, 1 - 1e-5]


@compile_function
def _compute_loss(problem: Problem, predictors: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted logistic or squared loss."""
    loss = 0.0
    for sample in range(len(weights)):
        if weights[sample] > 0:
            target = problem.target[sample]
            predictor = np.float64(predictors[sample])
            if problem.is_logistic:
                log_loss = np.log1p(np.exp(predictor * (1 - 2 * target)))
                loss += weights[sample] * min(log_loss, MAX_LOG_LOSS)
            else:
                loss += weights[sample] * (target - predictor) ** 2
    return loss


@compile_function
def _compute_validation_loss(problem: Problem, paths: Paths) -> float:
    """Return the loss of the held-out samples, summed over the folds.

    A fold's Cox loss is that of all samples less that of its training samples (Verweij and van
    Houwelingen 1993), up to a constant, because a fold's own risk sets are too small.
    """
    risk_sets, events, weights = problem.risk_sets, problem.target, problem.weights
    loss = 0.0
    for fold in range(FOLD_COUNT):
        predictors = paths.predictors[fold]
        if problem.is_cox:
            full_path = np.int64(FULL_PATH)  # a literal would compile the function again
            loss += compute_cox_loss(risk_sets, full_path, events, weights[full_path], predictors)
            training_loss = compute_cox_loss(risk_sets, fold, events, weights[fold], predictors)
            loss -= (1.0 - sum_row(problem.validation_weights[fold])) * training_loss
        else:
            loss += _compute_loss(problem, predictors, problem.validation_weights[fold])
    return loss


@compile_function
def _is_saturated(problem: Problem, paths: Paths, loss_scale: float) -> bool:
    """Return whether the full path fits its samples almost perfectly."""
    predictors = paths.predictors[FULL_PATH]
    weights = problem.weights[FULL_PATH]
    if not problem.is_cox:
        return _compute_loss(problem, predictors, weights) < loss_scale / 1000
    mean = compute_dot(weights, predictors)
    variance = 0.0
    for sample in range(len(weights)):
        variance += weights[sample] * (predictors[sample] - mean) ** 2
    return variance > MAX_LOG_HAZARD_DEVIATION**2


@compile_function
def _copy_solution(paths: Paths, feature_count: int, solution: np.ndarray) -> None:
    for feature in range(feature_count):
        solution[feature] = paths.coefficients[FULL_PATH, feature]
    solution[-1] = paths.intercepts[FULL_PATH]


@compile_kernel
def cross_validate_penalty(
    problem: Problem, paths: Paths, n_iter_no_change: int, solution: np.ndarray
) -> int:
    """Return the best penalty's index, and write its coefficients and intercept to `solution`."""
    penalty = initialize_paths(problem, paths)
    _copy_solution(paths, len(problem.values), solution)
    if not penalty > 1e-6:
        return 0
    full_weights = problem.weights[FULL_PATH]
    if problem.is_cox:  # its loss has an arbitrary offset, so the event fraction sets the scale
        loss_scale = np.float64(compute_dot(full_weights, problem.target))
    else:
        loss_scale = _compute_loss(problem, paths.predictors[FULL_PATH], full_weights)
    best_loss = np.inf
    best_index = 0
    for index in range(problem.penalty.grid_size):
        checks_all = index % SCREENING_INTERVAL == 0
        advance_paths(problem, paths, penalty, TOLERANCE * loss_scale, checks_all)
        loss = paths.validation_losses[index] = _compute_validation_loss(problem, paths)
        if loss < best_loss:
            best_loss = loss
            best_index = index
            # At the first L1 penalty, a nonzero coefficient is rounding error.
            if index > 0 or problem.penalty.l1_ratio == 0:
                _copy_solution(paths, len(problem.values), solution)
        margin = STOPPING_MARGIN * (2 * loss_scale if problem.is_cox else best_loss)
        if index - best_index >= n_iter_no_change and loss > best_loss + margin:
            break
        if _is_saturated(problem, paths, loss_scale):
            break
        penalty *= problem.penalty.grid_ratio
    return best_index
