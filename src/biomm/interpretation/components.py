"""The first two principal components of each cohort, before and after adjustment."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.data.cohort import Cohort
from biomm.evaluation.cohort import EvaluationCohort
from biomm.io.store import Store
from biomm.stats.pca import compute_principal_components

MAX_FEATURE_COUNT = 5000  # evenly spaced, which suffices for a plot
COMPONENT_COUNT = 2


def _compute_component_scores(values: np.ndarray) -> np.ndarray:
    """Return samples x components, of variance 1. A component past the matrix's rank is 0."""
    sample_count = values.shape[1]
    scores = np.zeros((sample_count, COMPONENT_COUNT))
    if sample_count > COMPONENT_COUNT:
        components = compute_principal_components(lambda: [values], sample_count, COMPONENT_COUNT)
        scores[:, : components.shape[1]] = components * np.sqrt(sample_count)
    return scores


def build_components_table(
    raw_cohorts: Sequence[Cohort],
    adjusted_stores: Sequence[Store],
    cohorts: Sequence[EvaluationCohort],
) -> pd.DataFrame:
    """Return components.tsv. The three sequences list the same cohorts."""
    feature_count = adjusted_stores[0].shape[0]
    step = math.ceil(feature_count / MAX_FEATURE_COUNT)
    features = adjusted_stores[0].features[::step]
    tables = []
    for raw, adjusted, cohort in zip(raw_cohorts, adjusted_stores, cohorts, strict=True):
        stages = {
            "before": raw.read(raw.store.get_row_indices(features)),
            "after": adjusted.read(np.arange(0, feature_count, step)),
        }
        for stage, values in stages.items():
            scores = _compute_component_scores(values)
            columns = {
                "cohort": raw.name,
                "stage": stage,
                "sample": raw.samples,
                **cohort.label_columns,
                "pc1": scores[:, 0],
                "pc2": scores[:, 1],
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables)
