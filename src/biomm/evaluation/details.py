"""Collect the result tables that only some outcome types have."""

from collections.abc import Sequence

import pandas as pd

from biomm.evaluation import DETAIL_TABLES
from biomm.evaluation.base import KEY_COLUMNS, TrainingPredictions
from biomm.evaluation.cohort import EvaluationCohort, list_members
from biomm.methods.results import MethodResult, MethodResults
from biomm.outcomes.base import Outcome


def _get_training_predictions(
    result: MethodResult, cohort: EvaluationCohort, outcome: Outcome
) -> TrainingPredictions | None:
    """A held-out cohort's cut-offs come from the fit without it."""
    out_of_fold = result.diagnostics.out_of_fold_predictions
    if not out_of_fold.size:
        return None
    if cohort.held_out_split:
        split_index, outcome = cohort.held_out_split
        out_of_fold = result.split_predictions[split_index, : len(outcome)]
    return TrainingPredictions(outcome.merge_outputs(out_of_fold.astype(float)), outcome)


def build_detail_tables(
    results: MethodResults, cohorts: Sequence[EvaluationCohort], training_outcome: Outcome
) -> dict[str, pd.DataFrame]:
    """Return each of the type's `DETAIL_TABLES`, over the predictors and the test `cohorts`."""
    parts: dict[str, list[pd.DataFrame]] = {
        name: [] for name in DETAIL_TABLES[training_outcome.name]
    }
    for cohort in list_members(cohorts):
        if not cohort.is_evaluable:
            continue
        for predictor, result in results.items():
            training = _get_training_predictions(result, cohort, training_outcome)
            predictions = cohort.select_labeled(result.predictions)
            tables = cohort.evaluator.build_detail_tables(predictions, cohort, training)
            for name, table in tables.items():
                keyed = table.assign(**predictor._asdict(), cohort=cohort.name)
                parts[name].append(keyed[[*KEY_COLUMNS, *table]])
    return {
        name: pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=KEY_COLUMNS)
        for name, tables in parts.items()
    }
