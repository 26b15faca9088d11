"""Reject a study whose cohorts cannot give a valid evaluation."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from biomm.data.cohort import Cohort
from biomm.io.tables import find_column
from biomm.outcomes import get_outcome_type
from biomm.outcomes.config import OutcomeConfig
from biomm.utils.errors import InputError, format_examples

MIN_FINGERPRINT_FEATURES = 50  # with fewer, distinct samples can have equal values
MAX_FINGERPRINT_FEATURES = 2000


def check_audit_columns(
    tables: Sequence[pd.DataFrame],
    batches: Sequence[str],
    group: str | None,
    subsets: Sequence[str],
) -> None:
    """Require each column that only the audit reads in at least one sample table."""
    columns_by_key = {
        "batches": batches,
        "group": [group] if group else [],
        "evaluate.subsets": ["age" if name == "age_known" else name for name in subsets],
    }
    for key, names in columns_by_key.items():
        for name in names:
            if not any(find_column(table.columns, name) for table in tables):
                sources = " or ".join(table.attrs["source"] for table in tables)
                raise InputError(
                    f"`{key}` names {name!r}, which is not a column of {sources}. "
                    f"The first has {format_examples(tables[0].columns, 25)}."
                )


def is_any_simulated(tables: Sequence[pd.DataFrame]) -> bool:
    """Return whether any of the sample tables comes from a simulated GEO series."""
    return any(table.attrs.get("simulated") for table in tables)


def _compute_fingerprints(cohort: Cohort, features: Sequence[str]) -> dict[bytes, str]:
    """Map the bytes of each sample's values, at evenly spaced `features`, to its ID."""
    selected = features[:: math.ceil(len(features) / MAX_FINGERPRINT_FEATURES)]
    if len(selected) < MIN_FINGERPRINT_FEATURES:
        return {}
    values = cohort.read(cohort.store.get_row_indices(selected))
    return dict(zip(map(np.ndarray.tobytes, values.T), cohort.samples, strict=True))


def check_disjoint_samples(cohorts: Sequence[Cohort], features: Sequence[str]) -> None:
    """Reject a sample that is in two cohorts, by ID or by values: it would leak into the test."""
    fingerprints = {cohort.name: _compute_fingerprints(cohort, features) for cohort in cohorts}
    for first, second in combinations(cohorts, 2):
        description = f"{first.name} ({first.source}) and {second.name} ({second.source})"
        if shared_ids := sorted(set(first.samples) & set(second.samples)):
            raise InputError(
                f"The same samples are in both cohorts, {description}: "
                f"{format_examples(shared_ids)}. Remove them from one cohort, or change their IDs "
                "if they are different subjects."
            )
        duplicates = [
            f"{sample} = {fingerprints[second.name][fingerprint]}"
            for fingerprint, sample in fingerprints[first.name].items()
            if fingerprint in fingerprints[second.name]
        ]
        if duplicates:
            raise InputError(
                f"Samples with identical values are in both cohorts, {description}: "
                f"{format_examples(duplicates)}. Remove them from one cohort."
            )


def validate_cohorts(
    cohorts: Sequence[Cohort],
    label_tables: Sequence[pd.DataFrame],
    outcomes: Sequence[OutcomeConfig],
    features: Sequence[str],
    training_count: int = 1,
) -> None:
    """Check the paired samples' outcomes, and that no two cohorts overlap.

    The first `training_count` cohorts train. Each must be able to do so by itself: a cohort that
    lacks a class cannot separate that class from its own batch.
    """
    paired_labels = [
        table.loc[cohort.samples] for table, cohort in zip(label_tables, cohorts, strict=True)
    ]
    outcome_type = get_outcome_type(outcomes[0])
    if training_count > 1:
        for index in range(training_count):
            try:
                outcome_type.check_cohorts([paired_labels[index]], [outcomes[index]])
            except InputError as error:
                raise InputError(
                    f"The cohort {cohorts[index].name} of `train` cannot be pooled, because "
                    f"samples are compared within a cohort only. {error}"
                ) from error
    if training_count or len(cohorts) > 1:
        outcome_type.check_cohorts(paired_labels, outcomes)
    check_disjoint_samples(cohorts, features)
