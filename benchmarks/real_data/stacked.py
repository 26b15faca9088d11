"""Fit `stacked` to a split, and measure its test scores."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.real_data.metrics import compute_metric
from benchmarks.real_data.tasks import Cohort, TaskSplit
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.feature_priors import FeaturePriors
from biomm.methods.base import Model
from biomm.methods.stacked.fit import fit_stacked
from biomm.methods.stacked.model import Coefficients
from biomm.outcomes.base import Outcome
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import fit_cox
from biomm.stats.logistic import fit_logistic_line
from biomm.utils.rng import SeedKey


class StackedResult(NamedTuple):
    metric: float
    seconds: float  # of the fit, in CPU time
    linear_metric: float  # without the products of modules
    calibration_slope: float


def create_training_set(outcome_name: str, cohort: Cohort) -> TrainingSet:
    outcome: Outcome
    if outcome_name == "multiclass":
        outcome = MulticlassOutcome(cohort.labels, list(map(str, np.unique(cohort.labels))))
    else:
        outcome_types = (BinaryOutcome, ContinuousOutcome, SurvivalOutcome)
        outcome = {item.name: item for item in outcome_types}[outcome_name](cohort.labels)
    return TrainingSet.create(Dataset.from_matrix(cohort.values), outcome)


def _compute_calibration_slope(outcome: Outcome, predictions: np.ndarray) -> float:
    """Regress the test outcome on the linear predictor. Several classes are pooled."""
    scores = outcome.apply_link(predictions)
    if outcome.name == "survival":
        return fit_cox(scores, outcome.labels, np.ones(len(outcome))).coefficients[0]
    targets = outcome.compute_targets().ravel()
    if outcome.name == "continuous":
        return np.polyfit(scores.ravel(), targets, 1)[0]
    return fit_logistic_line(scores.reshape(1, -1), targets, np.ones(len(targets))).slope[0]


def _drop_products(coefficients: Coefficients) -> Coefficients:
    return Coefficients(coefficients.projections[:1], coefficients.offsets[:1], np.empty(0))


def run_stacked(
    split: TaskSplit, categories: Categories, seed: int, feature_priors: FeaturePriors | None = None
) -> StackedResult:
    training = create_training_set(split.outcome_name, split.training)
    start_time = time.process_time()
    outputs = fit_stacked(training, categories, SeedKey(seed), feature_priors)
    seconds = time.process_time() - start_time
    linear_outputs = [
        replace(output, coefficients=_drop_products(output.coefficients)) for output in outputs
    ]
    predictions, linear_predictions = (
        Model(models, type(training.outcome)).predict(Dataset.from_matrix(split.test.values))
        for models in (outputs, linear_outputs)
    )
    return StackedResult(
        compute_metric(split, predictions),
        seconds,
        compute_metric(split, linear_predictions),
        _compute_calibration_slope(training.outcome.with_labels(split.test.labels), predictions),
    )
