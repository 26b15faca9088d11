"""Inner folds of a training set, each with its own regression on the unbalanced design."""

from typing import NamedTuple

import numpy as np

from biomm.data.dataset import TrainingSet
from biomm.stats.regression import LeastSquares
from biomm.stats.resampling import assign_stratified_folds

INNER_FOLD_COUNT = 8


class InnerFold(NamedTuple):
    sample_weight: np.ndarray  # of all training samples; 0 for those held out
    regression: LeastSquares  # on the unbalanced design, from this fold's samples
    target: np.ndarray  # residualized by that regression

    @classmethod
    def fit(cls, training: TrainingSet, is_included: np.ndarray | None = None) -> InnerFold:
        """Fit on the samples of the mask `is_included`, or on all."""
        sample_weight = training.sample_weight
        if is_included is not None:
            sample_weight = sample_weight * is_included
        regression = LeastSquares.fit(training.unbalanced_design.astype(float), sample_weight)
        return cls(sample_weight, regression, regression.compute_residuals(training.target))

    def residualize(self, values: np.ndarray) -> np.ndarray:
        """Adjust `values` again inside the fold. The last axis is the samples.

        After a whole cohort is residualized, held-out samples are anticorrelated with the others.
        """
        return self.regression.compute_residuals(values)

    @property
    def contrast(self) -> np.ndarray:
        """The vector whose product with a feature of variance 1 is a z-score."""
        weighted = self.sample_weight * self.target
        return weighted / (np.linalg.norm(weighted) or 1)


def assign_inner_folds(training: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Return the index of the fold that holds each sample out. All outputs share the folds."""
    targets = training.outcome.compute_targets()
    strata = targets @ np.arange(1, targets.shape[1] + 1)
    fold_count = min(INNER_FOLD_COUNT, training.sample_count)
    return assign_stratified_folds(strata, fold_count, rng, training.sample_groups)


def fit_inner_folds(training: TrainingSet, fold_indices: np.ndarray) -> list[InnerFold]:
    """Return the folds of the single-output set `training`, followed by one of all samples."""
    fold_count = min(INNER_FOLD_COUNT, training.sample_count)
    return [InnerFold.fit(training, fold_indices != index) for index in range(fold_count + 1)]


def create_inner_folds(
    training: TrainingSet, rng: np.random.Generator
) -> tuple[list[InnerFold], np.ndarray]:
    """Return the results of `fit_inner_folds` and of `assign_inner_folds`."""
    fold_indices = assign_inner_folds(training, rng)
    return fit_inner_folds(training, fold_indices), fold_indices
