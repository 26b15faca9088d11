"""Discrimination within the levels of sample columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from biomm.evaluation.base import KEY_COLUMNS, flatten_estimates
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.description import parse_valid_ages
from biomm.evaluation.outputs import CLASS_COLUMN, split_cohort
from biomm.methods.results import MethodResults

AGE_KNOWN = "age_known"
REQUIRED_COLUMNS = [*KEY_COLUMNS, "column", "level", "n"]


class Subset(NamedTuple):
    level: str
    members: EvaluationCohort
    comparison: str
    output_columns: slice = slice(None)  # of the predictions that are evaluated


def _get_subset_levels(cohort: EvaluationCohort, column: str) -> pd.Series | None:
    if column == AGE_KNOWN and (ages := parse_valid_ages(cohort.samples)) is not None:
        return ages[cohort.is_labeled].notna().map({True: "yes", False: "no"})
    return cohort.get_levels(column)


def _compare_with_other_classes(
    level: str, is_member: np.ndarray, cohort: EvaluationCohort
) -> Subset | None:
    """Compare a level that has one class, such as a drug, with all samples of the other classes."""
    outputs = split_cohort(cohort)
    _, key, part, _ = output = outputs[cohort.outcome.compute_targets()[is_member][0].argmax()]
    class_labels = part.evaluator.class_labels
    if not (class_labels and part.is_evaluable):
        return None
    label = part.outcome.labels[is_member][0]
    other_names = [name.lower() for value, name in class_labels.items() if value != label]
    comparison = f"against all {' and '.join(other_names)}"
    if key:
        comparison = f"class {key[CLASS_COLUMN]} against all other classes"
    members = part.restrict_labels(is_member | (part.outcome.labels != label))
    return Subset(level, members, comparison, slice(output.column_index, output.column_index + 1))


def _iter_subsets(cohort: EvaluationCohort, column: str) -> Iterator[Subset]:
    levels = _get_subset_levels(cohort, column)
    if levels is None:
        return
    for level in sorted(set(levels.dropna())):
        is_member = levels.isin([level]).to_numpy()
        members = cohort.restrict_labels(is_member)
        if members.is_evaluable:
            yield Subset(level, members, "within the level")
        elif subset := _compare_with_other_classes(level, is_member, cohort):
            yield subset


def _iter_rows(
    results: MethodResults, cohort: EvaluationCohort, column: str
) -> Iterator[dict[str, object]]:
    for subset in _iter_subsets(cohort, column):
        members = subset.members
        for predictor, result in results.items():
            predictions = members.select_labeled(result.predictions)[:, subset.output_columns]
            yield {
                **predictor._asdict(),
                "cohort": cohort.name,
                "column": column,
                "level": subset.level,
                "compared": subset.comparison,
                "n": len(members.outcome),
                **flatten_estimates(members.evaluator.compute_subset_metrics(predictions, members)),
            }


def build_subsets_table(
    results: MethodResults, cohorts: Sequence[EvaluationCohort], columns: Sequence[str]
) -> pd.DataFrame:
    """Return subsets.tsv: a row for each predictor, cohort and level of `columns`."""
    rows = [
        row
        for cohort in cohorts
        if cohort.is_evaluable
        for column in columns
        for row in _iter_rows(results, cohort, column)
    ]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=REQUIRED_COLUMNS)
