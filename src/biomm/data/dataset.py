"""What a method receives: samples without an outcome, and training samples with one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biomm.data.matrix import ArrayMatrix, FeatureMatrix
from biomm.outcomes.base import Outcome


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples to fit or to score. It has no outcome, so no method can read a test label.

    Attributes
    ----------
    features : FeatureMatrix
    covariates : ndarray of shape (sample_count, column_count)
        Numeric, with one indicator column for each level.
    cohort_codes : ndarray of shape (sample_count,)
    """

    features: FeatureMatrix
    covariates: np.ndarray
    cohort_codes: np.ndarray

    @classmethod
    def from_matrix(
        cls, features: FeatureMatrix | np.ndarray, covariates: np.ndarray | None = None
    ) -> Dataset:
        """Wrap one cohort. `features` is features x samples."""
        if isinstance(features, np.ndarray):
            features = ArrayMatrix(features)
        if covariates is None:
            covariates = np.empty((features.sample_count, 0))
        return cls(features, covariates, np.zeros(features.sample_count, np.int64))

    @property
    def sample_count(self) -> int:
        return self.features.sample_count

    def select_samples(self, indices: np.ndarray) -> Dataset:
        return Dataset(
            self.features.select_samples(indices),
            self.covariates[indices],
            self.cohort_codes[indices],
        )


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Samples to fit.

    Attributes
    ----------
    data : Dataset
    outcome : Outcome
    sample_weight : ndarray of shape (sample_count,)
        Positive, with mean 1.
    sample_groups : ndarray of shape (sample_count,) or None
        Codes from 0. Inner bootstraps and folds keep a group's samples together.
    unbalanced_design : ndarray of shape (sample_count, column_count)
        The terms that were regressed out of the features but that `sample_weight` does not
        balance. Inner folds regress them out again, or held-out scores fall below chance.
    """

    data: Dataset
    outcome: Outcome
    sample_weight: np.ndarray
    sample_groups: np.ndarray | None
    unbalanced_design: np.ndarray

    @classmethod
    def create(
        cls,
        data: Dataset,
        outcome: Outcome,
        sample_weight: np.ndarray | None = None,
        sample_groups: np.ndarray | None = None,
        unbalanced_design: np.ndarray | None = None,
    ) -> TrainingSet:
        """Normalize the weights and the group codes, and fill in the defaults."""
        if sample_weight is None:
            sample_weight = np.ones(len(outcome))
        if sample_groups is not None:
            sample_groups = np.unique(sample_groups, return_inverse=True)[1]
        if unbalanced_design is None:
            unbalanced_design = np.empty((len(outcome), 0))
        sample_weight = sample_weight / sample_weight.mean()
        return cls(data, outcome, sample_weight, sample_groups, unbalanced_design)

    @property
    def features(self) -> FeatureMatrix:
        return self.data.features

    @property
    def sample_count(self) -> int:
        return len(self.outcome)

    @cached_property
    def target(self) -> np.ndarray:
        """The target of a single-output training set."""
        (target,) = self.outcome.compute_targets().T
        return target

    def split_outputs(self) -> list[TrainingSet]:
        """Return one single-output training set for each column of the predictions."""
        return [replace(self, outcome=outcome) for outcome in self.outcome.split_outputs()]

    def select_samples(self, indices: np.ndarray) -> TrainingSet:
        return TrainingSet.create(
            self.data.select_samples(indices),
            self.outcome.select_samples(indices),
            self.sample_weight[indices],
            None if self.sample_groups is None else self.sample_groups[indices],
            self.unbalanced_design[indices],
        )
