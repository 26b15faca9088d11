from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from survival_data import simulate_times

from biomm.evaluation.base import TrainingPredictions
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.survival import SurvivalEvaluator
from biomm.outcomes.survival import SurvivalOutcome

EVALUATOR = SurvivalEvaluator()
HORIZON = 0.5


def create_cohort(labels, covariate=None, groups=None, horizon=HORIZON):
    covariates = pd.DataFrame({} if covariate is None else {"x": covariate}, range(len(labels)))
    outcome = SurvivalOutcome(labels, horizon)
    return EvaluationCohort.create("a", covariates[[]], covariates, labels, outcome, groups)


def compute_risks(log_hazards):
    return SurvivalOutcome.apply_inverse_link(np.log(HORIZON) + log_hazards[:, None])


@pytest.fixture(scope="module")
def study():
    """A cohort, and its true risks. The covariate is independent of half of their variance."""
    rng = np.random.default_rng(0)
    covariate, signal = rng.normal(size=(2, 2000))
    log_hazards = 0.6 * (covariate + signal)
    return create_cohort(simulate_times(log_hazards, rng, 0), covariate), compute_risks(log_hazards)


def test_true_risks_are_calibrated_despite_censoring(study):
    cohort, risks = study
    metrics = EVALUATOR.compute_metrics(risks, cohort)
    for column, expected in {
        "brier": np.mean(risks * (1 - risks)),
        "observed_expected_ratio": 1,
        "hazard_ratio_per_sd": np.exp(0.6 * np.sqrt(2)),
    }.items():
        assert metrics[column].low < expected < metrics[column].high
        assert metrics[column].high / metrics[column].low < 1.2
    assert metrics["calibration_slope"].value == pytest.approx(1, abs=0.1)
    table = EVALUATOR.build_detail_tables(risks, cohort, None)["calibration"]
    assert table["n"].tolist() == [200] * 10
    np.testing.assert_allclose(table["observed"], table["predicted"], atol=0.08)


def test_miscalibration_is_measured(study):
    cohort, risks = study
    doubled = cohort.outcome.apply_inverse_link(2 * cohort.outcome.apply_link(risks) - 1)
    metrics = EVALUATOR.compute_metrics(doubled, cohort)
    assert metrics["calibration_slope"].value == pytest.approx(0.5, abs=0.05)
    assert metrics["observed_expected_ratio"].low > 1.5
    tests = EVALUATOR.compare_predictions(doubled, risks, cohort)
    assert tests["brier"].low > 0
    assert tests["c_index"].difference == 0


def test_a_score_that_adds_to_the_covariate_is_found(study):
    cohort, risks = study
    assert EVALUATOR.test_adjusted_metric(risks, cohort).estimate.low > 0.58
    baseline = compute_risks(0.6 * cohort.design[:, 0])
    assert EVALUATOR.compare_predictions(risks, baseline, cohort)["c_index"].low > 0.03
    rng = np.random.default_rng(0)
    assert EVALUATOR.compute_permutation_p_values(risks[None], cohort, 119, rng) == [1 / 120]


def test_without_covariates_the_balanced_index_is_harrells(study):
    cohort, risks = study
    cohort = create_cohort(cohort.outcome.labels)
    expected = EVALUATOR.compute_metrics(risks, cohort)["c_index"]
    assert EVALUATOR.test_adjusted_metric(risks, cohort).estimate == pytest.approx(expected)


@pytest.mark.parametrize("effect", [np.positive, np.abs, np.sign])
def test_a_score_that_follows_the_covariate_adds_nothing(effect):
    rng = np.random.default_rng(0)
    covariate = rng.normal(size=1500)
    cohort = create_cohort(simulate_times(effect(covariate), rng, covariate - 1), covariate)
    risks = compute_risks(effect(covariate) / 2 + rng.normal(0, 0.15, 1500))
    assert EVALUATOR.compute_metrics(risks, cohort)["c_index"].low > 0.58
    assert EVALUATOR.test_adjusted_metric(risks, cohort).estimate.value == pytest.approx(
        0.5, abs=0.025
    )
    assert EVALUATOR.estimate_effect(risks, cohort).low < 1
    assert EVALUATOR.compute_permutation_p_values(risks[None], cohort, 39, rng) > 0.05


def test_null_statistics_within_small_batches_are_standard_normal():
    rng = np.random.default_rng(0)
    batches = np.arange(160) // 8
    batch_effects = rng.normal(size=20)[batches]
    cohort = create_cohort(simulate_times(batch_effects, rng))
    cohort = replace(cohort, batch_codes=batches[None])
    scores = batch_effects + rng.normal(size=(300, 160))
    _, p_values = EVALUATOR.compute_replication(scores[..., None], cohort)
    z_scores = stats.norm.isf(p_values)
    assert (z_scores.mean(), z_scores.std()) == pytest.approx((0, 1), abs=0.15)


def test_repeating_samples_does_not_narrow_an_interval(study):
    cohort, risks = study
    widths = []
    for indices in (np.arange(200), np.arange(800) // 4):
        repeated = create_cohort(cohort.outcome.labels[indices], groups=indices)
        metrics = EVALUATOR.compute_metrics(risks[indices], repeated).values()
        widths.append([metric.high - metric.low for metric in metrics if metric.low is not None])
    assert len(widths[0]) == 5
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_a_covariate_that_is_the_time_cannot_be_controlled(study):
    cohort, risks = study
    labels = cohort.outcome.labels[:300]
    cohort = create_cohort(labels, labels[:, 0])
    assert np.isnan(EVALUATOR.test_adjusted_metric(risks[:300], cohort).p_value)


def test_a_cohort_that_ends_before_the_horizon_is_only_ranked(study):
    cohort, risks = study
    cohort = create_cohort(cohort.outcome.labels, horizon=100)
    columns = set(EVALUATOR.compute_metrics(risks, cohort))
    assert "c_index" in columns
    assert not columns & {"brier", "observed_expected_ratio"}
    assert set(EVALUATOR.build_detail_tables(risks, cohort, None)) == {"kaplan_meier"}


def test_a_constant_score_is_at_chance(study):
    cohort, risks = study
    constant = np.full_like(risks, 0.3)
    metrics = EVALUATOR.compute_metrics(constant, cohort)
    assert metrics["c_index"].value == pytest.approx(0.5)
    assert np.isnan(metrics["hazard_ratio_per_sd"].value)
    assert EVALUATOR.test_adjusted_metric(constant, cohort).p_value == pytest.approx(0.5)
    curves = EVALUATOR.build_detail_tables(constant, cohort, None)["kaplan_meier"]
    assert set(curves["risk_group"]) == {"medium"}


def test_risk_groups_are_cut_in_training(study):
    cohort, risks = study
    training = TrainingPredictions(np.linspace(0, 0.9, 2000)[:, None], cohort.outcome)
    tables = EVALUATOR.build_detail_tables(risks, cohort, training)
    curves = tables["kaplan_meier"].query("time <= @HORIZON").groupby("risk_group", sort=False)
    expected_counts, _ = np.histogram(risks, [0, 0.3, 0.6, 1])
    assert curves["at_risk"].first().tolist() == expected_counts.tolist()
    assert curves["survival"].last().is_monotonic_decreasing
    assert set(tables) == {"kaplan_meier", "calibration", "decision_curve", "thresholds"}


def test_following_the_covariate_costs_a_score_no_power(study):
    cohort, risks = study
    covariate = cohort.design[:, 0]
    signal = cohort.outcome.apply_link(risks[:, 0]) - 0.6 * covariate
    expected = EVALUATOR.test_adjusted_metric(compute_risks(signal), cohort).estimate
    actual = EVALUATOR.test_adjusted_metric(compute_risks(signal / 5 + covariate / 3), cohort)
    assert actual.estimate == pytest.approx(expected, abs=0.015)
