import numpy as np
import pandas as pd
import pytest

from biomm.data.matrix import ArrayMatrix
from biomm.evaluation import reestimation
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.reestimation import reestimate_covariates
from biomm.io import store
from biomm.stats.regression import residualize_columns

SAMPLE_COUNT = 400
OUTCOME_NAMES = ["binary", "continuous"]


def simulate_confounding(outcome_name, rng, reliability=0.8):
    """Return features and labels that depend on one true value, that value, and its measurement."""
    true_values = rng.normal(size=SAMPLE_COUNT)
    labels = true_values + rng.normal(size=SAMPLE_COUNT)
    if outcome_name == "binary":
        labels = (labels > 0).astype(float)
    features = rng.normal(size=(120, SAMPLE_COUNT))
    features[-40:] += true_values
    measured = true_values + rng.normal(0, np.sqrt(1 / reliability - 1), SAMPLE_COUNT)
    return features, labels, true_values, measured


def reestimate(features, labels, covariates, outcome_name="binary", groups=None):
    table = pd.DataFrame(covariates).rename(index="s{}".format)
    cohort = EvaluationCohort.create("cohort", table[[]], table, labels, outcome_name, groups)
    estimates = reestimate_covariates(ArrayMatrix(features), cohort)
    assert estimates.index.equals(table.index)
    return estimates


def compute_partial_correlation(scores, labels, *covariates):
    residuals = residualize_columns(np.column_stack([scores, labels]), np.column_stack(covariates))
    return np.corrcoef(residuals.T)[0, 1]


@pytest.mark.parametrize("outcome_name", OUTCOME_NAMES)
def test_estimates_remove_confounding_by_measurement_error(outcome_name):
    correlations = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        features, labels, true_values, measured = simulate_confounding(outcome_name, rng)
        estimates = reestimate(features, labels, {"age": measured}, outcome_name)
        assert np.corrcoef(estimates["age (re-estimate 1)"], true_values)[0, 1] > 0.97
        scores = features[-40:].mean(axis=0)
        correlations.append(
            [
                compute_partial_correlation(scores, labels, measured),
                compute_partial_correlation(scores, labels, measured, estimates),
            ]
        )
    uncorrected, corrected = np.mean(correlations, axis=0)
    assert uncorrected > 0.25
    assert -0.1 < corrected < 0.02  # it errs toward no finding


@pytest.mark.parametrize("outcome_name", OUTCOME_NAMES)
def test_effect_on_other_features_is_kept(outcome_name):
    rng = np.random.default_rng(1)
    features, labels, true_values, measured = simulate_confounding(outcome_name, rng)
    features[:20] += 0.3 * labels / labels.std()
    estimates = reestimate(features, labels, {"age": measured}, outcome_name)
    scores = features[:20].mean(axis=0)
    expected = compute_partial_correlation(scores, labels, true_values)
    assert estimates.shape[1] == 4
    actual = compute_partial_correlation(scores, labels, measured, estimates)
    assert actual == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("outcome_name", OUTCOME_NAMES)
@pytest.mark.parametrize("direction", [1, -1])
def test_no_estimate_where_the_outcome_acts_on_the_same_features(outcome_name, direction):
    rng = np.random.default_rng(2)
    features, labels, _, measured = simulate_confounding(outcome_name, rng)
    features[-40:] += direction * labels / labels.std()
    assert reestimate(features, labels, {"age": measured}, outcome_name).empty


@pytest.mark.parametrize("outcome_name", OUTCOME_NAMES)
def test_no_estimate_where_features_predict_the_covariate_only_through_the_outcome(outcome_name):
    rng = np.random.default_rng(3)
    _, labels, _, measured = simulate_confounding(outcome_name, rng)
    features = rng.normal(size=(120, SAMPLE_COUNT)) + labels
    assert reestimate(features, labels, {"age": measured}, outcome_name).empty


def test_no_estimate_of_a_covariate_without_error():
    rng = np.random.default_rng(4)
    features, labels, true_values, _ = simulate_confounding("binary", rng)
    features[-40:] += 3 * true_values
    assert reestimate(features, labels, {"age": true_values}).empty


def test_repeated_samples_do_not_predict_each_other():
    rng = np.random.default_rng(5)
    subject_indices = np.repeat(np.arange(100), 2)
    features = rng.normal(size=(400, 100))[:, subject_indices] + rng.normal(0, 0.1, (400, 200))
    labels = rng.integers(2, size=100)[subject_indices]
    covariates = {"age": rng.normal(size=100)[subject_indices]}
    assert not reestimate(features, labels, covariates).empty
    assert reestimate(features, labels, covariates, groups=subject_indices).empty


def test_levels_missing_values_and_unlabeled_samples():
    rng = np.random.default_rng(6)
    features, labels, true_values, measured = simulate_confounding("binary", rng)
    features[rng.random(features.shape) < 0.02] = np.nan
    features[0] = 1
    labels[:50] = np.nan
    covariates = {
        "smoker": np.where(measured > 0, "yes", "no"),
        "slide": pd.qcut(measured, 10, labels=False).astype(str),
        "constant": np.ones(SAMPLE_COUNT),
    }
    estimates = reestimate(features, labels, covariates)
    assert list(estimates) == [f"smoker = yes (re-estimate {rank})" for rank in (1, 2, 3, 4)]
    assert np.corrcoef(estimates.iloc[:50, 0], true_values[:50])[0, 1] > 0.9


def test_column_limit_prefers_the_covariate_associated_with_the_outcome(monkeypatch):
    monkeypatch.setattr(reestimation, "SAMPLES_PER_COLUMN", SAMPLE_COUNT)
    rng = np.random.default_rng(7)
    features, labels, _, measured = simulate_confounding("binary", rng)
    unrelated = features[0] + rng.normal(0, 0.5, SAMPLE_COUNT)
    estimates = reestimate(features, labels, {"unrelated": unrelated, "age": measured})
    assert list(estimates) == ["age (re-estimate 1)"]


def test_screening_in_blocks_equals_sorting_all_correlations(monkeypatch):
    monkeypatch.setattr(store, "BLOCK_VALUE_COUNT", 50 * 170)
    rng = np.random.default_rng(8)
    features = rng.normal(size=(900, 50))
    contrasts = rng.normal(size=(2, 50))
    expected = np.argsort(-np.abs(np.corrcoef(contrasts, features)[:2, 2:]))[:, :400]
    actual = reestimation._screen_features(ArrayMatrix(features), contrasts)
    np.testing.assert_array_equal(actual, expected)


def test_no_estimate_without_covariates_or_in_a_small_cohort():
    features, labels, _, measured = simulate_confounding("binary", np.random.default_rng(9))
    assert reestimate(features, labels, pd.DataFrame(index=range(SAMPLE_COUNT))).empty
    assert reestimate(features[:, :20], labels[:20], {"age": measured[:20]}).empty
