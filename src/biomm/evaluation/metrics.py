"""Each predictor's predictions, metrics and significance in each test cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biomm.data.matrix import FeatureMatrix
from biomm.evaluation.answer import Criteria, Reason, find_gain_reason, find_reason
from biomm.evaluation.base import (
    KEY_COLUMNS,
    SIGNIFICANCE_LEVEL,
    UNDEFINED_TEST,
    Metric,
    flatten_estimates,
)
from biomm.evaluation.batches import build_batches_table, condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort, list_members
from biomm.evaluation.reestimation import reestimate_covariates
from biomm.methods import METHODS, Predictor
from biomm.methods.results import MethodResults
from biomm.outcomes.base import Outcome
from biomm.utils.rng import create_rng

type MetricsRow = dict[str, Any]

# metrics.tsv starts with these for every outcome type, even where they are empty.
REQUIRED_COLUMNS = [
    *KEY_COLUMNS,
    "n",
    "error",
    "auc",
    "auc_low",
    "auc_high",
    "balanced_auc",
    "balanced_auc_low",
    "balanced_auc_high",
    "p_value",
    "significant",
    "reason",
]


class Check(NamedTuple):
    """A test of the adjusted metric under one set of controls."""

    metric: Metric
    p_value_column: str
    cohort: EvaluationCohort


class Audit(NamedTuple):
    """One cohort's checks, and the predictors' permutation tests."""

    checks: list[Check]
    is_batch_associated: bool
    p_values: np.ndarray
    permutation_count: int


def compute_holdout_p_values(
    results: MethodResults, cohort: EvaluationCohort, permutation_count: int, seed: int
) -> np.ndarray:
    """Return each predictor's p-value from permuting the outcome of the test cohort `cohort`."""
    if not permutation_count:
        return np.full(len(results), np.nan)
    predictions = np.array([result.predictions for result in results.values()])
    rng = create_rng(seed, "permutations", cohort.name)
    return cohort.evaluator.compute_permutation_p_values(
        cohort.select_labeled(predictions), cohort, permutation_count, rng
    )


def compute_refit_p_values(
    results: MethodResults, cohort: EvaluationCohort, permuted_outcomes: Sequence[Outcome]
) -> np.ndarray:
    """Return each predictor's p-value from its refits on `permuted_outcomes`.

    In cross-validation, each label has influenced the other samples' predictions, so permuting
    the labels under fixed predictions is not a valid test. The statistic is the analytic p-value,
    which allows for sample groups, as the permutations do not.
    """
    p_values = np.full(len(results), np.nan)
    if not permuted_outcomes:
        return p_values
    cohorts = [cohort, *(replace(cohort, outcome=outcome) for outcome in permuted_outcomes)]
    for index, (predictor, result) in enumerate(results.items()):
        if METHODS[predictor.method].uses_covariates:
            continue
        runs = cohort.select_labeled(np.array([result.predictions, *result.permuted_predictions]))
        values = np.array(
            [
                cohort.evaluator.test_adjusted_metric(predictions, run_cohort).p_value
                for predictions, run_cohort in zip(runs, cohorts, strict=True)
            ]
        )
        if not np.isnan(values[0]):
            p_values[index] = np.mean(~(values > values[0]))  # a NaN refit counts as extreme
    return p_values


def _list_checks(
    cohort: EvaluationCohort,
    batch_columns: Sequence[str],
    is_batch_associated: bool,
    raw_features: Mapping[str, FeatureMatrix],
) -> list[Check]:
    evaluator = cohort.evaluator
    checks = [Check(evaluator.adjusted_metric, "analytic_p_value", cohort)]
    controlled = cohort
    within_batches = cohort.map_members(
        lambda member: condition_on_batches(member, batch_columns) or member
    )
    if within_batches.batch_codes is not None:
        checks.append(Check(evaluator.within_batch_metric, "within_batch_p_value", within_batches))
        if is_batch_associated:
            controlled = within_batches
    estimates = {
        member.name: reestimate_covariates(raw_features[member.name], member)
        for member in cohort.members
        if member.name in raw_features and not member.covariates.columns.empty
    }
    if any(not table.columns.empty for table in estimates.values()):
        controlled = controlled.map_members(
            lambda member: replace(
                member, covariates=member.covariates.join(estimates[member.name])
            )
        )
        checks.append(Check(evaluator.reestimated_metric, "reestimated_p_value", controlled))
    return checks


def _compute_row(
    predictions: np.ndarray, cohort: EvaluationCohort, checks: Sequence[Check]
) -> MetricsRow:
    evaluator = cohort.evaluator
    row: MetricsRow = flatten_estimates(
        evaluator.compute_metrics(cohort.select_labeled(predictions), cohort)
    )
    for check in checks:
        test = UNDEFINED_TEST
        if check.cohort.is_evaluable:
            selected = check.cohort.select_labeled(predictions)
            test = evaluator.test_adjusted_metric(selected, check.cohort)
        row |= flatten_estimates({check.metric.column: test.estimate})
        row[check.p_value_column] = test.p_value
    return row


def _decide_gain(
    results: MethodResults, predictor: Predictor, cohort: EvaluationCohort, primary_reason: Reason
) -> Reason:
    """Test `predictor`, which joins the covariates and the primary score, against the baseline."""
    baseline = next(item for item in results if METHODS[item.method].is_baseline)
    evaluator = cohort.evaluator
    gain = evaluator.compare_predictions(
        cohort.select_labeled(results[predictor].predictions),
        cohort.select_labeled(results[baseline].predictions),
        cohort,
    )[evaluator.baseline_comparison.column]
    return find_gain_reason(primary_reason, gain)


def _evaluate_cohort(
    results: MethodResults,
    primary: Predictor,
    cohort: EvaluationCohort,
    audit: Audit,
    cohort_count: int,
) -> dict[Predictor, MetricsRow]:
    evaluator = cohort.evaluator
    tested = [item for item in results if not METHODS[item.method].uses_covariates]
    rows = {}
    for (predictor, result), p_value in zip(results.items(), audit.p_values, strict=True):
        row = _compute_row(result.predictions, cohort, audit.checks)
        rows[predictor] = row
        if predictor not in tested:
            row |= dict.fromkeys([check.p_value_column for check in audit.checks], np.nan)
            continue
        criteria = Criteria(
            cohort_count,
            predictor_count=1 if predictor == primary else len(tested) - 1,
            is_batch_associated=audit.is_batch_associated,
        )
        row["p_value"] = row["analytic_p_value"]
        if audit.permutation_count:
            row["p_value"] = p_value
            criteria = criteria._replace(min_p_value=1 / (audit.permutation_count + 1))
        if not cohort.covariates.columns.empty:
            effect = evaluator.estimate_effect(cohort.select_labeled(result.predictions), cohort)
            row |= flatten_estimates({evaluator.effect_metric.column: effect})
        row["reason"] = find_reason(row, evaluator, criteria)
    for predictor, row in rows.items():
        if METHODS[predictor.method].is_baseline:
            row["reason"] = Reason.BASELINE
        elif predictor not in tested:
            row["reason"] = _decide_gain(results, predictor, cohort, rows[primary]["reason"])
    return rows


def build_metrics_table(
    results: MethodResults,
    cohorts: Sequence[EvaluationCohort],
    permutation_count: int,
    seed: int,
    permuted_outcomes: Sequence[Outcome] = (),
    *,
    primary: Predictor | None = None,
    batches: pd.DataFrame | None = None,
    raw_features: Mapping[str, FeatureMatrix] | None = None,
) -> pd.DataFrame:
    """Return metrics.tsv: a row for each of the test `cohorts` and each predictor.

    `primary` defaults to the first of `results`, `batches` is from `build_batches_table`, and
    `raw_features` holds the unadjusted features by cohort name.
    """
    primary = primary or next(iter(results))
    cohort_count = sum(cohort.is_evaluable for cohort in cohorts)
    if batches is None:
        batches = build_batches_table(list_members(cohorts), (), seed)
    rows = []
    for cohort in cohorts:
        cohort_rows = {predictor: {"reason": Reason.NO_OUTCOME} for predictor in results}
        if cohort.is_evaluable:
            associations = batches[batches["cohort"].isin([item.name for item in cohort.members])]
            is_associated = bool((associations["p_value"] <= SIGNIFICANCE_LEVEL).any())
            batch_columns = list(associations["batch"].unique())
            checks = _list_checks(cohort, batch_columns, is_associated, raw_features or {})
            if cohort.is_cross_validated:
                p_values = compute_refit_p_values(results, cohort, permuted_outcomes)
                audit = Audit(checks, is_associated, p_values, len(permuted_outcomes))
            else:
                p_values = compute_holdout_p_values(results, cohort, permutation_count, seed)
                audit = Audit(checks, is_associated, p_values, permutation_count)
            cohort_rows = _evaluate_cohort(results, primary, cohort, audit, cohort_count)
        rows += [
            {
                **predictor._asdict(),
                "cohort": cohort.name,
                "n": len(cohort.outcome),
                **row,
                "significant": not row["reason"],
                "reason": str(row["reason"]),
                "tested_by": str(cohort.validation),
                "remark": results[predictor].diagnostics.remark,
            }
            for predictor, row in cohort_rows.items()
        ]
    table = pd.DataFrame(rows)
    return table.reindex(columns=list(dict.fromkeys([*REQUIRED_COLUMNS, *table])))


def build_predictions_table(
    results: MethodResults, cohorts: Sequence[EvaluationCohort]
) -> pd.DataFrame:
    """Return predictions.tsv: a row for each predictor and each sample of the test `cohorts`."""
    return pd.concat(
        pd.DataFrame(
            {
                **predictor._asdict(),
                "cohort": cohort.name,
                **({} if cohort.member_names is None else {"member": cohort.member_names}),
                "sample": cohort.samples.index,
                **cohort.label_columns,
                "score": cohort.evaluator.reduce_outputs(result.predictions[cohort.sample_indices]),
                **cohort.evaluator.describe_predictions(
                    result.predictions[cohort.sample_indices], cohort
                ),
            }
        )
        for predictor, result in results.items()
        for cohort in cohorts
    )
