"""Assign the sample groups, which no split, fold or bootstrap separates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from biomm.data.covariates.measured import parse_levels
from biomm.data.duplicates import find_duplicate_pairs
from biomm.data.matrix import FeatureMatrix
from biomm.io.tables import find_column
from biomm.preprocessing.splits import encode_groups
from biomm.utils.errors import InputError, format_examples
from biomm.utils.qc_log import QcLog


class CohortSamples(NamedTuple):
    name: str
    features: FeatureMatrix  # before adjustment
    samples: pd.DataFrame  # the sample table as text, along the matrix's columns


def _encode_declared_groups(cohorts: Sequence[CohortSamples], group: str | None) -> np.ndarray:
    """Return codes that no two cohorts share: each may number its families from 1."""
    codes: list[int] = []
    for cohort in cohorts:
        column = find_column(cohort.samples.columns, group) if group else None
        levels = parse_levels(cohort.samples[column]) if column else cohort.samples.index
        codes.extend(len(codes) + encode_groups(levels))
    return np.array(codes)


def assign_sample_groups(
    cohorts: Sequence[CohortSamples], group: str | None, qc_log: QcLog
) -> np.ndarray:
    """Return a code from 0 for each sample of `cohorts`, joining `group` and near-duplicates.

    Raises InputError if two cohorts have near-duplicates of each other.
    """
    declared = _encode_declared_groups(cohorts, group)
    ids = np.concatenate([cohort.samples.index for cohort in cohorts])
    names = np.repeat([cohort.name for cohort in cohorts], [len(c.samples) for c in cohorts])
    first, second = find_duplicate_pairs([cohort.features for cohort in cohorts]).T
    descriptions = np.array([f"{a} = {b}" for a, b in zip(ids[first], ids[second], strict=True)])
    if (is_across := names[first] != names[second]).any():
        raise InputError(
            f"{is_across.sum():,} pair(s) of near-duplicate samples are in both cohorts, "
            f"{names[first][is_across][0]} and {names[second][is_across][0]}: "
            f"{format_examples(descriptions[is_across])}. They appear to be the same people, "
            "which would inflate the test. Remove them from one cohort's sample table."
        )
    is_undeclared = declared[first] != declared[second]
    for name in np.unique(names[first][is_undeclared]):
        pairs = descriptions[is_undeclared & (names[first] == name)]
        subject = f"{len(pairs):,} pairs of samples" if len(pairs) > 1 else "Two samples"
        reason = (
            f"{subject} are near-duplicates, and are kept together in every fold and bootstrap. "
            "If people were measured more than once, set `group` to the column that identifies "
            "them."
        )
        cohort_log = QcLog(str(name))
        cohort_log.add("check", ["near-duplicates"], "flagged", reason, code="near_duplicates")
        cohort_log.add("sample pair", pairs, "flagged", "near-duplicates")
        qc_log.records += cohort_log.records
    edges = (np.ones(len(first)), (declared[first], declared[second]))
    components = connected_components(coo_array(edges, (len(ids), len(ids))), directed=False)[1]
    return pd.factorize(components[declared])[0]
