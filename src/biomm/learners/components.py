"""Unsupervised learners: the score is the first principal component.

The target only determines the sign of the component.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA, SparsePCA

from biomm.learners.base import FittedLearner, Learner, count_bytes
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer

MIN_SPARSE_CORRELATION = 0.3  # with the component, approximately, for a nonzero loading


@dataclass(frozen=True, eq=False)
class FittedComponent(FittedLearner):
    standardizer: Standardizer
    loadings: np.ndarray
    resample_count: int  # all resamples share the component
    feature_importances: np.ndarray
    is_margin: bool = True

    @property
    def byte_count(self) -> int:
        return count_bytes(*self.standardizer, self.loadings, self.feature_importances)

    def predict(self, values: np.ndarray) -> np.ndarray:
        scores = self.loadings @ self.standardizer.transform(values).astype(float)
        return np.tile(scores, (self.resample_count, 1))


class _ComponentLearner(Learner):
    @abstractmethod
    def compute_loadings(self, samples: np.ndarray) -> np.ndarray:
        """Return the first component of `samples`, of shape (sample_count, feature_count)."""

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedComponent:
        standardizer, standardized = Standardizer.fit_transform(values)
        standardized = standardized.astype(float)
        loadings = np.zeros(len(values))
        if standardized.any():
            loadings = self.compute_loadings(standardized.T)
        weights = resamples.counts.sum(axis=0)
        centered_target = target - np.average(target, weights=weights)
        sign = np.copysign(1, (loadings @ standardized) @ (weights * centered_target))
        return FittedComponent(
            standardizer, sign * loadings, len(resamples.counts), np.abs(loadings)
        )


@dataclass(frozen=True)
class FirstComponent(_ComponentLearner):
    """The first principal component of the standardized features."""

    def compute_loadings(self, samples: np.ndarray) -> np.ndarray:
        return PCA(1, random_state=0).fit(samples).components_[0]


@dataclass(frozen=True)
class SparseComponent(_ComponentLearner):
    """The first sparse principal component of the standardized features."""

    def compute_loadings(self, samples: np.ndarray) -> np.ndarray:
        penalty = MIN_SPARSE_CORRELATION * np.sqrt(len(samples))
        model = SparsePCA(1, alpha=penalty, method="cd", tol=1e-5, random_state=0)
        return model.fit(samples).components_[0]
