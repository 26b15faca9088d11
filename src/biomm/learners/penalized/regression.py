"""What the regressions with a cross-validated penalty share: all but the penalty itself."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from biomm.learners.base import CompiledLearner, FittedLearner, count_bytes
from biomm.learners.convergence import warn_iteration_limit
from biomm.learners.kernels.memory import pad_rows
from biomm.learners.penalized.layout import Penalty, allocate_paths, build_problem
from biomm.learners.penalized.selection import cross_validate_penalty
from biomm.learners.target import (
    compute_resample_means,
    find_nonconstant_resamples,
    find_resamples_with_events,
)
from biomm.stats.logistic import compute_sigmoid
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer


@dataclass(frozen=True, eq=False)
class FittedRegression(FittedLearner):
    standardizer: Standardizer
    active_features: np.ndarray  # those with a nonzero coefficient in any resample
    supports: list[np.ndarray]  # for each fitted resample, indices into active_features
    coefficients: list[np.ndarray]  # for each fitted resample, those of its support
    intercepts: np.ndarray
    fitted_resamples: np.ndarray  # the others have nothing to fit, and predict constant_scores
    constant_scores: np.ndarray
    target_center: float
    target_scale: float
    loss: Loss
    feature_importances: np.ndarray

    @property
    def byte_count(self) -> int:
        return count_bytes(
            *self.standardizer,
            self.active_features,
            *self.supports,
            *self.coefficients,
            self.intercepts,
            self.fitted_resamples,
            self.constant_scores,
            self.feature_importances,
        )

    def predict(self, values: np.ndarray) -> np.ndarray:
        sample_count = values.shape[1]
        rows = self.active_features
        # BLAS rounds a remainder of columns differently, so padding makes a sample's score
        # independent of its position.
        standardized = pad_rows(self.standardizer.transform(values[rows], rows))
        products = np.empty((len(self.supports), standardized.shape[1]), np.float32)
        for index, support in enumerate(self.supports):
            products[index] = self.coefficients[index] @ standardized[support]
        predictor = (products[:, :sample_count] + self.intercepts[:, None]).astype(float)
        scores = np.repeat(self.constant_scores[:, None], sample_count, axis=1)
        if self.loss == Loss.LOGISTIC:
            scores[self.fitted_resamples] = compute_sigmoid(predictor)
        else:
            scores[self.fitted_resamples] = predictor * self.target_scale + self.target_center
        return scores


@dataclass(frozen=True, kw_only=True)
class PenalizedRegression(CompiledLearner):
    """Under Loss.COX, scores are log hazards relative to the mean of the training samples.

    Parameters
    ----------
    unpenalized_count : int
        This many leading features are covariates, which are not penalized.
    n_iter_no_change : int
        The path stops this many penalties after the best one, if the loss has clearly increased.
    max_iterations : int
        The limit of Newton steps at one penalty.
    """

    unpenalized_count: int = 0
    n_iter_no_change: int = 8
    max_iterations: int = 200

    @property
    def losses(self) -> frozenset[Loss]:
        return frozenset(Loss)

    @abstractmethod
    def build_penalty(self, values: np.ndarray, counts: np.ndarray) -> Penalty:
        """Return the penalty for the resample with `counts`."""

    def solve_resamples(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: list[Resamples]
    ) -> tuple[np.ndarray, bool]:
        """Return a row of coefficients and intercept for each resample, and if all converged."""
        solutions = np.zeros((len(resamples), len(values) + 1), np.float32)
        has_converged = True
        for resample, solution in zip(resamples, solutions, strict=True):
            penalty = self.build_penalty(values, resample.counts[0])
            problem = build_problem(values, target, loss, resample, penalty, self.max_iterations)
            paths = allocate_paths(problem)
            cross_validate_penalty(problem, paths, self.n_iter_no_change, solution)
            has_converged &= not paths.has_reached_limit.any()
        return solutions, has_converged

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedRegression:
        if not 0 <= self.unpenalized_count <= len(values):  # the kernels do not check bounds
            raise ValueError(
                f"unpenalized_count must be from 0 to the feature count, {len(values)}, "
                f"got {self.unpenalized_count}."
            )
        standardizer, standardized = Standardizer.fit_transform(np.ascontiguousarray(values))
        center = 0.0
        scale = 1.0
        if loss == Loss.SQUARED:
            center = target.mean()
            scale = target.std() or 1
        if loss == Loss.COX:
            fitted_resamples = find_resamples_with_events(target[:, 1], resamples.counts)
            constant_scores = np.zeros(len(resamples.counts))
        else:
            fitted_resamples = find_nonconstant_resamples(target, resamples.counts)
            constant_scores = compute_resample_means(target, resamples.counts)
        solutions, has_converged = self.solve_resamples(
            standardized,
            (target - center) / scale,
            loss,
            [resamples.select(index) for index in fitted_resamples],
        )
        if not has_converged:
            warn_iteration_limit("penalized coordinate descent", self.max_iterations)
        coefficients = solutions[:, :-1]
        active_features = np.flatnonzero(coefficients.any(axis=0))
        active_coefficients = coefficients[:, active_features]
        return FittedRegression(
            standardizer=standardizer,
            active_features=active_features,
            supports=[np.flatnonzero(row) for row in active_coefficients],
            coefficients=[row[row != 0] for row in active_coefficients],
            intercepts=np.where(loss == Loss.COX, 0, solutions[:, -1]),
            fitted_resamples=fitted_resamples,
            constant_scores=constant_scores,
            target_center=center,
            target_scale=scale,
            loss=loss,
            feature_importances=np.abs(coefficients).sum(axis=0, dtype=float),
        )

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:
        """One kernel serves every loss and sample count."""
        target = np.arange(4.0)
        learner = replace(self, unpenalized_count=0)
        CompiledLearner.compile_kernels(learner, np.eye(4, dtype=np.float32), target, Loss.SQUARED)
