"""Each outcome type's part of an estimator: how it reads `y`, and what it predicts."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from biomm.data.dataset import TrainingSet
from biomm.estimators.base import MethodEstimator
from biomm.estimators.docstrings import TEST_PARAMETER
from biomm.estimators.samples import encode_classes, validate_sample_weight, validate_survival
from biomm.outcomes.base import Outcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.utils.errors import InputError


class Classifier(ClassifierMixin, MethodEstimator):
    def _build_outcome(self, y: np.ndarray, is_included: np.ndarray) -> Outcome:
        check_classification_targets(y)
        self.classes_, outcome = encode_classes(y[is_included])
        return outcome

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self._predict_scores(X)
        return np.hstack([1 - scores, scores]) if len(self.classes_) == 2 else scores

    predict_proba.__doc__ = f"""\
Return the probability of each class.

{TEST_PARAMETER}

Returns
-------
ndarray of shape (sample_count, class_count)
    Along `classes_`. Each row sums to 1."""

    def predict(self, X: Any) -> np.ndarray:
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    predict.__doc__ = f"""\
Return the most probable class.

{TEST_PARAMETER}

Returns
-------
ndarray of shape (sample_count,)"""


class Regressor(RegressorMixin, MethodEstimator):
    def _build_outcome(self, y: np.ndarray, is_included: np.ndarray) -> Outcome:
        labels = y[is_included].astype(float)
        if not np.isfinite(labels).all():
            raise InputError("y has missing or infinite values. Remove those samples.")
        return ContinuousOutcome(labels)

    def predict(self, X: Any) -> np.ndarray:
        return self._predict_scores(X)[:, 0]

    predict.__doc__ = f"""\
Return the predicted values.

{TEST_PARAMETER}

Returns
-------
ndarray of shape (sample_count,)"""


class SurvivalEstimator(MethodEstimator):
    horizon: Any

    def _validate_training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        labels = validate_survival(y)
        values = validate_data(self, X, labels, dtype=np.float32, multi_output=True)[0]
        return values, labels

    def _build_outcome(self, y: np.ndarray, is_included: np.ndarray) -> Outcome:
        horizon = self.horizon
        if horizon is not None and not (isinstance(horizon, Real) and 0 < float(horizon) < np.inf):
            raise InputError(f"horizon must be a positive time or None, got {horizon!r}.")
        outcome = SurvivalOutcome(y[is_included], float(horizon or 0))
        outcome.check_trainable("y")
        self.horizon_ = outcome.horizon
        return outcome

    def _set_fitted_attributes(self, training: TrainingSet, *arguments: Any) -> None:
        super()._set_fitted_attributes(training, *arguments)
        assert isinstance(training.outcome, SurvivalOutcome)
        self._relative_hazard = training.outcome.estimate_relative_hazard(
            self._model.diagnostics.out_of_fold_predictions, training.sample_weight
        )

    def predict(self, X: Any) -> np.ndarray:
        return self._predict_scores(X)[:, 0]

    predict.__doc__ = f"""\
Return the risk: the probability of the event by `horizon_`.

{TEST_PARAMETER}

Returns
-------
ndarray of shape (sample_count,)"""

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        risks = self.predict(X)
        return self._relative_hazard.compute_survival(risks, np.ravel(times).astype(float))

    predict_survival.__doc__ = f"""\
Return the probability of being free of the event at each of `times`.

{TEST_PARAMETER}
times : array-like of shape (time_count,)
    Within the follow-up of the training samples.

Returns
-------
ndarray of shape (sample_count, time_count)"""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        labels = validate_survival(y)
        risks = self._predict_scores(X)
        check_consistent_length(risks, labels)
        weights = validate_sample_weight(sample_weight, len(labels))
        return SurvivalOutcome(labels, self.horizon_).compute_discrimination(risks, weights)

    score.__doc__ = f"""\
Return Harrell's C-index.

{TEST_PARAMETER}
y : array-like of shape (sample_count, 2)
sample_weight : array-like of shape (sample_count,), optional

Returns
-------
float"""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags
