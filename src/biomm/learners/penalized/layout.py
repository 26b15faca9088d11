"""The memory layout of one resample's cross-validation: a path for each fold, and the full path."""

from typing import NamedTuple

import numpy as np

from biomm.learners.kernels.memory import allocate_aligned, pad_rows, take_columns
from biomm.learners.penalized.cox import (
    RiskSets,
    build_risk_sets,
    create_empty_risk_sets,
    sort_risk_sets,
)
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples, assign_stratified_folds

FOLD_COUNT = 10
FULL_PATH = FOLD_COUNT  # the index of the path that holds nothing out
PATH_COUNT = FOLD_COUNT + 1
PADDED_PATH_COUNT = 12  # compute_products takes a multiple of 3


class Penalty(NamedTuple):
    """The form of the penalty, and the geometric grid of its strengths."""

    l1_ratio: float  # at 0, features are penalized on their input scale
    unpenalized_count: int  # of leading features
    grid_size: int
    grid_ratio: float  # of each strength to the previous one
    grid_start: float = 0.0  # for l1_ratio 0; otherwise the smallest that selects no feature


class Problem(NamedTuple):
    """The in-bag samples. The sample axis is zero-padded to a multiple of LANES."""

    values: np.ndarray  # features x samples
    target: np.ndarray  # under Loss.COX, the event indicator
    weights: np.ndarray  # paths x samples; a row sums to 1, and is 0 in the path's fold
    validation_weights: np.ndarray  # folds x samples; 0 outside the fold
    risk_sets: RiskSets  # empty unless is_cox
    penalty: Penalty
    is_logistic: bool
    is_cox: bool
    max_iterations: int


class Paths(NamedTuple):
    coefficients: np.ndarray  # paths x features
    previous_coefficients: np.ndarray  # at the previous penalty
    intercepts: np.ndarray
    previous_intercepts: np.ndarray
    means: np.ndarray  # paths x features
    # Penalty factors: each path's own standard deviations. Infinite for a constant feature, and
    # 0 for an unpenalized one.
    scales: np.ndarray
    gradients: np.ndarray  # paths x features
    working_sets: np.ndarray  # paths x features: lists of feature indices
    working_set_sizes: np.ndarray
    is_in_working_set: np.ndarray
    features: np.ndarray  # all feature indices
    candidates: np.ndarray  # a list of the features that may enter before the next screening
    candidate_count: np.ndarray  # one element
    predictors: np.ndarray  # paths x samples: the linear predictor
    residuals: np.ndarray  # paths x samples, weighted
    curvature: np.ndarray  # of the loss at each sample, for the current path
    centers: np.ndarray  # each feature's mean under the curvature
    hessian_diagonal: np.ndarray  # for the current path
    rng_state: np.ndarray  # of the order of updates
    has_reached_limit: np.ndarray  # whether a path reached max_iterations at any penalty
    validation_losses: np.ndarray  # at each penalty; NaN after early stopping


def assign_inner_folds(target: np.ndarray, resamples: Resamples, index: int) -> np.ndarray:
    """Return the fold index of each in-bag sample of resample `index`."""
    in_bag = np.flatnonzero(resamples.counts[index])
    groups = None
    # A single in-bag group cannot be held out, so its samples are split.
    if resamples.sample_groups is not None and np.ptp(resamples.sample_groups[in_bag]) > 0:
        groups = resamples.sample_groups[in_bag]
    if target.ndim == 2:
        target = target[:, 1]  # the event indicator
    rng = np.random.default_rng(resamples.seeds[index])
    return assign_stratified_folds(target[in_bag], FOLD_COUNT, rng, groups)


def build_problem(
    values: np.ndarray,
    target: np.ndarray,
    loss: Loss,
    resample: Resamples,
    penalty: Penalty,
    max_iterations: int,
) -> Problem:
    """Select the in-bag samples of `resample`, which holds one resample."""
    in_bag = np.flatnonzero(resample.counts[0])
    folds = assign_inner_folds(target, resample, 0)
    if loss == Loss.COX:
        times, target = target.T
        strata = np.zeros(len(times), int) if resample.strata is None else resample.strata
        order = sort_risk_sets(times[in_bag], strata[in_bag])
        in_bag, folds = in_bag[order], folds[order]
    counts = resample.counts[0, in_bag]
    training_counts = np.where(folds == np.arange(PADDED_PATH_COUNT)[:, None], 0, counts)
    weights = training_counts / training_counts.sum(axis=1, keepdims=True)
    risk_sets = create_empty_risk_sets()
    if loss == Loss.COX:
        risk_sets = build_risk_sets(times[in_bag], strata[in_bag], weights * target[in_bag])
    return Problem(
        values=take_columns(values, in_bag),
        target=pad_rows(target[in_bag]),
        weights=pad_rows(weights),
        validation_weights=pad_rows((counts - training_counts[:FOLD_COUNT]) / counts.sum()),
        risk_sets=risk_sets,
        penalty=penalty,
        is_logistic=loss == Loss.LOGISTIC,
        is_cox=loss == Loss.COX,
        max_iterations=max_iterations,
    )


def allocate_paths(problem: Problem) -> Paths:
    feature_count, sample_count = problem.values.shape
    shape = (PADDED_PATH_COUNT, feature_count)
    predictors, residuals = allocate_aligned((2, PADDED_PATH_COUNT, sample_count), np.float32)
    return Paths(
        coefficients=np.zeros(shape, np.float32),
        previous_coefficients=np.zeros(shape, np.float32),
        intercepts=np.zeros(PADDED_PATH_COUNT, np.float32),
        previous_intercepts=np.zeros(PADDED_PATH_COUNT, np.float32),
        means=np.zeros(shape, np.float32),
        scales=np.zeros(shape, np.float32),
        gradients=np.zeros(shape, np.float32),
        working_sets=np.zeros(shape, np.uint32),
        working_set_sizes=np.zeros(PADDED_PATH_COUNT, np.int64),
        is_in_working_set=np.zeros(shape, np.bool_),
        features=np.arange(feature_count, dtype=np.uint32),
        candidates=np.arange(feature_count, dtype=np.uint32),
        candidate_count=np.array([feature_count]),
        predictors=predictors,
        residuals=residuals,
        curvature=allocate_aligned((sample_count,), np.float32),
        centers=np.zeros(feature_count, np.float32),
        hessian_diagonal=np.zeros(feature_count, np.float32),
        rng_state=np.zeros(1, np.uint64),
        has_reached_limit=np.zeros(PATH_COUNT, np.bool_),
        validation_losses=np.full(problem.penalty.grid_size, np.nan),
    )
