"""Summarize each predictor's metrics over the held-out cohorts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from biomm.evaluation.base import Evaluator, Metric
from biomm.evaluation.cohort import Validation
from biomm.stats.meta_analysis import MetaAnalysis, fit_random_effects
from biomm.stats.variance import TAIL_PROBABILITY

MIN_COHORT_COUNT = 2
# An AUC of 1 has no logit. It moves this far toward its lower bound, which is the ratio of the
# median-unbiased estimate's distance from 1 to the exact bound's, but stays the largest.
BOUNDARY_SHRINKAGE = np.log(0.5) / np.log(TAIL_PROBABILITY)
TRANSFORMED_COLUMNS = ("estimate", "low", "high", "prediction_low", "prediction_high")
COLUMNS = ["method", "learner", "metric", "scale", "cohorts", *MetaAnalysis._fields]


class Scale(NamedTuple):
    """A transformation that maps a metric's range to the real line, and its null value to 0."""

    name: str
    transform: Callable[[np.ndarray], np.ndarray]
    invert: Callable[[np.ndarray], np.ndarray]


IDENTITY = Scale("identity", np.positive, np.positive)
SCALES_BY_NULL_VALUE = {
    0.5: Scale("logit", special.logit, special.expit),
    0.0: Scale("fisher_z", np.arctanh, np.tanh),
    1.0: Scale("log", np.log, np.exp),
}


def select_scale(metric: Metric) -> Scale:
    if metric.has_outcome_unit:
        return IDENTITY
    return SCALES_BY_NULL_VALUE.get(metric.null_value, IDENTITY)


def list_tested_metrics(evaluator: Evaluator) -> list[Metric]:
    """Return the metrics of metrics.tsv that have an interval and a null value."""
    metrics = (
        evaluator.discrimination_metric,
        evaluator.adjusted_metric,
        evaluator.within_batch_metric,
        evaluator.reestimated_metric,
        evaluator.effect_metric,
        *evaluator.table_metrics,
    )
    return [
        metric
        for metric in dict.fromkeys(metrics)
        if metric.has_interval and not np.isnan(metric.null_value)
    ]


def _transform_intervals(intervals: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Return the estimates and standard errors of rows of value, low and high, on `scale`."""
    values, low, high = intervals.T
    with np.errstate(divide="ignore", invalid="ignore"):
        estimates = scale.transform(values)
        shrunk = scale.transform(values + BOUNDARY_SHRINKAGE * (low + high - 2 * values))
        interior = estimates[np.isfinite(estimates)]
        estimates = np.select(
            [estimates == np.inf, estimates == -np.inf],
            [
                shrunk.clip(interior.max(initial=-np.inf)),
                shrunk.clip(max=interior.min(initial=np.inf)),
            ],
            estimates,
        )
        margins = pd.DataFrame(np.abs(scale.transform(intervals[:, 1:]) - estimates[:, None]))
    mean_margins = margins.replace(np.inf, np.nan).mean(axis=1).to_numpy()
    return estimates, mean_margins / -special.ndtri(TAIL_PROBABILITY)


def _summarize_metric(rows: pd.DataFrame, metric: Metric) -> dict[str, object] | None:
    scale = select_scale(metric)
    intervals = rows.reindex(columns=metric.columns).to_numpy(float)
    estimates, standard_errors = _transform_intervals(intervals, scale)
    is_defined = np.isfinite(estimates) & (standard_errors > 0)
    if is_defined.sum() < MIN_COHORT_COUNT:
        return None
    is_dependent = (rows["tested_by"] == Validation.HELD_OUT_COHORT).to_numpy()
    summary = fit_random_effects(
        estimates[is_defined], np.square(standard_errors[is_defined]), is_dependent[is_defined]
    )._asdict()
    with np.errstate(over="ignore"):
        summary |= {name: scale.invert(summary[name]) for name in TRANSFORMED_COLUMNS}
    return {"metric": metric.column, "scale": scale.name, "cohorts": is_defined.sum(), **summary}


def build_meta_analysis_table(metrics: pd.DataFrame, evaluator: Evaluator) -> pd.DataFrame:
    """Return meta_analysis.tsv: a row for each predictor and metric that two cohorts have."""
    rows = [
        {"method": method, "learner": learner, **summary}
        for (method, learner), cohort_rows in metrics.groupby(["method", "learner"], sort=False)
        for metric in list_tested_metrics(evaluator)
        if (summary := _summarize_metric(cohort_rows, metric))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)
