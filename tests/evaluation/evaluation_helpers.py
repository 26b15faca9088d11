"""Cohorts and results from plain tables and scores."""

import numpy as np
from scipy import special

from biomm.evaluation.cohort import EvaluationCohort
from biomm.methods import Predictor
from biomm.methods.results import MethodResult
from biomm.outcomes import OUTCOME_TYPES
from biomm.outcomes.config import OutcomeConfig

BIOMM = Predictor("biomm", "svm")
CONVENTIONAL = Predictor("conventional", "svm")
MAX_TIME = 3


def create_cohort(table, covariates=(), outcome_name="binary", sample_groups=None, name="cohort"):
    samples = table.drop(columns="label").astype("string")
    labels = table["label"].to_numpy(float)
    if outcome_name == "survival":  # `label` is a liability, and follow-up ends at MAX_TIME
        times = np.exp(-labels)
        labels = np.column_stack([times.clip(max=MAX_TIME), times < MAX_TIME])
    reference = OUTCOME_TYPES[outcome_name].from_labels(labels, OutcomeConfig(classes=(0, 1, 2)))
    return EvaluationCohort.create(
        name, samples, table[list(covariates)], labels, reference, sample_groups
    )


def create_labels(liability, outcome_name):
    if outcome_name == "multiclass":
        return np.digitize(liability, [-0.5, 0.5]).astype(float)
    return (liability > 0).astype(float) if outcome_name == "binary" else liability


def create_result(scores):
    return MethodResult(np.asarray(scores, float)[:, None])


def create_predictions(scores, cohort):
    """Return predictions of the cohort's outcome type that rise with `scores`."""
    scores = np.asarray(scores, float)
    if cohort.outcome.name == "multiclass":
        return special.softmax(np.outer(scores, [-1, 0, 1]), axis=1)
    return cohort.outcome.apply_inverse_link(scores)[:, None]


def simulate_drug_scores(table, rng):
    """Give `table` a column `drug` that only cases have, and return scores that detect it."""
    table["drug"] = np.where(table["label"] == 0, None, rng.choice(["on", "off"], len(table)))
    return np.where(table["drug"] == "on", 0.75, 0.25) + rng.normal(0, 0.05, len(table))
