"""The workflow's covariate adjustment as a scikit-learn transformer."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from biomm.data.covariates.design import encode_covariates, get_levels
from biomm.data.covariates.measured import MISSING_LEVEL, parse_levels
from biomm.data.covariates.table import impute_covariates
from biomm.data.dataset import Dataset
from biomm.estimators.base import limit_blas_threads
from biomm.estimators.columns import (
    ColumnResolver,
    check_column_labels,
    get_column_labels,
    sort_columns,
)
from biomm.estimators.samples import encode_classes, validate_survival
from biomm.inference.scoring import summarize_qc_log
from biomm.outcomes.base import MIN_TRAINING_CLASS_SIZE
from biomm.outcomes.survival import SurvivalOutcome
from biomm.preprocessing.adjustment import adjust_cohort, build_design, fit_adjustment
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.covariates import check_no_new_levels, encode_with_training_levels
from biomm.preprocessing.level import adjust_test_cohort, fit_level_reference, log_level
from biomm.utils.config import validate_config
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog


def _compute_targets(y: Any) -> np.ndarray:
    """Two columns of which the second is 0 or 1 are a time and an event."""
    table = pd.DataFrame(np.asarray(y)).infer_objects()
    if table.shape[1] == 2 and table.iloc[:, 1].isin([0, 1]).all() and table.iloc[:, 0].min() >= 0:
        return SurvivalOutcome(validate_survival(table)).compute_targets()
    return check_array(pd.get_dummies(table, drop_first=True), dtype=float, input_name="y")


class CovariateAdjuster(TransformerMixin, BaseEstimator):
    """Regress covariates and principal components out of each feature, as the workflow does.

    The output is float32, without the covariates' columns. Missing features and numeric covariates
    are imputed with their means; a missing categorical covariate is a level of its own.

    Parameters
    ----------
    covariates : list of str or int
        The columns of `X` that are covariates, by name or by position. A DataFrame's
        non-numeric columns are categorical.
    categorical : list of str or int
        Numeric covariates to treat as categorical.
    pcs : int
        Principal components to regress out as well.
    standardize : bool
        Scale each feature's residuals to unit variance.
    keep_level : bool
        Whether `transform_cohort` restores a cohort's mean difference from the fitted one, as
        `adjust.keep_level` does. That needs `y` in `fit`.

    Attributes
    ----------
    levels_ : dict
        The levels of each covariate, or None for a numeric one.
    n_features_in_ : int
        The column count of `X`, including the covariates.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if all column names are strings.
    """

    def __init__(
        self,
        covariates: Iterable[Any] = (),
        *,
        categorical: Iterable[Any] = (),
        pcs: int = 0,
        standardize: bool = True,
        keep_level: bool = True,
    ) -> None:
        self.covariates = covariates
        self.categorical = categorical
        self.pcs = pcs
        self.standardize = standardize
        self.keep_level = keep_level

    def _validate_frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame):
            # scikit-learn rejects integer feature names beside string covariate names.
            is_mixed = len({isinstance(label, str) for label in X.columns}) > 1
            checked = X.set_axis(range(X.shape[1]), axis=1) if is_mixed else X
            validate_data(self, checked, reset=reset, skip_check_array=True)
            frame = X
        else:
            values = validate_data(self, X, reset=reset, ensure_all_finite=False)
            frame = pd.DataFrame(values)
        if reset:
            self._column_labels = get_column_labels(X)
        else:
            check_column_labels(X, self._column_labels)
        return frame

    def _find_columns(self, parameter: str) -> list[int]:
        """Return the positions of the columns that the parameter of that name lists."""
        keys = getattr(self, parameter)
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            raise InputError(f"{parameter} must be a list of columns, got {keys!r}.")
        keys = list(keys)
        resolver = ColumnResolver(self._column_labels, self.n_features_in_, keys)
        columns = {key: resolver.find_column(key) for key in keys}
        if absent := [key for key, column in columns.items() if column is None]:
            raise InputError(f"{parameter} has columns that X lacks: {format_examples(absent)}.")
        return [column for column in columns.values() if column is not None]

    def _select_columns(self, frame: pd.DataFrame) -> None:
        covariate_columns = self._find_columns("covariates")
        categorical_columns = set(self._find_columns("categorical"))
        if unlisted := categorical_columns.difference(covariate_columns):
            names = format_examples(frame.columns[sorted(unlisted)])
            raise InputError(f"categorical has columns that are not in covariates: {names}.")
        self._covariate_columns = {str(frame.columns[index]): index for index in covariate_columns}
        self._categorical_columns = categorical_columns | {
            index
            for index in covariate_columns
            if not pd.api.types.is_numeric_dtype(frame.iloc[:, index].infer_objects())
        }
        self._feature_columns = np.delete(np.arange(frame.shape[1]), covariate_columns)
        labels = None if self._column_labels is None else frame.columns[self._feature_columns]
        self._feature_order = sort_columns(labels, len(self._feature_columns))

    def _read_covariates(self, frame: pd.DataFrame) -> pd.DataFrame:
        table = pd.DataFrame(index=range(len(frame)))
        for name, index in self._covariate_columns.items():
            values = frame.iloc[:, index].reset_index(drop=True).rename(name)
            if index in self._categorical_columns:
                table[name] = parse_levels(values.astype("string"))
                continue
            table[name] = pd.to_numeric(values, errors="coerce").astype(float)
            if (is_invalid := values.notna() & ~np.isfinite(table[name])).any():
                raise InputError(
                    f"The numeric covariate {name!r} has the values "
                    f"{format_examples(values[is_invalid])}."
                )
        return table

    def _read_features(self, frame: pd.DataFrame, min_sample_count: int = 1) -> np.ndarray:
        values = check_array(
            frame.iloc[:, self._feature_columns],
            dtype=np.float32,
            ensure_all_finite="allow-nan",
            ensure_min_samples=min_sample_count,
            estimator=self,
            input_name="X",
        )
        return values.T[self._feature_order]

    def _read_output(self, adjusted: Dataset) -> np.ndarray:
        """Return samples x features, in the order of the input."""
        output = np.empty((adjusted.sample_count, len(self._feature_order)), np.float32, order="F")
        for rows, block in adjusted.features.iter_blocks():
            output[:, self._feature_order[rows]] = block.T
        return output

    def _encode_covariates(self, frame: pd.DataFrame) -> np.ndarray:
        """Encode the covariates with the fitted levels. Other missing values are NaN."""
        table = self._read_covariates(frame)
        for name, levels in self.levels_.items():
            if levels is not None and MISSING_LEVEL in levels:
                table[name] = table[name].fillna(MISSING_LEVEL)
        remedy = "Adjust a whole cohort with transform_cohort, or fit without this covariate."
        check_no_new_levels(table, self.levels_, remedy)
        return encode_with_training_levels(table, self.levels_)

    def _fit(self, X: Any, y: Any) -> Dataset:
        """Return `X` adjusted by itself, as a view that is computed on reading."""
        self.__dict__.pop("_adjustment", None)
        frame = self._validate_frame(X, reset=True)
        self._select_columns(frame)
        if not len(self._feature_columns):
            raise InputError(f"X has only covariates: n_features = {self.n_features_in_}.")
        raw_config = {
            "covariates": list(self._covariate_columns),
            "pcs": self.pcs,
            "standardize": self.standardize,
            "keep_level": self.keep_level,
        }
        config = validate_config(AdjustmentConfig, raw_config, type(self).__name__, "adjust.")
        data, covariates, design = self._read_cohort(frame, config)
        adjusted = adjust_cohort(data, config, design)
        self.levels_ = get_levels(covariates)
        self._config = config
        self._adjustment = fit_adjustment(data, config, design)
        self._level_reference = None
        if config.keep_level and y is not None:
            check_consistent_length(frame, y)
            self._level_reference = fit_level_reference(
                adjusted.features, self._adjustment, _compute_targets(y)
            )
        return adjusted

    def _read_cohort(
        self, frame: pd.DataFrame, config: AdjustmentConfig
    ) -> tuple[Dataset, pd.DataFrame, np.ndarray]:
        """Return the samples, their imputed covariates and their own design."""
        values = self._read_features(frame, min_sample_count=2)
        covariates = impute_covariates(self._read_covariates(frame), QcLog())
        data = Dataset.from_matrix(values, encode_covariates(covariates))
        return data, covariates, build_design(data, config, "X")

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the regression of each feature on the covariates and components.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)
            The features and the covariates.
        y : array-like of shape (sample_count,), optional
            The outcome. Only `transform_cohort` depends on it.

        Returns
        -------
        self
        """
        with limit_blas_threads():
            self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the residuals of `X`.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)
        y : array-like of shape (sample_count,), optional
            The outcome. Only `transform_cohort` depends on it.

        Returns
        -------
        ndarray of shape (sample_count, feature_count)
        """
        with limit_blas_threads():
            return self._read_output(self._fit(X, y))

    def transform(self, X: Any) -> Any:
        """Apply the frozen adjustment of `fit`. No sample affects another.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)
            With the columns of `fit`, in the same order.

        Returns
        -------
        ndarray of shape (sample_count, feature_count)
        """
        frame = self._validate_frame(X, reset=False)
        data = Dataset.from_matrix(self._read_features(frame), self._encode_covariates(frame))
        with limit_blas_threads():
            return self._read_output(self._adjustment.transform(data))

    def transform_cohort(self, X: Any) -> Any:
        """Adjust a cohort by its own regression, as the workflow adjusts a test cohort.

        This removes a shift between platforms. With `keep_level`, the cohort's mean difference from
        the fitted one is restored as far as it can be told from such a shift; if it cannot, a
        warning says that only the ranking of the cohort's scores holds.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)
            With the columns of `fit`, in the same order.

        Returns
        -------
        ndarray of shape (sample_count, feature_count)
        """
        frame = self._validate_frame(X, reset=False)
        config = self._config
        with limit_blas_threads():
            data, covariates, design = self._read_cohort(frame, config)
            if not config.keep_level:
                return self._format_output(adjust_cohort(data, config, design), frame)
            if self._level_reference is None:
                raise InputError("keep_level needs y in fit. Pass y, or set keep_level=False.")
            data = replace(data, covariates=encode_with_training_levels(covariates, self.levels_))
            adjusted = adjust_test_cohort(
                data, design, config, self._adjustment, self._level_reference
            )
            qc_log = QcLog()
            log_level(adjusted.level_weight, qc_log)
            for line in summarize_qc_log(qc_log):
                warnings.warn(line, stacklevel=2)
            return self._format_output(adjusted.data, frame)

    def _format_output(self, adjusted: Dataset, frame: pd.DataFrame) -> Any:
        """Return the container that `set_output` selects, by way of an identity adjustment."""
        output: Any = self._read_output(adjusted)
        if self._column_labels is not None:
            output = pd.DataFrame(output, frame.index, self.get_feature_names_out())
        identity = clone(self).set_params(covariates=(), categorical=(), pcs=0, standardize=False)
        return identity.fit_transform(output)

    def compute_design(self, X: Any) -> np.ndarray:
        """Return the terms that are regressed out, for `unbalanced_design` of the stacked models.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)

        Returns
        -------
        ndarray of shape (sample_count, term_count)
            The centered covariates, with a column for each level, and then the components.
        """
        frame = self._validate_frame(X, reset=False)
        data = Dataset.from_matrix(self._read_features(frame), self._encode_covariates(frame))
        with limit_blas_threads():
            return self._adjustment.compute_design(data)

    def compute_sample_weight(self, X: Any, y: Any) -> np.ndarray:
        """Return the workflow's overlap weights, which balance the covariates between the classes.

        Parameters
        ----------
        X : array-like of shape (sample_count, column_count)
        y : array-like of shape (sample_count,)
            With two or more classes.

        Returns
        -------
        ndarray of shape (sample_count,)
            With mean 1. If the classes barely overlap in the covariates, all are 1, with a warning.
        """
        frame = self._validate_frame(X, reset=False)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        check_consistent_length(frame, y)
        classes, outcome = encode_classes(y)
        if len(classes) > len(y) / MIN_TRAINING_CLASS_SIZE:
            raise InputError(
                f"Balancing needs classes in y, got {len(classes):,} distinct values. For a "
                "continuous outcome, pass compute_design(X) as unbalanced_design instead."
            )
        covariates = encode_covariates(impute_covariates(self._read_covariates(frame), QcLog()))
        balancing = outcome.compute_balancing_weights(covariates)
        if not balancing.is_balanced:
            warnings.warn(
                "The classes barely overlap in the covariates, so all weights are 1. "
                "Pass compute_design(X) as unbalanced_design instead.",
                stacklevel=2,
            )
            return np.ones(len(outcome))
        return outcome.match_base_rate(balancing.weights, outcome)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the labels of the output's columns. Integer labels stay integers.

        Parameters
        ----------
        input_features : array-like of shape (n_features_in_,), optional
            By default the labels of `fit`, or else "x0", "x1" and so on.

        Returns
        -------
        ndarray of shape (feature_count,)
        """
        check_is_fitted(self)
        labels = self._column_labels
        if input_features is None:
            default_names = [f"x{index}" for index in range(self.n_features_in_)]
            input_features = default_names if labels is None else labels
        elif labels is not None and list(input_features) != list(labels):
            raise InputError("input_features is not equal to feature_names_in_.")
        elif len(input_features) != self.n_features_in_:
            raise InputError(
                f"input_features should have length equal to {self.n_features_in_}, "
                f"got {len(input_features)}."
            )
        return np.asarray(input_features, object)[self._feature_columns]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_adjustment")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
