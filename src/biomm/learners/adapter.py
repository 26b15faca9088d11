"""Any scikit-learn estimator as a learner."""

import io
import pickle
from dataclasses import dataclass
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from biomm.learners.base import FittedLearner, Learner, count_bytes
from biomm.learners.target import compute_resample_means, find_nonconstant_resamples
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples

PREDICTION_METHODS = {  # in order of preference
    Loss.LOGISTIC: ("predict_proba", "decision_function", "predict"),
    Loss.SQUARED: ("predict",),
}


class _StatePickler(pickle.Pickler):
    """Omits functions and classes, so that an estimator that holds a lambda can be measured."""

    def persistent_id(self, value: object) -> str | None:
        return "code" if isinstance(value, FunctionType | type) else None


@dataclass(frozen=True, eq=False)
class FittedEstimators(FittedLearner):
    estimators: dict[int, Any]  # by resample index; none for a resample with a constant target
    constant_scores: np.ndarray
    method_name: str
    feature_importances: np.ndarray
    is_margin: bool = False

    @cached_property
    def byte_count(self) -> int:
        buffer = io.BytesIO()
        _StatePickler(buffer).dump(self.estimators)
        return buffer.tell() + count_bytes(self.constant_scores, self.feature_importances)

    def predict(self, values: np.ndarray) -> np.ndarray:
        sample_count = values.shape[1]
        scores = np.repeat(self.constant_scores[:, None], sample_count, axis=1)
        if sample_count == 0:  # scikit-learn rejects empty input
            return scores
        for index, estimator in self.estimators.items():
            predictions = getattr(estimator, self.method_name)(values.T)
            scores[index] = predictions.reshape(sample_count, -1)[:, -1]
        return scores


@dataclass(frozen=True)
class SklearnLearner(Learner):
    """Fit a clone of a scikit-learn estimator on each resample.

    Parameters
    ----------
    estimator : estimator instance
        Each `random_state` in it is set from the resample's seed. Counts are passed as
        `sample_weight` if its `fit` accepts that, and as repeated samples otherwise.
    """

    estimator: Any

    def _fit_clone(
        self, samples: np.ndarray, target: np.ndarray, counts: np.ndarray, seed: int
    ) -> Any:
        estimator = clone(self.estimator)
        seed_names = [name for name in estimator.get_params() if name.endswith("random_state")]
        estimator.set_params(**dict.fromkeys(seed_names, int(seed % 2**32)))
        in_bag = np.flatnonzero(counts)
        if has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(samples[in_bag], target[in_bag], sample_weight=counts[in_bag])
        else:
            in_bag = np.repeat(in_bag, counts[in_bag])
            estimator.fit(samples[in_bag], target[in_bag])
        return estimator

    def fit(
        self, values: np.ndarray, target: np.ndarray, loss: Loss, resamples: Resamples
    ) -> FittedEstimators:
        estimators = {
            index: self._fit_clone(
                values.T, target, resamples.counts[index], resamples.seeds[index]
            )
            for index in find_nonconstant_resamples(target, resamples.counts)
        }
        importances = np.zeros(len(values))
        for estimator in estimators.values():
            coefficients = getattr(estimator, "coef_", 0)
            importances += np.abs(
                np.ravel(getattr(estimator, "feature_importances_", coefficients))
            )
        method_name = next(
            name for name in PREDICTION_METHODS[loss] if hasattr(self.estimator, name)
        )
        is_margin = method_name == "decision_function"
        means = compute_resample_means(target, resamples.counts)
        constant_scores = 2 * means - 1 if is_margin else means
        return FittedEstimators(estimators, constant_scores, method_name, importances, is_margin)
