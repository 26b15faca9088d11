"""Describe the cohorts: the paper's Table 1, and the covariates of cases and controls."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from biomm.data.covariates.measured import is_age, is_sex, mask_impossible_ages, parse_levels
from biomm.evaluation import get_evaluator
from biomm.evaluation.base import UNDEFINED_ESTIMATE, flatten_estimates
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.outputs import list_evaluable_outputs
from biomm.io.tables import parse_numbers
from biomm.outcomes.base import Outcome
from biomm.utils.qc_log import QcLog

MAX_LEVEL_COUNT = 6  # a categorical covariate with more is left out of covariates.tsv
COVARIATE_COLUMNS = [
    "cohort",
    "covariate",
    "controls",
    "cases",
    "difference",
    "balanced_difference",
]


def parse_valid_ages(samples: pd.DataFrame) -> pd.Series | None:
    """Return the ages, with NaN for impossible ones, or None if `samples` has no age column."""
    column = next(filter(is_age, samples), None)
    return None if column is None else mask_impossible_ages(parse_numbers(samples[column]), QcLog())


def describe_samples(samples: pd.DataFrame, outcome: Outcome) -> dict[str, float]:
    """Return the Table 1 row of `samples`. `outcome` is that of the labeled ones."""
    row: dict[str, float] = {"n": len(samples), "no_outcome": len(samples) - len(outcome)}
    row |= get_evaluator(outcome.name).describe_outcome(outcome)
    if column := next(filter(is_sex, samples), None):
        for level, count in parse_levels(samples[column]).value_counts().items():
            # A numeric code is not translated, because its meaning is unknown.
            row[level if level in ("male", "female") else f"sex_{level}"] = count
    if (ages := parse_valid_ages(samples)) is not None:
        row |= {"age_mean": ages.mean(), "age_sd": ages.std(), "age_unknown": ages.isna().sum()}
    return row


def describe_cohort(cohort: EvaluationCohort) -> str:
    """Return the sample counts as text: "9 samples, 4 cases, 4 controls, 1 without an outcome"."""
    parts = [f"{len(cohort.samples)} samples"]
    outcome = cohort.outcome
    class_names = {label: name.lower() for label, name in cohort.evaluator.class_labels.items()}
    counts = {
        name: (outcome.labels == label).sum()
        for label, name in sorted(class_names.items(), reverse=True)
    }
    for label, name in enumerate(outcome.output_names):
        counts[f"of class {name}"] = (outcome.labels == label).sum()
    if not counts:
        description = cohort.evaluator.describe_outcome(outcome)
        counts = {name: value for name, value in description.items() if isinstance(value, int)}
    parts += [f"{count} {name}" for name, count in counts.items()]
    parts.append(f"{(~cohort.is_labeled).sum()} without an outcome")
    return ", ".join(parts)


def build_table1(cohorts: Sequence[EvaluationCohort]) -> pd.DataFrame:
    """Return a row for each of `cohorts`. The first trains, and may pool several."""
    return pd.DataFrame(
        {
            "cohort": member.name,
            "role": "train" if cohort.has_training and not cohort_index else "test",
        }
        | describe_samples(member.samples, member.outcome)
        for cohort_index, cohort in enumerate(cohorts)
        for member in cohort.members
    )


def _iter_covariate_columns(cohort: EvaluationCohort) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the numeric covariates, then an indicator for each level of the categorical ones."""
    table = cohort.covariates[cohort.is_labeled]
    names = [
        name
        for name, values in table.items()
        if values.dtype == float or values.nunique() <= MAX_LEVEL_COUNT
    ]
    if names:
        for name, values in pd.get_dummies(table[names], prefix_sep=": ").items():
            yield name, values.to_numpy(float)


def _estimate_covariate_effect(values: np.ndarray, cohort: EvaluationCohort) -> dict[str, float]:
    """Return the mean, and the effect of one standard deviation, of a covariate by itself."""
    effect = UNDEFINED_ESTIMATE
    if np.ptp(values):
        # On the unit interval, no link function saturates.
        predictions = cohort.outcome.apply_inverse_link((values - values.min()) / np.ptp(values))
        effect = cohort.evaluator.estimate_effect(predictions[:, None], cohort)
    return {
        "mean": values.mean(),
        "sd": values.std(ddof=1),
        **flatten_estimates({"effect": effect}),
    }


def _compare_class_means(
    values: np.ndarray, is_case: np.ndarray, cohort: EvaluationCohort
) -> dict[str, float]:
    """Return both means, and the standardized mean difference before and after balancing."""
    case_values = values[is_case]
    control_values = values[~is_case]
    scale = np.sqrt((case_values.var() + control_values.var()) / 2) or values.std() or np.inf
    difference = (case_values.mean() - control_values.mean()) / scale
    balanced_difference = np.nan
    if cohort.balancing.is_balanced:
        weights = cohort.balancing.weights
        case_mean = np.average(case_values, weights=weights[is_case])
        control_mean = np.average(control_values, weights=weights[~is_case])
        balanced_difference = (case_mean - control_mean) / scale
    return {
        "controls": control_values.mean(),
        "cases": case_values.mean(),
        "difference": difference,
        "balanced_difference": balanced_difference,
    }


def build_covariates_table(cohorts: Sequence[EvaluationCohort]) -> pd.DataFrame:
    """Return covariates.tsv. It compares each output's cases with its controls.

    For an outcome without cases, it has the `effect` of each covariate instead.
    """
    rows = []
    for cohort in cohorts:
        for _, key, part, _ in list_evaluable_outputs(cohort):
            is_case = part.evaluator.find_cases(part.outcome)
            unadjusted = replace(part, covariates=part.covariates[[]])
            for name, values in _iter_covariate_columns(part):
                if is_case.any():
                    columns = _compare_class_means(values, is_case, part)
                else:
                    columns = _estimate_covariate_effect(values, unadjusted)
                rows.append({"cohort": cohort.name, **key, "covariate": name, **columns})
    table = pd.DataFrame(rows)
    return table.reindex(columns=list(dict.fromkeys([*table, *COVARIATE_COLUMNS])))
