"""Stage 1 for one category, from Python."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biomm.data.dataset import Dataset, TrainingSet
from biomm.estimators.parameters import build_biomm_method, check_conflicts
from biomm.methods.biomm.config import Stage1Config
from biomm.methods.biomm.stage1 import fit_category
from biomm.outcomes.base import Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.utils.errors import InputError, format_examples
from biomm.utils.rng import SeedKey


class CategoryScores(NamedTuple):
    out_of_bag: np.ndarray
    test: np.ndarray


def _validate_matrix(samples: ArrayLike, name: str) -> np.ndarray:
    """Convert `samples`, samples x features, to float32 features x samples."""
    try:
        matrix = np.asarray(samples, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numeric: {error}") from error
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(f"{name} must be samples x features, got shape {matrix.shape}.")
    if not np.isfinite(matrix).all():
        raise InputError(f"{name} has missing or infinite values. Impute them first.")
    return np.ascontiguousarray(matrix.T)


def _build_outcome(y: np.ndarray, continuous: bool) -> Outcome:
    if pd.isna(y).any():
        raise InputError("y has missing values. Remove those samples.")
    if continuous:
        _validate_matrix(y[:, None], "y")
        return ContinuousOutcome(y.astype(float))
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) != 2:
        raise InputError(
            f"y must have two classes, got {format_examples(classes)}. "
            "For a numeric outcome, set continuous=True."
        )
    return BinaryOutcome(labels.astype(float))


def score_category(
    X_train: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike | None = None,
    learner: Any = "forest",
    bootstraps: int = Stage1Config.bootstraps,
    seed: int = 0,
    *,
    trees: int = Stage1Config.trees,
    category: str = "",
    weights: ArrayLike | None = None,
    continuous: bool = False,
    **stage1: Any,
) -> CategoryScores:
    """Run stage 1 of BioMM on the features of one category.

    Parameters
    ----------
    X_train : array-like of shape (sample_count, feature_count)
    y : array-like of shape (sample_count,)
        Of two classes, the greater is the case.
    X_test : array-like of shape (test_count, feature_count), optional
        Two DataFrames are matched by column name.
    learner : str or estimator
        A name from the config's `learners`, or any scikit-learn estimator.
    bootstraps, trees : int
        As the config's `stage1`.
    seed : int
    category : str
        With the category's ID and the study's `seed`, the scores are the workflow's.
    weights : array-like of shape (sample_count,), optional
        Positive sample weights.
    continuous : bool
        Whether `y` is a number instead of a class.
    **stage1
        The other keys of the config's `stage1`, such as `filter`.

    Returns
    -------
    out_of_bag : ndarray of shape (sample_count,)
        Each training sample's mean score over the resamples that held it out.
    test : ndarray of shape (test_count,)
        The mean score over all resamples.
    """
    raw_config = {"bootstraps": bootstraps, "trees": trees, **stage1}
    method = build_biomm_method({"learner": learner, "stage1": raw_config}, "score_category")
    values = _validate_matrix(X_train, "X_train")
    if isinstance(X_train, pd.DataFrame) and isinstance(X_test, pd.DataFrame):
        if len(absent := X_train.columns.difference(X_test.columns, sort=False)):
            raise InputError(f"X_test lacks the columns {format_examples(absent)}.")
        X_test = X_test[X_train.columns]
    test_values = values[:, :0].copy() if X_test is None else _validate_matrix(X_test, "X_test")
    y = np.asarray(y)
    if y.shape != values.shape[1:] or len(test_values) != len(values):
        raise InputError(
            f"Inconsistent shapes: X_train {values.T.shape}, y {y.shape} and "
            f"X_test {test_values.T.shape}."
        )
    if len(y) < 2:
        raise InputError(f"X_train must have at least 2 samples, got {len(y)}.")
    outcome = _build_outcome(y, continuous)
    check_conflicts(method, type(outcome), "score_category")
    sample_weight = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    if sample_weight.shape != y.shape or not np.all((sample_weight > 0) & (sample_weight < np.inf)):
        raise InputError("weights must have one finite, positive number for each training sample.")
    training = TrainingSet.create(Dataset.from_matrix(values), outcome, sample_weight)
    model = fit_category(values, training, category, method.learner, method.stage1, SeedKey(seed))
    return CategoryScores(model.out_of_bag_scores, model.predict(test_values))
