"""Paired tests of two predictors on the same samples, and the paper's Table 2."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

import pandas as pd

from biomm.evaluation.base import KEY_COLUMNS, Evaluator, PairedTest
from biomm.evaluation.cohort import EvaluationCohort
from biomm.methods import METHODS, Predictor
from biomm.methods.results import MethodResults

COLUMNS = [*KEY_COLUMNS, "against", "against_learner", "measure", *PairedTest._fields]
TABLE2_METHODS = ("conventional", "biomm")
TABLE2_KEYS = ["cohort", "learner"]


def _is_compared(candidate: Predictor, reference: Predictor) -> bool:
    methods = (candidate.method, reference.method)
    if methods == ("biomm", "conventional"):
        return candidate.learner == reference.learner
    if reference.method == "external":
        return candidate.method != "external" and not METHODS[candidate.method].uses_covariates
    return methods == ("stacked", "biomm") or METHODS[reference.method].is_baseline


def build_comparisons_table(
    results: MethodResults, cohorts: Sequence[EvaluationCohort]
) -> pd.DataFrame:
    """Return comparisons.tsv.

    It compares BioMM with the conventional arm of the same learner, `stacked` with BioMM, each
    trained method with each external score, and every predictor with the baselines.
    """
    pairs = [pair for pair in permutations(results, 2) if _is_compared(*pair)]
    rows = []
    for cohort in cohorts:
        if not cohort.is_evaluable:
            continue
        for candidate, reference in pairs:
            tests = cohort.evaluator.compare_predictions(
                cohort.select_labeled(results[candidate].predictions),
                cohort.select_labeled(results[reference].predictions),
                cohort,
            )
            rows += [
                [*candidate, cohort.name, *reference, measure, *test]
                for measure, test in tests.items()
            ]
    return pd.DataFrame(rows, columns=COLUMNS)


def build_table2(
    metrics: pd.DataFrame,
    comparisons: pd.DataFrame,
    published: Mapping[Any, Mapping[str, float]],
    evaluator: Evaluator,
) -> pd.DataFrame:
    """Return a row for each cohort and learner: both arms' errors, and their paired test."""
    table = metrics.loc[metrics["method"].isin(TABLE2_METHODS), TABLE2_KEYS].drop_duplicates()
    for method in TABLE2_METHODS:
        rows = metrics[metrics["method"] == method].set_index(TABLE2_KEYS)
        errors = rows.reindex(columns=evaluator.error_metric.columns)
        table = table.join(errors.add_prefix(f"{method}_"), on=TABLE2_KEYS)
    is_error_test = comparisons["measure"] == evaluator.error_comparison.column
    tests = comparisons[is_error_test & (comparisons["against"] == "conventional")]
    p_values = tests[[*TABLE2_KEYS, "p_value"]].astype(dict.fromkeys(TABLE2_KEYS, str))
    table = table.merge(p_values, how="left")
    for method, error_rates in published.items():
        table[f"published_{method}_error"] = table["learner"].map(error_rates)
    return table
