"""Cohorts that differ in outcome, batch, scale, correlation and age, run in memory."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm

from benchmarks.studies import prepare_study
from biomm.evaluation.cohort import EvaluationCohort
from biomm.outcomes import OUTCOME_TYPES
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import AdjustmentConfig, CrossValidationConfig

FEATURES = [f"g{index:03d}" for index in range(60)]
EFFECT_FEATURE_COUNT = 10
SHIFTS = {"a": -0.7, "b": 0.7, "c": 0.0, "d": 0.2}  # of the outcome, in standard deviations
PARAMETERS = {"multiclass": {"class_names": ["low", "mid", "high"]}, "survival": {"horizon": 0.6}}
ADJUSTMENT = AdjustmentConfig(covariates=("age",))
FOLDS = CrossValidationConfig(folds=3, repeats=1)
LEAVE_COHORT_OUT = CrossValidationConfig(leave_cohort_out=True)


class SimulatedCohort(NamedTuple):
    raw: RawCohort
    labels: np.ndarray


def _derive_labels(liability, outcome_name, rng):
    if outcome_name == "survival":
        times, limits = np.exp(-liability), rng.exponential(3, len(liability))
        return np.column_stack([np.minimum(times, limits), times <= limits])
    thresholds = {"binary": [0], "multiclass": [-0.4, 0.4]}.get(outcome_name)
    return liability if thresholds is None else np.digitize(liability, thresholds) * 1.0


def simulate_cohort(name, outcome_name, effect_size=0.0, seed=0, sample_count=90, batch_size=1.0):
    rng = np.random.default_rng([seed, ord(name)])
    liability = SHIFTS[name] + rng.permutation(
        norm.ppf((np.arange(sample_count) + 0.5) / sample_count)
    )
    values = rng.normal(size=(len(FEATURES), sample_count))
    values[:EFFECT_FEATURE_COUNT] += effect_size * liability
    if name == "b":  # standardizing each feature leaves this correlation in
        values += batch_size * rng.normal(size=sample_count)
    offsets, log_scales = batch_size * rng.normal(size=(2, len(FEATURES), 1))
    ids = [f"{name}{index}" for index in range(sample_count)]
    ages = pd.DataFrame({"age": rng.normal(50 + 15 * SHIFTS[name], 8, sample_count)}, ids)
    raw = RawCohort.create(values * np.exp(log_scales) + 3 * offsets, FEATURES, ages, name)
    return SimulatedCohort(raw, _derive_labels(liability, outcome_name, rng))


def prepare_pooled_study(
    simulated, outcome_name, training_count, cross_validation=FOLDS, adjustment=ADJUSTMENT
):
    """Return the prepared study, and its cohorts as `read_cohorts` does."""
    labels = np.concatenate([cohort.labels for cohort in simulated[:training_count]])
    outcome = OUTCOME_TYPES[outcome_name](labels, **PARAMETERS.get(outcome_name, {}))
    cohorts = []
    first_index = 0
    for raw, labels in simulated:
        table = raw.covariate_table
        cohorts.append(
            EvaluationCohort.create(
                raw.source, table[[]], table, labels, outcome, None, first_index
            )
        )
        first_index += len(table)
    study = prepare_study(
        [cohort.raw for cohort in simulated],
        outcome,
        np.arange(first_index),
        adjustment,
        cross_validation,
        training_count=training_count,
    )
    pool = EvaluationCohort.pool(cohorts[:training_count], cross_validation.leave_cohort_out)
    return study, [pool, *cohorts[training_count:]]
