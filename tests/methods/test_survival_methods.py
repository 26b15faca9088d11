from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from survival_data import simulate_times

from benchmarks.studies import prepare_splits
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.methods.biomm.config import Stage1Config, Stage2Config
from biomm.methods.biomm.jobs import run_stage1, run_stage2
from biomm.methods.biomm.method import BioMM
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.conventional import Conventional, ConventionalConfig
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.results import run_method
from biomm.outcomes.survival import SurvivalOutcome
from biomm.utils.rng import SeedKey

CATEGORIES = Categories.from_mapping({"signal": range(6), "noise": range(6, 12)})
STAGE1 = Stage1Config(bootstraps=6, trees=10)
SAMPLE_COUNT = 400
HORIZON = 0.5


def simulate_cohort(rng):
    covariate, signal = rng.normal(size=(2, SAMPLE_COUNT))
    values = rng.normal(size=(12, SAMPLE_COUNT))
    values[:6] += 2 * signal
    return Dataset.from_matrix(values, covariate[:, None]), 0.7 * (covariate + signal)


@pytest.fixture(scope="module")
def study():
    """The splits, and the test samples' true risks."""
    rng = np.random.default_rng(0)
    training, log_hazards = simulate_cohort(rng)
    test, test_log_hazards = simulate_cohort(rng)
    outcome = SurvivalOutcome(simulate_times(log_hazards, rng), HORIZON)
    risks = 1 - np.exp(-HORIZON * np.exp(test_log_hazards))
    return prepare_splits([training, test], outcome), risks


@pytest.mark.parametrize("learner", ["forest", "logit"])
def test_biomm_gives_the_same_risks_as_jobs(study, learner):
    splits, _ = study
    stage2 = Stage2Config(learner, trees=20, repeats=1)
    _, expected = run_method(BioMM(learner, STAGE1, stage2), splits, CATEGORIES, 0)
    stage1 = run_stage1(splits, CATEGORIES, range(2), [learner], STAGE1, 0)[learner]
    actual = run_stage2(splits, stage1, stage2, 0)
    assert_allclose(actual.split_predictions, expected.split_predictions)


@pytest.mark.parametrize(
    "method",
    [
        BioMM("forest", STAGE1, Stage2Config("logit", repeats=1)),
        Conventional("logit", ConventionalConfig((2, 6), repeats=1), 6),
    ],
)
def test_combined_approaches_the_true_risks(study, method):
    splits, expected = study
    _, primary = run_method(method, splits, CATEGORIES, 0)
    _, baseline = run_method(CovariateBaseline(), splits, CATEGORIES, 0)
    scored_splits = replace_features_with_scores(splits, primary)
    _, combined = run_method(Combined(), scored_splits, CATEGORIES, 0)
    primary_errors, baseline_errors, combined_errors = (
        result.predictions[SAMPLE_COUNT:, 0] - expected for result in (primary, baseline, combined)
    )
    assert abs(primary_errors.mean()) < 0.05
    assert np.abs(combined_errors).mean() < 0.7 * np.abs(baseline_errors).mean()


def test_a_covariate_that_marks_a_pooled_cohort_has_no_effect():
    rng = np.random.default_rng(0)
    codes = np.arange(SAMPLE_COUNT) % 2
    outcome = SurvivalOutcome(simulate_times(2.0 * codes, rng))
    data = Dataset.from_matrix(np.zeros((1, SAMPLE_COUNT)), codes[:, None].astype(float))
    ranges = []
    for dataset in (data, replace(data, cohort_codes=codes)):
        training = TrainingSet.create(dataset, outcome)
        ranges.append(
            np.ptp(CovariateBaseline().fit(training, CATEGORIES, SeedKey(0)).predict(data))
        )
    assert ranges[0] > 0.4
    assert ranges[1] < 1e-6
