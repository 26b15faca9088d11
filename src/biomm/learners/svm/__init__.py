"""A support vector machine: RBF kernel, C = 1, gamma = 1/p on standardized features.

The Gram matrix is computed once. Each resample is solved on it, with its counts as costs, and one
matrix product scores all resamples.
"""

from dataclasses import dataclass

import numpy as np

from biomm.learners.base import CompiledLearner, FittedLearner, count_bytes
from biomm.learners.convergence import warn_iteration_limit
from biomm.learners.svm.solve import solve_dual
from biomm.learners.target import compute_resample_means, find_nonconstant_resamples
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer
from biomm.utils.errors import InputError

MAX_TRAINING_SAMPLES = 20_000


def _compute_half_norms(values: np.ndarray) -> np.ndarray:
    return np.einsum("fs,fs->s", values, values) / 2


def _compute_rbf_kernel(
    values: np.ndarray, training_values: np.ndarray, training_half_norms: np.ndarray
) -> np.ndarray:
    """Return the kernel matrix of shape (sample_count, training_count)."""
    kernel = np.matmul(values.T, training_values, dtype=np.float32)
    is_training = values is training_values
    kernel -= (training_half_norms if is_training else _compute_half_norms(values))[:, None]
    kernel -= training_half_norms
    kernel *= 2 / len(values)
    return np.exp(kernel, out=kernel)


@dataclass(frozen=True, eq=False)
class FittedSvm(FittedLearner):
    standardizer: Standardizer
    training_values: np.ndarray  # standardized
    training_half_norms: np.ndarray
    duals: np.ndarray  # (resample_count, training_count)
    intercepts: np.ndarray
    training_products: np.ndarray  # duals @ gram.T, so that held-out scores need no Gram matrix
    target_center: float
    target_scale: float
    feature_importances: np.ndarray
    is_margin: bool = False

    @property
    def byte_count(self) -> int:
        return count_bytes(
            *self.standardizer,
            self.training_values,
            self.training_half_norms,
            self.duals,
            self.intercepts,
            self.training_products,
            self.feature_importances,
        )

    def _convert_to_scores(self, products: np.ndarray) -> np.ndarray:
        margins = products + self.intercepts[:, None]
        return margins if self.is_margin else margins * self.target_scale + self.target_center

    def predict(self, values: np.ndarray) -> np.ndarray:
        standardized = self.standardizer.transform(values)
        kernel = _compute_rbf_kernel(standardized, self.training_values, self.training_half_norms)
        return self._convert_to_scores(self.duals @ kernel.T)

    def predict_held_out(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.where(counts == 0, self._convert_to_scores(self.training_products), 0)


@dataclass(frozen=True)
class SupportVectorMachine(CompiledLearner):
    """C-SVC for the logistic loss, whose scores are margins, and epsilon-SVR for the squared."""

    max_iterations: int = 10_000_000

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedSvm:
        if len(target) > MAX_TRAINING_SAMPLES:
            raise InputError(
                f"The SVM accepts at most {MAX_TRAINING_SAMPLES:,} training samples, "
                f"got {len(target):,}. Use the learner logit instead."
            )
        standardizer, standardized = Standardizer.fit_transform(values)
        half_norms = _compute_half_norms(standardized)
        gram = _compute_rbf_kernel(standardized, standardized, half_norms)
        center = scale = 0.5  # maps the classes to -1 and 1
        if loss == Loss.SQUARED:  # so that C and epsilon do not depend on the target's unit
            center = target.mean()
            scale = target.std() or 1
        scaled_target = (target - center) / scale
        duals = np.zeros(resamples.counts.shape, np.float32)
        intercepts = (compute_resample_means(target, resamples.counts) - center) / scale
        has_converged = True
        for index in find_nonconstant_resamples(target, resamples.counts):
            solution = solve_dual(
                gram, scaled_target, resamples.counts[index], loss, self.max_iterations
            )
            duals[index] = solution.duals
            intercepts[index] = solution.intercept
            has_converged &= solution.has_converged
        if not has_converged:
            warn_iteration_limit("SVM sequential minimal optimization", self.max_iterations)
        # The decision function's gradient along each feature, averaged over the training samples.
        mean_duals = duals.mean(axis=0)
        gradients = standardized @ (mean_duals * gram.sum(axis=0) - gram @ mean_duals)
        return FittedSvm(
            standardizer=standardizer,
            training_values=standardized,
            training_half_norms=half_norms,
            duals=duals,
            intercepts=intercepts,
            training_products=duals @ gram.T,
            target_center=center,
            target_scale=scale,
            feature_importances=np.abs(gradients),
            is_margin=loss == Loss.LOGISTIC,
        )
