"""Properties of the survival statistics. test_survival_against_r.py checks their values."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from survival_data import simulate_times

from biomm.stats.auc import compute_auc
from biomm.stats.baseline_hazard import MIN_INTERVAL_EVENTS, estimate_relative_hazard
from biomm.stats.concordance import Pairs
from biomm.stats.cox import fit_cox
from biomm.stats.hazard_balancing import (
    ConditionalSampler,
    append_terms,
    create_balanced_pairs,
)
from biomm.stats.kaplan_meier import compute_horizon_weights, fit_kaplan_meier
from biomm.utils.errors import InputError


def build_pair_matrix(labels):
    times, events = labels.T
    is_later = (times > times[:, None]) | ((times == times[:, None]) & (events == 0))
    return is_later * events[:, None]


@pytest.mark.parametrize("seed", range(10))
def test_concordance_equals_the_sum_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(10, 70)
    scores = rng.integers(1 + 4 * seed, size=count).astype(float)
    labels = simulate_times(np.zeros(count), rng, resolution=[None, 0.3][seed % 2])
    event_weight, control_weight = rng.uniform(0.1, 3, (2, count))
    strata = rng.integers(1 + seed % 3, size=count)
    weights = build_pair_matrix(labels) * np.outer(event_weight, control_weight)
    weights *= strata == strata[:, None]
    expected = np.average(np.sign(scores[:, None] - scores) + 1, weights=weights) / 2
    pairs = Pairs.create(labels, event_weight, control_weight, strata)
    assert pairs.compute_concordance(scores) == pytest.approx(expected)
    assert pairs.compute_influence(scores).auc == pytest.approx(expected)


def test_concordance_of_a_single_time_is_the_auc():
    rng = np.random.default_rng(0)
    scores, events = rng.normal(size=50), rng.integers(2, size=50)
    pairs = Pairs.create(np.column_stack([np.ones(50), events]))
    assert pairs.compute_concordance(scores) == pytest.approx(compute_auc(scores, events))


def test_null_standard_error_is_that_of_all_permutations():
    labels = np.array([[1, 1], [2, 1], [2, 1], [2, 0], [3, 1], [4, 0]], float)
    pairs = Pairs.create(labels, np.arange(1.0, 7), np.arange(7.0, 1, -1))
    values = [pairs.compute_concordance(np.array(order)) for order in permutations(range(6))]
    assert pairs.compute_influence(np.arange(6)).null_standard_error == pytest.approx(
        np.std(values)
    )


@pytest.mark.parametrize("penalty", [0, 0.01])
def test_cox_fit_is_finite_under_separation(penalty):
    labels = np.column_stack([np.arange(1.0, 201), np.ones(200)])
    fit = fit_cox(-labels[:, :1] / 58, labels, penalty=penalty)
    assert fit.coefficients[0] > 10
    assert all(np.isfinite(part).all() for part in fit)


def test_collinear_and_constant_terms_leave_the_hazards_unchanged():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(80, 2))
    labels = simulate_times(terms[:, 0], rng)
    redundant = np.column_stack([terms, terms.sum(axis=1), np.full(80, 0.1)])
    expected = fit_cox(terms, labels).log_hazards
    assert_allclose(fit_cox(redundant, labels).log_hazards, expected, atol=1e-6)


def test_cox_fit_without_events_has_no_effect():
    labels = np.column_stack([np.arange(9.0), np.zeros(9)])
    assert not fit_cox(labels[:, :1], labels).coefficients.any()


@pytest.mark.parametrize("horizon", [0.25, 0.6, 1.0])
def test_horizon_weights_reproduce_the_kaplan_meier_estimate(horizon):
    labels = simulate_times(np.zeros(90), np.random.default_rng(0), 0, resolution=0.25)
    curve = fit_kaplan_meier(labels)
    survival = curve.survival[curve.find_index(horizon)]
    actual = np.mean(compute_horizon_weights(labels, horizon), axis=1)
    assert_allclose(actual, [1 - survival, survival])


def test_kaplan_meier_interval_has_a_width_at_0_and_1():
    labels = np.column_stack([np.arange(10.0), np.arange(10) > 0])
    low, high = fit_kaplan_meier(labels).compute_interval()
    assert (low[0], high[0]) == pytest.approx((0.025**0.1, 1))
    assert 0 == low[-1] < high[-1] < 0.5


def test_balanced_pairs_equalize_the_terms_under_crossing_hazards():
    rng = np.random.default_rng(0)
    covariate = rng.normal(size=200)
    labels = simulate_times(covariate, rng)
    labels[:, 0] **= np.exp(covariate)
    pairs = create_balanced_pairs(append_terms(np.empty((200, 0)), covariate[:, None]), labels)
    differences = (pairs.event_totals - pairs.control_totals) @ covariate[pairs.risk_sets.order]
    assert abs(differences / pairs.total_weight) < 0.005
    assert Pairs.create(labels).compute_concordance(covariate) > 0.65


def test_conditional_permutations_keep_both_effects_of_a_covariate():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(400, 3))
    labels = simulate_times(terms[:, 0] + 0.5 * terms[:, 2], rng, terms[:, 1])
    indices = ConditionalSampler.fit(10 * terms[:, :2], labels).draw_indices(10, rng)
    assert (np.sort(indices) == np.arange(400)).all()
    for cause_labels in (labels, labels * [1, -1] + [0, 1]):
        expected = [*fit_cox(terms[:, :2], cause_labels).coefficients, 0]
        actual = [fit_cox(terms, cause_labels[order]).coefficients for order in indices]
        assert_allclose(np.mean(actual, axis=0), expected, atol=0.12)


def test_relative_hazard_recovers_the_baseline_on_a_coarse_grid():
    rng = np.random.default_rng(0)
    log_hazards = rng.normal(size=2000)
    labels = simulate_times(log_hazards, rng)
    labels[:, 0] = 1000 * np.sqrt(labels[:, 0])  # the cumulative hazard is quadratic
    hazard = estimate_relative_hazard(log_hazards, labels, 730)
    survival = hazard.compute_survival(np.array([0.3]), np.array([0, 365, 730, 1460]))
    assert_allclose(survival[0], 0.7 ** np.array([0, 0.25, 1, 4]), atol=0.03)
    assert survival[0, 2] == 0.7
    assert not (hazard.times % 10).any()
    event_counts, _ = np.histogram(labels[labels[:, 1] == 1, 0], hazard.times)
    assert event_counts.min() >= MIN_INTERVAL_EVENTS
    with pytest.raises(InputError, match="9999 is outside the follow-up"):
        hazard.compute_survival(np.array([0.3]), np.array([9999]))
