import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from biomm.stats.auc import (
    compute_auc,
    compute_auc_influence,
    compute_auc_interval,
    compute_auc_p_value,
    compute_standard_error,
    compute_stratified_auc_influence,
)


@pytest.mark.parametrize("seed", range(5))
def test_compute_auc_and_its_variance_match_scikit_learn_and_delong(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=60)
    weights = rng.exponential(size=60)
    scores = (labels + rng.normal(size=60)).round(1)
    expected_auc = roc_auc_score(labels, scores, sample_weight=weights)
    assert compute_auc(scores, labels, sample_weight=weights) == pytest.approx(expected_auc)
    concordance = (np.sign(scores[labels == 1, None] - scores[labels == 0]) + 1) / 2
    expected_variance = sum(
        concordance.mean(axis=axis).var(ddof=1) / concordance.shape[1 - axis] for axis in (0, 1)
    )
    influence = compute_auc_influence(scores, labels).influence
    assert compute_standard_error(influence) ** 2 == pytest.approx(expected_variance)


def test_compute_auc_interval_has_nominal_coverage():
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    true_auc = 0.7602  # of a shift by one standard deviation
    intervals = [
        compute_auc_interval(
            compute_auc_influence(labels + rng.normal(size=120), labels, rng.exponential(size=120))
        )
        for _ in range(600)
    ]
    coverage = np.mean([low < true_auc < high for _, low, high in intervals])
    assert coverage == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("case_count", [3, 8])
def test_compute_auc_interval_and_p_value_hold_their_level_with_few_cases(case_count):
    rng = np.random.default_rng(0)
    labels = np.arange(200) < case_count
    fits = [compute_auc_influence(rng.normal(size=200), labels) for _ in range(1000)]
    assert np.mean([compute_auc_interval(fit)[1] > 0.5 for fit in fits]) <= 0.025
    assert np.mean([compute_auc_p_value(fit) <= 0.025 for fit in fits]) <= 0.025


def test_compute_auc_interval_includes_chance_if_few_cases_tie_with_most_controls():
    fit = compute_auc_influence((np.arange(400) < 360).astype(float), np.arange(400) < 8)
    assert compute_auc_interval(fit)[1] < 0.5 < fit.auc


def test_compute_stratified_auc_influence_matches_van_elteren():
    rng = np.random.default_rng(0)
    strata = np.repeat(np.arange(60), rng.integers(2, 9, 60))
    labels = np.arange(len(strata)) % 2
    weights = np.ones(len(strata))
    scores = rng.normal(size=len(strata)) + strata
    masks = [strata == stratum for stratum in range(60)]
    expected = np.average(
        [roc_auc_score(labels[mask], scores[mask]) for mask in masks],
        weights=[labels[mask].var() * mask.sum() for mask in masks],
    )
    fit = compute_stratified_auc_influence(scores, labels, weights, strata)
    assert fit.auc == pytest.approx(expected)
    # A further stratum of one class has no pairs.
    extended = [np.append(values, 60) for values in (scores, labels, weights, strata)]
    assert compute_auc(*extended) == pytest.approx(expected)
    assert np.isnan(compute_auc(scores, labels, strata=labels))
    null_fits = [
        compute_stratified_auc_influence(rng.normal(size=len(strata)), labels, weights, strata)
        for _ in range(200)
    ]
    estimated = np.mean([compute_standard_error(null_fit.influence) for null_fit in null_fits])
    assert estimated == pytest.approx(fit.null_standard_error, rel=0.03)
    assert np.std([null_fit.auc for null_fit in null_fits]) == pytest.approx(estimated, rel=0.12)


def test_compute_standard_error_counts_a_duplicated_sample_once():
    labels = np.arange(200) % 2
    scores = labels + np.random.default_rng(0).normal(size=200)
    expected = compute_standard_error(compute_auc_influence(scores, labels).influence)
    influence = compute_auc_influence(scores.repeat(4), labels.repeat(4)).influence
    actual = compute_standard_error(influence, sample_groups=np.arange(200).repeat(4))
    assert actual == pytest.approx(expected, rel=0.01)
