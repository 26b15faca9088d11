"""What the estimators share: input validation, and the conversion to and from a Method."""

import warnings
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from functools import cache
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from biomm.data.dataset import Dataset, TrainingSet
from biomm.estimators.columns import (
    check_column_labels,
    get_column_labels,
    has_default_labels,
    resolve_groups,
)
from biomm.estimators.parameters import check_conflicts
from biomm.estimators.samples import validate_sample_groups, validate_sample_weight
from biomm.methods.base import Method
from biomm.methods.final import normalize_importances
from biomm.outcomes.base import Outcome
from biomm.utils.errors import InputError
from biomm.utils.rng import SeedKey


@cache
def _get_thread_controller() -> ThreadpoolController:
    """Scan the loaded libraries once, since a scan takes longer than a small prediction."""
    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Use one thread, as a workflow job does, so that scores do not depend on the core count."""
    return _get_thread_controller().limit(limits=1)


class MethodEstimator(BaseEstimator, ABC):
    """Fits a Method. Everything that `predict` reads is stored by `fit`."""

    groups: Any
    ignore_unmeasured: bool
    random_state: Any

    @abstractmethod
    def _build_method(self) -> Method:
        """Validate the parameters, and return the method that they describe."""

    @abstractmethod
    def _build_outcome(self, y: np.ndarray, is_included: np.ndarray) -> Outcome:
        """Return the outcome of the samples of the mask `is_included`."""

    @abstractmethod
    def _compute_row_importances(self, output: Any) -> np.ndarray:
        """Return the importance of each row of the fitted feature matrix in one OutputModel."""

    def _validate_training_data(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        return validate_data(self, X, y, dtype=np.float32, ensure_min_samples=2)

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _build_dataset(self, values: np.ndarray) -> Dataset:
        """Copy `values`, samples x columns, to a feature matrix."""
        return Dataset.from_matrix(values.T[self._column_order])

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        sample_groups: Any,
        unbalanced_design: np.ndarray | None = None,
    ) -> Self:
        self.__dict__.pop("_model", None)  # a failed refit must not leave the last model usable
        if not isinstance(self.ignore_unmeasured, bool | np.bool_):
            raise InputError(f"ignore_unmeasured must be a bool, got {self.ignore_unmeasured!r}.")
        self._column_labels = get_column_labels(X)
        values, y = self._validate_training_data(X, y)
        self._column_order, self._categories = resolve_groups(
            self.groups, self._column_labels, values.shape[1], self.ignore_unmeasured
        )
        method = self._build_method()
        weights = validate_sample_weight(sample_weight, len(y))
        is_included = weights > 0
        outcome = self._build_outcome(y, is_included)
        check_conflicts(method, type(outcome), type(self).__name__)
        if len(outcome) < 2:
            raise InputError("sample_weight must be positive for at least 2 samples, got 1 sample.")
        if unbalanced_design is not None:
            if len(unbalanced_design) != len(y):
                raise InputError(
                    f"unbalanced_design must have {len(y)} rows, got {len(unbalanced_design)}."
                )
            unbalanced_design = unbalanced_design[is_included]
        training = TrainingSet.create(
            self._build_dataset(values if is_included.all() else values[is_included]),
            outcome,
            weights[is_included],
            validate_sample_groups(sample_groups, is_included),
            unbalanced_design,
        )
        self.seed_ = self._draw_seed()
        with limit_blas_threads():
            self._model = method.fit(training, self._categories, SeedKey(self.seed_))
            self._set_fitted_attributes(training, values, is_included)
        return self

    def _set_fitted_attributes(
        self, training: TrainingSet, values: np.ndarray, is_included: np.ndarray
    ) -> None:
        model = self._model
        diagnostics = model.diagnostics
        output_index = 0 if len(model.outputs) == 1 else slice(None)  # a single output has no axis
        self.groups_ = self._categories.ids.copy()
        self.group_merit_ = diagnostics.ranking_scores[:, output_index]
        self.group_importances_ = diagnostics.category_importances[:, output_index]
        scores = np.empty((len(self.groups_), len(values), len(model.outputs)), np.float32)
        scores[:, is_included] = diagnostics.category_scores
        if not is_included.all():
            excluded = self._build_dataset(values[~is_included])
            scores[:, ~is_included] = model.score_categories(excluded)
        self.oob_scores_ = scores.swapaxes(0, 1)[..., output_index]
        importances = list(map(self._compute_row_importances, model.outputs))
        self.feature_importances_ = np.empty(values.shape[1])
        self.feature_importances_[self._column_order] = normalize_importances(
            np.sum(importances, 0)
        )

    def _validate_test_data(self, X: Any) -> Dataset:
        check_is_fitted(self)
        labels = get_column_labels(X)
        if labels is not None and labels.equals(self._column_labels):
            # scikit-learn inspects a DataFrame column by column, which takes longer than scoring.
            values = X.to_numpy(np.float32, na_value=np.nan)
            return self._build_dataset(check_array(values, estimator=self, input_name="X"))
        values = validate_data(self, X, dtype=np.float32, reset=False)
        check_column_labels(X, self._column_labels)
        has_unchecked_names = not (
            hasattr(self, "feature_names_in_") or has_default_labels(self._column_labels)
        )
        if has_unchecked_names and labels is None:
            warnings.warn(
                f"X has no column labels, but {type(self).__name__} was fitted with them. "
                "Its columns are assumed to be in the order of fit.",
                stacklevel=4,
            )
        return self._build_dataset(values)

    def _predict_scores(self, X: Any) -> np.ndarray:
        """Return an array of shape (sample_count, output_count)."""
        data = self._validate_test_data(X)
        with limit_blas_threads():
            return self._model.predict(data)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")
