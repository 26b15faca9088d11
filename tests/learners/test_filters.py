import numpy as np
import pandas as pd
import pytest
from learner_data import simulate_task
from scipy import stats

from biomm.learners.config import FilterConfig
from biomm.learners.filters import FEATURE_TESTS, apply_filter, select_features
from biomm.learners.logit import RidgeLogit
from biomm.stats.auc import compute_auc
from biomm.stats.correlation import compute_correlations
from biomm.stats.resampling import draw_bootstraps, draw_folds
from biomm.utils.errors import InputError


@pytest.fixture
def task():
    return simulate_task(test_count=0, effect=0.8)


@pytest.mark.parametrize("resampling", ["bootstrap", "cross_validation"])
@pytest.mark.parametrize("test", ["correlation", "wilcoxon"])
def test_apply_filter_does_not_leak(test, resampling):
    # Selected before resampling, the best 10 of 2,000 noise features would give an AUC above 0.8.
    learner = apply_filter(RidgeLogit(), FilterConfig(test=test, top=10))
    aucs = []
    for seed in range(4):
        task = simulate_task(seed, feature_count=2000, effect=0)
        rng = np.random.default_rng(0)
        if resampling == "bootstrap":
            resamples = draw_bootstraps(np.ones(120), 10, rng)
        else:
            resamples = draw_folds(np.ones(120), task.target, 10, 1, rng)
        model = learner.fit(task.values, task.target, task.loss, resamples)
        scores = model.predict_out_of_bag(task.values, resamples.counts)
        aucs.append(compute_auc(scores, task.target))
    assert np.mean(aucs) < 0.6


@pytest.mark.parametrize("config", [None, FilterConfig()])
def test_apply_filter_without_criteria_returns_learner(config):
    learner = RidgeLogit()
    assert apply_filter(learner, config) is learner


def test_select_features_matches_scipy(task):
    p_values = np.array([stats.pearsonr(row, task.target).pvalue for row in task.values])
    actual_p_values = FEATURE_TESTS["correlation"](task.values, task.target)
    assert actual_p_values == pytest.approx(p_values, rel=1e-3)
    actual = select_features(task.values, task.target, FilterConfig(p=0.05, fdr=True))
    assert list(actual) == list(np.flatnonzero(stats.false_discovery_control(p_values) <= 0.05))
    best = select_features(task.values, task.target, FilterConfig(p=1e-300))
    assert list(best) == [p_values.argmin()]


def test_chi_square_matches_scipy(task):
    genotypes = task.values.round().clip(0, 2)
    expected = [
        stats.chi2_contingency(pd.crosstab(row, task.target), correction=False).pvalue
        for row in genotypes
    ]
    assert FEATURE_TESTS["chi_square"](genotypes, task.target) == pytest.approx(expected)


def test_chi_square_rejects_continuous_values(task):
    with pytest.raises(InputError, match="at most 10 distinct integer values"):
        FEATURE_TESTS["chi_square"](task.values, task.target)


def test_compute_correlations_treats_counts_as_repeats(task):
    rows = np.repeat(np.arange(120), task.resamples.counts[0])
    expected = np.corrcoef(task.target[rows], task.values[:, rows])[0, 1:]
    actual = compute_correlations(task.values, task.target, task.resamples.counts)[0]
    assert actual == pytest.approx(expected, abs=1e-5)
