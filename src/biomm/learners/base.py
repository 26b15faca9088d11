"""The interface of learners, and of their fits."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from biomm.stats.logistic import compute_sigmoid
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples


def average_out_of_bag(scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return each sample's mean score over the resamples in which its count is 0.

    `scores` and `counts` are resamples x samples. The models are first shifted to one mean score:
    a resample that omits a case has a lower base rate, so its model scores that case lower, which
    would put the discrimination of noise below chance.
    """
    levels = scores.mean(axis=1, keepdims=True, dtype=float)
    return np.average(scores - levels, axis=0, weights=counts == 0) + levels.mean()


class FittedLearner(ABC):
    """One model for each resample of a training set.

    Attributes
    ----------
    feature_importances : ndarray of shape (feature_count,)
        Non-negative, summed over the resamples.
    is_margin : bool
        Whether scores are decision values with the class boundary at 0, not probabilities.
    aligns_levels : bool
        Whether out-of-bag scores come from `average_out_of_bag`, or are plain means.
    """

    feature_importances: np.ndarray
    is_margin: bool = False
    aligns_levels: bool = True

    @property
    @abstractmethod
    def byte_count(self) -> int:
        """The memory that the fitted models hold."""

    @abstractmethod
    def predict(self, values: np.ndarray) -> np.ndarray:
        """Score samples with every resample's model.

        Parameters
        ----------
        values : float32 ndarray of shape (feature_count, sample_count)
            `sample_count` may be 0.

        Returns
        -------
        ndarray of shape (resample_count, sample_count)
        """

    def predict_held_out(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Score each training sample with the models of the resamples in which its count is 0.

        A learner overrides this to skip the other samples, or to reuse scores from its fit.

        Parameters
        ----------
        values : float32 ndarray of shape (feature_count, sample_count)
            The values that were passed to `fit`.
        counts : ndarray of shape (resample_count, sample_count)

        Returns
        -------
        ndarray of shape (resample_count, sample_count)
            0 where `counts` is positive.
        """
        return np.where(counts == 0, self.predict(values), 0)

    def predict_out_of_bag(self, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return each training sample's mean score over the resamples in which its count is 0."""
        if self.aligns_levels:
            return average_out_of_bag(self.predict_held_out(values, np.zeros_like(counts)), counts)
        return self.predict_held_out(values, counts).sum(axis=0) / (counts == 0).sum(axis=0)

    def predict_response(self, values: np.ndarray) -> np.ndarray:
        """As `predict`, with margins mapped to probabilities so that one threshold serves all."""
        scores = self.predict(values)
        return compute_sigmoid(scores) if self.is_margin else scores


class Learner(ABC):
    """A learning algorithm. It knows losses, not outcome types."""

    @property
    def losses(self) -> frozenset[Loss]:
        """The losses that `fit` accepts."""
        return frozenset({Loss.LOGISTIC, Loss.SQUARED})

    @classmethod
    def create(cls, tree_count: int) -> Self:
        """Instantiate from the config. Only ensembles of trees read `tree_count`."""
        return cls()

    @abstractmethod
    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedLearner:
        """Fit all resamples in one call, so that they can share ranks, kernels and products.

        Parameters
        ----------
        values : float32 ndarray of shape (feature_count, sample_count)
        target : ndarray of shape (sample_count,)
            Under Loss.COX, of shape (sample_count, 2): time and event.
        loss : Loss
            One of `losses`.
        resamples : Resamples

        Returns
        -------
        FittedLearner
        """

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:  # noqa: B027
        """Compile, or load from the cache, what `fit` and `predict` need for this sample count."""


class CompiledLearner(Learner):
    """A learner with numba kernels, whose signatures depend on the sample count and the loss."""

    def compile_kernels(self, values: np.ndarray, target: np.ndarray, loss: Loss) -> None:
        resamples = Resamples(np.ones((1, len(target)), np.int64), np.zeros(1, np.int64))
        self.fit(values[:2], target, loss, resamples).predict(values[:2])


def count_bytes(*arrays: np.ndarray) -> int:
    return sum(array.nbytes for array in arrays)
