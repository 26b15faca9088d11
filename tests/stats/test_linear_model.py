import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import require_r
from scipy import stats

from biomm.stats.linear_model import LinearModel, compute_fdr, compute_inflation

SAMPLE_COUNT = 60


def simulate_features(seed, missing_fraction=0.05, feature_count=30):
    rng = np.random.default_rng(seed)
    covariates = rng.normal(size=(SAMPLE_COUNT, 3)) * [1, 20, 0.01]
    target = (covariates[:, 0] + rng.normal(size=SAMPLE_COUNT) > 0).astype(float)
    values = 0.5 + 0.02 * (rng.normal(size=(feature_count, SAMPLE_COUNT)) + covariates[:, 0])
    values[:5] += 0.03 * target
    values[rng.random(values.shape) < missing_fraction] = np.nan
    return values, target, covariates


def fit_least_squares(feature, design):
    is_observed = ~np.isnan(feature)
    design = np.column_stack([np.ones(len(design)), design])[is_observed]
    coefficients, (squares,), *_ = np.linalg.lstsq(design, feature[is_observed])
    degrees = len(design) - design.shape[1]
    errors = np.sqrt(np.linalg.inv(design.T @ design).diagonal() * squares / degrees)
    return coefficients, errors, squares, degrees


@pytest.mark.parametrize("seed", range(3))
def test_tests_equal_least_squares_on_the_observed_samples(seed):
    values, target, covariates = simulate_features(seed)
    redundant = np.column_stack([covariates, covariates.sum(axis=1), np.ones(SAMPLE_COUNT)])
    tests = LinearModel(target[:, None], redundant).test_features(values)
    for index, feature in enumerate(values):
        coefficients, errors, _, degrees = fit_least_squares(feature, np.c_[covariates, target])
        p_value = 2 * stats.t.sf(abs(coefficients[-1] / errors[-1]), degrees)
        actual = [tests.effects[index, 0], tests.standard_errors[index, 0], tests.p_values[index]]
        assert actual == pytest.approx([coefficients[-1], errors[-1], p_value], rel=1e-5)


def test_several_classes_give_the_anova_and_each_class_against_the_rest():
    values, *_ = simulate_features(0, missing_fraction=0)
    labels = np.repeat([0, 1, 2], [10, 20, 30])
    tests = LinearModel(np.eye(4)[labels], np.empty((SAMPLE_COUNT, 0))).test_features(values)
    expected = stats.f_oneway(*(values[:, labels == label] for label in range(3)), axis=1)
    np.testing.assert_allclose(tests.p_values, expected.pvalue)
    differences = values[:, labels == 1].mean(axis=1) - values[:, labels != 1].mean(axis=1)
    np.testing.assert_allclose(tests.effects[:, 1], differences)
    assert np.isnan(tests.effects[:, 3]).all()


def test_unidentified_effects_are_missing():
    values, target, covariates = simulate_features(0, missing_fraction=0, feature_count=6)
    values[0] = 0.25
    values[1, target == 1] = np.nan
    values[2] = np.nan
    values[3] = covariates[:, 1]
    tests = LinearModel(target[:, None], covariates).test_features(values)
    assert np.isnan(tests.p_values).tolist() == [True] * 4 + [False] * 2
    confounded = LinearModel(target[:, None], np.c_[covariates, 1 - target]).test_features(values)
    assert np.isnan(confounded.effects).all()


def test_repeated_samples_count_once_and_paired_samples_gain_power():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 2)
    values = 3 * rng.normal(size=(200, 30))[:, groups] + rng.normal(size=(200, 60))
    no_covariates = np.empty((60, 0))
    between = LinearModel((groups % 2)[:, None] * 1.0, no_covariates, groups).test_features(values)
    means = values.reshape(200, 30, 2).mean(axis=2)
    expected = stats.ttest_ind(means[:, 1::2], means[:, ::2], axis=1).pvalue
    np.testing.assert_allclose(np.log(between.p_values), np.log(expected), rtol=0.1)
    within = LinearModel((np.arange(60) % 2)[:, None] * 1.0, no_covariates, groups)
    expected = stats.ttest_rel(values[:, 1::2], values[:, ::2], axis=1).pvalue
    actual = within.test_features(values).p_values
    np.testing.assert_allclose(np.log(actual), np.log(expected), rtol=0.1)


def test_inflation_and_fdr_skip_missing_tests():
    p_values = stats.chi2.sf(1.5 * stats.chi2.ppf(np.arange(1, 1000) / 1000, 1), 1)
    assert compute_inflation(np.append(p_values, np.nan)) == pytest.approx(1.5)
    np.testing.assert_allclose(compute_fdr(np.array([0.01, np.nan, 0.04])), [0.02, np.nan, 0.04])


R_PROGRAM = """
values <- as.matrix(read.csv("values.csv")); samples <- read.csv("samples.csv")
fit <- limma::lmFit(values, model.matrix(~ target + a + b + c, samples))
mixed <- t(apply(values, 1, function(y) summary(nlme::lme(y ~ target + a + b + c,
  cbind(samples, y), ~ 1 | group, na.action = na.omit))$tTable["target", 1:2]))
write.csv(cbind(fit$coefficients[, 2], fit$stdev.unscaled[, 2] * fit$sigma, mixed), "fits.csv")
"""


@pytest.mark.slow
def test_estimates_agree_with_limma_and_nlme(tmp_path):
    require_r("limma", "nlme")
    values, target, covariates = simulate_features(0)
    rng = np.random.default_rng(1)
    groups = rng.integers(25, size=SAMPLE_COUNT)
    values += 0.03 * rng.normal(size=(len(values), 25))[:, groups]
    pd.DataFrame(values).to_csv(tmp_path / "values.csv", index=False)
    samples = pd.DataFrame(covariates, columns=list("abc")).assign(target=target, group=groups)
    samples.to_csv(tmp_path / "samples.csv", index=False)
    subprocess.run(["Rscript", "-e", R_PROGRAM], cwd=tmp_path, check=True)
    expected = pd.read_csv(tmp_path / "fits.csv", index_col=0).to_numpy()
    plain = LinearModel(target[:, None], covariates).test_features(values)
    np.testing.assert_allclose(np.hstack(plain[:2]), expected[:, :2], rtol=1e-5)
    mixed = LinearModel(target[:, None], covariates, groups).test_features(values)
    assert (np.abs(mixed.effects[:, 0] - expected[:, 2]) < 0.1 * expected[:, 3]).all()
    np.testing.assert_allclose(mixed.standard_errors[:, 0], expected[:, 3], rtol=0.04)


def test_target_variances_keep_outliers_of_long_survivors_from_being_significant():
    rng = np.random.default_rng(0)
    expected_events = rng.exponential(size=300)  # without censoring, the residual is 1 less this
    values = rng.normal(size=(2000, 300))
    values[np.arange(2000), rng.integers(300, size=2000)] += 100
    arguments = (1 - expected_events)[:, None], np.empty((300, 0)), None
    plain = LinearModel(*arguments).test_features(values)
    scored = LinearModel(*arguments, expected_events).test_features(values)
    assert np.mean(plain.p_values < 0.001) > 0.005
    assert np.mean(scored.p_values < 0.001) <= 0.001
    np.testing.assert_array_equal(scored.effects, plain.effects)
