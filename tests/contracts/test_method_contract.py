"""Every registered method and learner, against every registered outcome type."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import extract_code_blocks
from survival_data import simulate_times

from benchmarks.studies import prepare_splits
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.learners import LEARNERS
from biomm.methods import METHODS
from biomm.methods.results import MethodResult, run_method
from biomm.outcomes import OUTCOME_TYPES
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.outcomes.survival import SurvivalOutcome
from biomm.preprocessing.config import CrossValidationConfig
from biomm.study.config import resolve_config
from biomm.utils.rng import SeedKey

TRAINING_COUNT = 90
SAMPLE_COUNT = 160
CATEGORIES = Categories.from_mapping({"noise": range(10, 30), "signal": range(10)})
PREDICTORS = resolve_config(
    {
        "name": "contract",
        "outcome": {"case": 1},
        "cohorts": {"a": {"geo": "GSE1"}},
        "adjust": {"covariates": ["x"]},
        "methods": [name for name, entry in METHODS.items() if not entry.uses_covariates],
        "learners": list(LEARNERS),
        "stage1": {"bootstraps": 6, "trees": 15},
        "stage2": {"trees": 30, "repeats": 2},
        "conventional": {"sizes": [3, 10], "trees": 15, "final_trees": 30, "repeats": 2},
    }
).predictors


# A new outcome type adds a way to draw it from a latent variable.
OUTCOME_FUNCTIONS = {
    "binary": lambda latent: BinaryOutcome((latent > 0).astype(float)),
    "continuous": lambda latent: ContinuousOutcome(40 + 10 * latent),
    "multiclass": lambda latent: MulticlassOutcome(np.digitize(latent, [-0.45, 0.45]) * 1.0, "abc"),
    "survival": lambda latent: SurvivalOutcome(
        simulate_times(3 * latent, np.random.default_rng(0))
    ),
}

all_predictors = pytest.mark.parametrize("predictor", PREDICTORS, ids=".".join)
all_outcome_types = pytest.mark.parametrize("outcome_name", OUTCOME_TYPES)


def simulate_samples():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=SAMPLE_COUNT)
    values = rng.normal(size=(30, SAMPLE_COUNT))
    values[:10] += latent
    covariates = (latent + rng.normal(0, 0.5, SAMPLE_COUNT))[:, None]
    return Dataset.from_matrix(values, covariates), latent


def split_samples(data, outcome):
    training = TrainingSet.create(data, outcome).select_samples(np.arange(TRAINING_COUNT))
    test_indices = np.arange(TRAINING_COUNT, SAMPLE_COUNT)
    return training, data.select_samples(test_indices), outcome.select_samples(test_indices)


def test_every_trained_method_is_covered():
    assert {predictor.method for predictor in PREDICTORS} == set(METHODS) - {"external"}


@all_outcome_types
@all_predictors
def test_a_fitted_model_predicts_each_sample_independently(predictor, outcome_name):
    data, latent = simulate_samples()
    outcome = OUTCOME_FUNCTIONS[outcome_name](latent)
    training, test, test_outcome = split_samples(data, outcome)
    method = PREDICTORS[predictor]
    model = method.fit(training, CATEGORIES, SeedKey(1))
    predictions = model.predict(test)

    assert predictions.shape == test_outcome.compute_targets().shape
    assert test_outcome.compute_discrimination(predictions, np.ones(len(test_outcome))) > 0.75
    constant = np.broadcast_to(model.predict(training.data).mean(axis=0), predictions.shape)
    errors = test_outcome.compute_errors(predictions)
    assert errors.mean() < 0.7 * test_outcome.compute_errors(constant).mean()

    for indices in (np.array([3]), np.arange(0)):
        subset = model.predict(test.select_samples(indices))
        np.testing.assert_allclose(subset, predictions[indices], rtol=1e-4)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(test), predictions)
    refitted = method.fit(training, CATEGORIES, SeedKey(1))
    np.testing.assert_array_equal(refitted.predict(test), predictions)

    output_count = predictions.shape[1]
    if output_count > 1:
        assert predictions.sum(axis=1) == pytest.approx(1)
    diagnostics = model.diagnostics
    if diagnostics.has_categories:
        assert CATEGORIES.ids[diagnostics.ranking_scores[:, 0].argmax()] == "signal"
        assert diagnostics.category_scores.shape == (2, TRAINING_COUNT, output_count)
        assert diagnostics.feature_importances.shape == (30, output_count)
        assert model.score_categories(test).shape == (2, test.sample_count, output_count)


@all_outcome_types
@pytest.mark.parametrize("method_name", {predictor.method: None for predictor in PREDICTORS})
def test_cross_validation_scores_every_sample(method_name, outcome_name, tmp_path):
    data, latent = simulate_samples()
    outcome = OUTCOME_FUNCTIONS[outcome_name](latent)
    noisy = data.covariates + np.random.default_rng(1).normal(0, 2, data.covariates.shape)
    folds = CrossValidationConfig(folds=3, repeats=1, refits=1)
    splits = prepare_splits([replace(data, covariates=noisy)], outcome, cross_validation=folds)
    method = next(value for key, value in PREDICTORS.items() if key.method == method_name)
    run_method(method, splits, CATEGORIES, 0)[1].write(tmp_path / "result.npz")
    result = MethodResult.read(tmp_path / "result.npz")
    assert result.permuted_predictions.shape == (1, *outcome.compute_targets().shape)
    assert np.isfinite(result.predictions).all()
    assert np.corrcoef(result.predictions[:, -1], latent)[0, 1] > 0.25


def test_the_documented_example_method_runs():
    blocks = extract_code_blocks("architecture.md", "python")
    namespace = {}
    exec(next(block for block in blocks if "class BestFeature" in block), namespace)
    data, latent = simulate_samples()
    training, test, test_outcome = split_samples(data, OUTCOME_TYPES["continuous"](latent))
    predictions = namespace["BestFeature"]().fit(training, CATEGORIES, SeedKey(0)).predict(test)
    assert np.corrcoef(predictions[:, 0], test_outcome.labels)[0, 1] > 0.5
