"""The method `stacked` as scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from biomm.data.feature_priors import FeaturePriors
from biomm.estimators.base import MethodEstimator, limit_blas_threads
from biomm.estimators.docstrings import (
    CLASSES_ATTRIBUTE,
    COMMON_ATTRIBUTES,
    COMMON_PARAMETERS,
    FIT_PARAMETERS,
    GROUP_PARAMETER,
    HORIZON_ATTRIBUTE,
    HORIZON_PARAMETER,
    TEST_PARAMETER,
)
from biomm.estimators.outcomes import Classifier, Regressor, SurvivalEstimator
from biomm.methods.stacked.method import Stacked
from biomm.methods.stacked.model import StackedModel
from biomm.utils.errors import InputError, format_examples

_PARAMETERS = f"""\
Five ridge regressions, whose priors favor all columns, the top columns or the top groups, are
averaged with weights from their out-of-fold loss. Products of the groups' principal components
enter if they clearly predict. The fitted model holds no training matrix.

Parameters
----------
{GROUP_PARAMETER}
{COMMON_PARAMETERS}
feature_priors : Series, mapping or array-like of shape (feature_count,), optional
    Outside evidence, as `annotation.feature_priors`: by column name, or along the columns with NaN
    where there is none. With negative values it is signed; otherwise only its order is used."""

_ATTRIBUTES = f"""\
Attributes
----------
oob_scores_ : ndarray of shape (sample_count, group_count)
    Each group's out-of-fold score of the training samples.
group_merit_ : ndarray of shape (group_count,)
    The log-odds that each of `groups_` has an effect.
group_importances_ : ndarray of shape (group_count,)
    The sum of `feature_importances_` over each of `groups_`.
{COMMON_ATTRIBUTES}"""


class _StackedEstimator(MethodEstimator):
    def __init__(
        self,
        groups: Mapping[Any, Iterable[Any]] | None = None,
        *,
        ignore_unmeasured: bool = False,
        random_state: Any = None,
        feature_priors: Any = None,
    ) -> None:
        self.groups = groups
        self.ignore_unmeasured = ignore_unmeasured
        self.random_state = random_state
        self.feature_priors = feature_priors

    def _build_method(self) -> Stacked:
        priors = self.feature_priors
        if priors is None:
            return Stacked()
        if isinstance(priors, pd.Series | Mapping):
            priors = pd.Series(priors, dtype=float)
            if self._column_labels is None or not priors.index.isin(self._column_labels).any():
                raise InputError(
                    f"feature_priors names no column of X: {format_examples(priors.index, 3)}."
                )
            if priors.index.has_duplicates:
                duplicates = priors.index[priors.index.duplicated()]
                raise InputError(f"feature_priors repeats {format_examples(duplicates)}.")
            priors = priors.reindex(self._column_labels)
        if (shape := np.shape(priors)) != (self.n_features_in_,):
            raise InputError(
                f"feature_priors must have shape ({self.n_features_in_},), got {shape}."
            )
        return Stacked(FeaturePriors.from_values(np.asarray(priors, float)[self._column_order]))

    def _compute_row_importances(self, output: StackedModel) -> np.ndarray:
        return output.coefficients.compute_feature_importances(output.standardizer.scales)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        sample_groups: Any = None,
        unbalanced_design: Any = None,
    ) -> Self:
        if unbalanced_design is not None:
            unbalanced_design = check_array(
                unbalanced_design,
                dtype=float,
                ensure_min_features=0,
                input_name="unbalanced_design",
            )
        return self._fit(X, y, sample_weight, sample_groups, unbalanced_design)

    fit.__doc__ = f"""\
Fit the base models and their weights.

Parameters
----------
{FIT_PARAMETERS}
unbalanced_design : array-like of shape (sample_count, term_count), optional
    The terms that were regressed out of `X` and that `sample_weight` does not balance, from
    `CovariateAdjuster.compute_design`. Each inner fold regresses them out again.

Returns
-------
self"""


class StackedClassifier(Classifier, _StackedEstimator):
    __doc__ = f"""\
The workflow's method `stacked`, for two or more classes.

{_PARAMETERS}

{_ATTRIBUTES}
{CLASSES_ATTRIBUTE}"""

    def decision_function(self, X: Any) -> np.ndarray:
        data = self._validate_test_data(X)
        with limit_blas_threads():
            columns = [output.predict_linear(data) for output in self._model.outputs]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    decision_function.__doc__ = f"""\
Return the log-odds of `classes_[1]`, or with more than two classes, of each against the rest.

{TEST_PARAMETER}

Returns
-------
ndarray of shape (sample_count,) or (sample_count, class_count)"""


class StackedRegressor(Regressor, _StackedEstimator):
    __doc__ = f"""\
The workflow's method `stacked`, for a continuous outcome.

{_PARAMETERS}

{_ATTRIBUTES}"""


class StackedSurvival(SurvivalEstimator, _StackedEstimator):
    __doc__ = f"""\
The workflow's method `stacked`, for a right-censored time to an event.

{_PARAMETERS}
{HORIZON_PARAMETER}

{_ATTRIBUTES}
{HORIZON_ATTRIBUTE}"""

    def __init__(
        self,
        groups: Mapping[Any, Iterable[Any]] | None = None,
        *,
        ignore_unmeasured: bool = False,
        random_state: Any = None,
        feature_priors: Any = None,
        horizon: float | None = None,
    ) -> None:
        super().__init__(
            groups,
            ignore_unmeasured=ignore_unmeasured,
            random_state=random_state,
            feature_priors=feature_priors,
        )
        self.horizon = horizon
