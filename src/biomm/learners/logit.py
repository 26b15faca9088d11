"""Logistic regression with a fixed ridge penalty: scikit-learn's C = 1 on standardized features.

The squared loss gives ridge regression with the same penalty. All resamples are solved together by
nonlinear conjugate gradients, so that an iteration of all of them is one matrix product. The
solver works on dual coefficients, one for each training sample.

The Cox loss gives ridge Cox regression, whose penalty is cross-validated.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biomm.learners.base import FittedLearner, Learner, count_bytes
from biomm.learners.convergence import warn_iteration_limit
from biomm.learners.target import compute_resample_means, find_nonconstant_resamples
from biomm.stats.logistic import compute_sigmoid
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer
lazy from biomm.learners.penalized.ridge import CrossValidatedRidge

TOLERANCE = 1e-5  # of the gradient's norm, relative to its initial norm
MAX_LOG_ODDS_STEP = 8  # the trust region of a Newton step in the line search

type LinearOperator = Callable[[np.ndarray], np.ndarray]


def _compute_row_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rs,rs->r", first, second)[:, None]


def _create_gram_operator(values: np.ndarray) -> LinearOperator:
    """Return the product with values.T @ values, in whichever order takes fewer operations."""
    feature_count, sample_count = values.shape
    if 2 * feature_count <= sample_count:
        return lambda duals: (duals @ values.T) @ values
    gram = values.T @ values
    return lambda duals: duals @ gram


def _minimize_loss(
    multiply_gram: LinearOperator,
    target: np.ndarray,
    counts: np.ndarray,
    loss: Loss,
    max_iterations: int,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Minimize loss + |coefficients|**2 / 2. Return duals, intercepts and whether all converged."""

    def compute_derivatives(predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if loss == Loss.SQUARED:
            return counts * (predictor - target), counts
        probability = compute_sigmoid(predictor)
        return counts * (probability - target), counts * probability * (1 - probability)

    max_change = np.inf if loss == Loss.SQUARED else MAX_LOG_ODDS_STEP
    newton_step_count = 1 if loss == Loss.SQUARED else 2
    duals, predictor, direction, gram_direction, gram_gradient = np.zeros((5, *counts.shape))
    intercept, intercept_direction, intercept_gradient = np.zeros((3, len(counts), 1))
    squared_norm = np.full_like(intercept, np.inf)
    tiny = np.finfo(float).tiny
    for iteration in range(max_iterations):
        errors, curvature = compute_derivatives(predictor)
        gradient = errors + duals
        error_sum = errors.sum(axis=1, keepdims=True)
        previous_norm = squared_norm
        cross_term = _compute_row_dots(gradient, gram_gradient) + error_sum * intercept_gradient
        gram_gradient = multiply_gram(gradient)
        intercept_gradient = error_sum
        squared_norm = _compute_row_dots(gradient, gram_gradient) + error_sum**2
        if iteration == 0:
            threshold = TOLERANCE**2 * squared_norm
        is_active = squared_norm > threshold
        if not is_active.any():
            return duals, intercept, True
        polak_ribiere = (squared_norm - cross_term) / np.maximum(previous_norm, tiny)
        momentum = np.where(is_active, np.maximum(polak_ribiere, 0), 0)
        direction = momentum * direction - gradient
        gram_direction = momentum * gram_direction - gram_gradient
        intercept_direction = momentum * intercept_direction - intercept_gradient

        change = gram_direction + intercept_direction
        ridge_derivative = _compute_row_dots(duals, gram_direction)
        ridge_curvature = _compute_row_dots(direction, gram_direction)
        max_step = max_change / (np.abs(change).max(axis=1, keepdims=True) + 1e-20)
        step = np.zeros_like(squared_norm)
        for newton_step in range(newton_step_count):
            if newton_step:
                errors, curvature = compute_derivatives(predictor + step * change)
            derivative = _compute_row_dots(errors, change) + ridge_derivative
            derivative += step * ridge_curvature
            second_derivative = _compute_row_dots(curvature * change, change) + ridge_curvature
            step = step - derivative / np.maximum(second_derivative, 1e-20)
            step = np.where(is_active, np.clip(step, -max_step, max_step), 0)
        duals += step * direction
        predictor += step * change
        intercept += step * intercept_direction
    return duals, intercept, False


@dataclass(frozen=True, eq=False)
class FittedLogit(FittedLearner):
    standardizer: Standardizer
    coefficients: np.ndarray  # (len(fitted_resamples), feature_count)
    intercepts: np.ndarray  # (len(fitted_resamples), 1)
    fitted_resamples: np.ndarray  # the others have a constant target, and predict it
    resample_means: np.ndarray
    target_center: float
    loss: Loss
    feature_importances: np.ndarray

    @property
    def byte_count(self) -> int:
        return count_bytes(
            *self.standardizer,
            self.coefficients,
            self.intercepts,
            self.fitted_resamples,
            self.resample_means,
            self.feature_importances,
        )

    def predict(self, values: np.ndarray) -> np.ndarray:
        standardized = self.standardizer.transform(values).astype(float)
        predictor = self.coefficients @ standardized + self.intercepts
        scores = np.repeat(self.resample_means[:, None], values.shape[1], axis=1)
        if self.loss == Loss.SQUARED:
            scores[self.fitted_resamples] = predictor + self.target_center
        else:
            scores[self.fitted_resamples] = compute_sigmoid(predictor)
        return scores


@dataclass(frozen=True)
class RidgeLogit(Learner):
    """Ridge-penalized logistic, linear or Cox regression. Counts may be fractional weights.

    Parameters
    ----------
    unpenalized_count : int
        This many leading features are covariates, which are not penalized. Only for Loss.COX.
    """

    max_iterations: int = 2000
    unpenalized_count: int = 0

    @property
    def losses(self) -> frozenset[Loss]:
        return frozenset(Loss)

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:
        if loss == Loss.COX:
            CrossValidatedRidge().compile_kernels(values, target, loss)

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedLearner:
        if loss == Loss.COX:
            ridge = CrossValidatedRidge(
                unpenalized_count=self.unpenalized_count, max_iterations=self.max_iterations
            )
            return ridge.fit(values, target, loss, resamples)
        if self.unpenalized_count:
            raise ValueError(
                f"unpenalized_count={self.unpenalized_count} requires the cox loss, got {loss}."
            )
        standardizer, standardized = Standardizer.fit_transform(values)
        standardized = standardized.astype(float)
        fitted_resamples = find_nonconstant_resamples(target, resamples.counts)
        target_center = target.mean() if loss == Loss.SQUARED else 0
        duals, intercepts, has_converged = _minimize_loss(
            _create_gram_operator(standardized),
            target - target_center,
            resamples.counts[fitted_resamples].astype(float),
            loss,
            self.max_iterations,
        )
        if not has_converged:
            warn_iteration_limit("logit conjugate gradient", self.max_iterations)
        coefficients = duals @ standardized.T
        return FittedLogit(
            standardizer=standardizer,
            coefficients=coefficients,
            intercepts=intercepts,
            fitted_resamples=fitted_resamples,
            resample_means=compute_resample_means(target, resamples.counts),
            target_center=target_center,
            loss=loss,
            feature_importances=np.abs(coefficients.sum(axis=0)),
        )
