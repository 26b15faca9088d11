"""What an external score adds to the covariates and to the primary score, and the reverse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.matrix import ArrayMatrix
from biomm.evaluation.base import KEY_COLUMNS, flatten_estimates
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.methods import Predictor
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.results import MethodResults
from biomm.stats.variance import TAIL_PROBABILITY
from biomm.utils.rng import SeedKey

COLUMNS = [
    *KEY_COLUMNS,
    "given",
    "metric",
    "without_score",
    "with_score",
    "gain",
    "effect",
    "effect_low",
    "effect_high",
    "p_value",
    "significant",
]


def _add_covariate(cohort: EvaluationCohort, predictions: np.ndarray) -> EvaluationCohort:
    """Return `cohort` with the linear predictor of the study's `predictions` as a covariate."""
    values = cohort.outcome.apply_link(predictions[cohort.sample_indices].astype(float))
    prefix = f"(score {cohort.covariates.shape[1]}) "
    columns = pd.DataFrame(values, cohort.covariates.index).add_prefix(prefix)
    return replace(cohort, covariates=cohort.covariates.join(columns))


def _compute_apparent_discrimination(cohort: EvaluationCohort) -> float:
    """Regress the outcome on the covariates of `cohort`, and evaluate the fit in that cohort."""
    outcome = cohort.outcome
    if not cohort.design.size:
        return cohort.evaluator.discrimination_metric.null_value
    data = Dataset(ArrayMatrix(np.empty((0, len(outcome)))), cohort.design, cohort.member_codes)
    if not all(output.is_nonconstant for output in outcome.split_outputs()):
        return np.nan
    no_categories = Categories(np.empty(0), np.zeros(1), np.empty(0))
    model = CovariateBaseline().fit(TrainingSet.create(data, outcome), no_categories, SeedKey(0))
    evaluator = cohort.evaluator
    estimates = evaluator.compute_subset_metrics(model.predict(data).astype(float), cohort)
    return estimates[evaluator.discrimination_metric.column].value


def _measure_added_value(
    predictions: np.ndarray, cohort: EvaluationCohort, batch_columns: Sequence[str]
) -> dict[str, Any]:
    """The p-value is the larger of those across and within batches."""
    evaluator = cohort.evaluator
    without_score = _compute_apparent_discrimination(cohort)
    with_score = _compute_apparent_discrimination(_add_covariate(cohort, predictions))
    within_batches = cohort.map_members(
        lambda member: condition_on_batches(member, batch_columns) or member
    )
    p_values = [
        evaluator.test_adjusted_metric(item.select_labeled(predictions), item).p_value
        for item in (cohort, within_batches)
        if item.is_evaluable
    ]
    effect = evaluator.estimate_effect(cohort.select_labeled(predictions), cohort)
    return {
        "metric": evaluator.discrimination_metric.column,
        "without_score": without_score,
        "with_score": with_score,
        "gain": with_score - without_score,
        **flatten_estimates({"effect": effect}),
        "p_value": max(p_values),  # NaN only if the first is
    }


def _iter_comparisons(
    results: MethodResults, primary: Predictor, has_covariates: bool
) -> Iterator[tuple[Predictor, Predictor | None]]:
    """Yield a predictor, and the one that joins the covariates in its baseline."""
    for predictor in results:
        if predictor.method != "external":
            continue
        if has_covariates:
            yield predictor, None
        if predictor != primary:
            yield predictor, primary
            yield primary, predictor


def build_added_value_table(
    results: MethodResults,
    cohorts: Sequence[EvaluationCohort],
    primary: Predictor,
    metrics: pd.DataFrame,
    batches: pd.DataFrame,
) -> pd.DataFrame:
    """Return added_value.tsv, for the test `cohorts` and their tables `metrics` and `batches`.

    A row is significant only if its predictor is in `metrics`, and its p-value passes
    Bonferroni's correction for the rows.
    """
    rows = []
    for cohort in cohorts:
        if not cohort.is_evaluable:
            continue
        has_covariates = not cohort.covariates.columns.empty
        batch_columns = list(batches["batch"].unique())
        for predictor, other in _iter_comparisons(results, primary, has_covariates):
            baseline_terms = ["covariates"] * has_covariates + ([other.title] if other else [])
            baseline = _add_covariate(cohort, results[other].predictions) if other else cohort
            row = _measure_added_value(results[predictor].predictions, baseline, batch_columns)
            rows.append(
                {
                    **predictor._asdict(),
                    "cohort": cohort.name,
                    "given": " and ".join(baseline_terms),
                    **row,
                }
            )
    table = pd.DataFrame(rows, columns=COLUMNS[:-1]).astype(dict.fromkeys(KEY_COLUMNS, str))
    table = table.merge(metrics[[*KEY_COLUMNS, "significant"]], how="left")
    table["significant"] &= table["p_value"] * len(table) <= TAIL_PROBABILITY
    return table
