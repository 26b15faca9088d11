"""The result tables of a multi-class outcome: each class's metrics, and the confusion matrix."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.evaluation.base import Estimate, flatten_estimates
from biomm.evaluation.binary import AUC, AUC_PR, BALANCED_AUC, CALIBRATION_SLOPE
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.outputs import CLASS_COLUMN, Output, split_cohort
from biomm.stats.decision import estimate_proportion

CLASS_COLUMNS = [
    CLASS_COLUMN,
    "n",
    *AUC.columns,
    *BALANCED_AUC.columns,
    "p_value",
    "sensitivity",
    "sensitivity_low",
    "sensitivity_high",
    "specificity",
    "precision",
    AUC_PR.column,
    CALIBRATION_SLOPE.column,
    "mean_probability",
]


def _describe_class(predictions: np.ndarray, output: Output) -> dict[str, object]:
    cohort = output.cohort
    probabilities = output.select(predictions)
    is_member = cohort.outcome.labels == 1
    is_predicted = predictions[output.mask].argmax(axis=1) == output.column_index
    row = {
        **output.key,
        "n": is_member.sum(),
        "specificity": 1 - is_predicted[~is_member].mean(),
        "precision": is_member[is_predicted].mean() if is_predicted.any() else np.nan,
        "mean_probability": probabilities.mean(),
    }
    if not cohort.is_evaluable:
        return row
    test = cohort.evaluator.test_adjusted_metric(probabilities, cohort)
    estimates = cohort.evaluator.compute_metrics(probabilities, cohort) | {
        BALANCED_AUC.column: test.estimate,
        "sensitivity": Estimate(*estimate_proportion(is_predicted, is_member, cohort.sampling)),
    }
    return flatten_estimates(estimates) | row | {"p_value": test.p_value}


def build_classes_table(predictions: np.ndarray, cohort: EvaluationCohort) -> pd.DataFrame:
    """Return a row for each class, against the rest. The predicted class is the most probable."""
    rows = [_describe_class(predictions, output) for output in split_cohort(cohort)]
    return pd.DataFrame(rows, columns=CLASS_COLUMNS)


def build_confusion_table(
    predictions: np.ndarray, labels: np.ndarray, class_names: Sequence[str]
) -> pd.DataFrame:
    """Return a row for each pair of a true and a predicted class."""
    class_count = len(class_names)
    cells = labels.astype(np.int64) * class_count + predictions.argmax(axis=1)
    counts = np.bincount(cells, minlength=class_count**2).reshape(class_count, class_count)
    totals = counts.sum(axis=1, keepdims=True)
    return pd.DataFrame(
        {
            CLASS_COLUMN: np.repeat(class_names, class_count),
            "predicted_class": np.tile(class_names, class_count),
            "n": counts.ravel(),
            "fraction": (counts / np.where(totals > 0, totals, np.nan)).ravel(),
        }
    )
