"""Weighted ridge regression for all inner folds, outputs and penalties at once.

The Lanczos process needs only products with the kernel. Its basis does not depend on the penalty,
so one basis gives a whole path, and no step is cubic in the number of samples.
"""

from collections.abc import Callable, Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np

from biomm.data.dataset import TrainingSet
from biomm.methods.folds import assign_inner_folds, fit_inner_folds
from biomm.stats.balancing import compute_effective_sample_size

# With prior variances that sum to 1, a penalty is the ratio of noise to signal variance.
PENALTIES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])
MIN_LANCZOS_STEPS = 20
MAX_LANCZOS_STEPS = 100
BREAKDOWN_TOLERANCE = 1e-5  # relative to the kernel's norm; products are rounded to float32

# Multiplies vectors, folds x outputs x samples, by each fold's kernel.
type KernelProduct = Callable[[np.ndarray], np.ndarray]


class FoldBatch(NamedTuple):
    """The inner folds on a first axis, followed by one fold of all samples."""

    fold_indices: np.ndarray  # (sample_count,): the fold that holds each sample out
    sample_weight: np.ndarray  # folds x samples; 0 for those held out
    design: np.ndarray  # samples x the intercept and the unbalanced design
    pseudoinverses: np.ndarray  # folds x samples x terms
    targets: np.ndarray  # folds x outputs x samples, residualized
    sample_groups: np.ndarray  # codes from 0

    @classmethod
    def create(cls, training: TrainingSet, rng: np.random.Generator) -> FoldBatch:
        fold_indices = assign_inner_folds(training, rng)
        folds = fit_inner_folds(training.split_outputs()[0], fold_indices)
        groups = training.sample_groups
        targets = training.outcome.compute_targets().T
        return cls(
            fold_indices,
            np.array([fold.sample_weight for fold in folds]),
            folds[0].regression.design,
            np.array([fold.regression.pseudoinverse.T for fold in folds]),
            np.array([fold.residualize(targets) for fold in folds]),
            np.arange(training.sample_count) if groups is None else groups,
        )

    @property
    def effective_size(self) -> float:
        """The number of independent samples, counting a group as one."""
        return compute_effective_sample_size(
            np.bincount(self.sample_groups, self.sample_weight[-1])
        )

    def residualize(self, values: np.ndarray) -> np.ndarray:
        """Regress the design out of `values`, folds x rows x samples, within each fold."""
        return values - (values @ self.pseudoinverses) @ self.design.T

    def with_targets(self, targets: np.ndarray) -> FoldBatch:
        """Replace the targets by `targets`, outputs x samples."""
        return self._replace(targets=self.residualize(targets[None]))

    def compute_contrasts(self) -> np.ndarray:
        """Return the vectors whose products with a feature of variance 1 are z-scores."""
        return normalize_rows(self.sample_weight[:, None] * self.targets)

    def select_held_out(self, values: np.ndarray) -> np.ndarray:
        """Reduce `values`, folds x ... x samples, to each sample's held-out fold."""
        return np.moveaxis(values[self.fold_indices, ..., np.arange(values.shape[-1])], 0, -1)


class RidgePaths(NamedTuple):
    dual_coefficients: np.ndarray  # folds x outputs x penalties x samples
    out_of_fold: np.ndarray  # outputs x penalties x samples


def normalize_rows(values: np.ndarray) -> np.ndarray:
    """Scale `values` to norm 1 along the last axis. A row of zeros is kept."""
    norms = np.linalg.norm(values, axis=-1, keepdims=True)
    return values / np.where(norms > 0, norms, 1)


def multiply_rows(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `vectors` @ `matrix` from one float32 product, whatever the leading axes."""
    flat = vectors.reshape(-1, vectors.shape[-1]).astype(np.float32, copy=False)
    return (flat @ matrix).reshape(*vectors.shape[:-1], matrix.shape[1])


def fit_ridge_paths(
    multiply: KernelProduct, folds: FoldBatch, penalties: Sequence[float] | np.ndarray = PENALTIES
) -> RidgePaths:
    """Solve the dual problem of each fold and output, leaving the design unpenalized."""
    fold_count, output_count, sample_count = folds.targets.shape
    step_count = np.clip(isqrt(2 * sample_count), MIN_LANCZOS_STEPS, MAX_LANCZOS_STEPS)
    sqrt_weight = np.sqrt(folds.sample_weight)[:, None]
    basis, predictions = np.zeros((2, fold_count, output_count, step_count, sample_count))
    right_side = sqrt_weight * folds.targets
    vectors = normalize_rows(right_side)
    kernel_norms = np.zeros((fold_count, output_count))
    for step in range(step_count):
        basis[:, :, step] = vectors
        product = multiply(sqrt_weight * vectors)
        kernel_norms = np.maximum(kernel_norms, np.linalg.norm(sqrt_weight * product, axis=-1))
        predictions[:, :, step] = folds.residualize(product)
        vectors = sqrt_weight * predictions[:, :, step]
        previous = basis[:, :, : step + 1]
        for _ in range(2):  # one pass of Gram-Schmidt loses orthogonality to cancellation
            vectors -= np.vecmat(np.matvec(previous, vectors), previous)
        vectors[np.linalg.norm(vectors, axis=-1) <= BREAKDOWN_TOLERANCE * kernel_norms] = 0
        if not vectors.any():
            break
        vectors = normalize_rows(vectors)

    eigenvalues, rotations = np.linalg.eigh(basis @ (predictions * sqrt_weight[:, None]).mT)
    rotated_side = np.vecmat(np.matvec(basis, right_side), rotations)
    shifted = eigenvalues.clip(0)[:, :, None] + np.asarray(penalties)[:, None]
    solutions = (rotated_side[:, :, None] / shifted) @ rotations.mT
    return RidgePaths(
        (solutions @ basis) * sqrt_weight[:, None], folds.select_held_out(solutions @ predictions)
    )
