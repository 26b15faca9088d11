import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import create_cohort
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, root_mean_squared_error

from biomm.evaluation.continuous import ContinuousEvaluator
from biomm.simulation.samples import simulate_samples


def test_compute_metrics_matches_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 80)
    table["label"] = table["age"] + rng.normal(0, 10, 80)
    scores = table["label"].to_numpy() + rng.normal(0, 10, 80)
    cohort = create_cohort(table, ["age"], "continuous")
    metrics = ContinuousEvaluator().compute_metrics(scores[:, None], cohort)
    pearson = stats.pearsonr(scores, table["label"])
    assert metrics["r"].value == pytest.approx(pearson.statistic)
    assert metrics["r"][1:] == pytest.approx(pearson.confidence_interval(), abs=0.005)
    assert metrics["rmse"].value == pytest.approx(root_mean_squared_error(table["label"], scores))
    assert metrics["r2"].value == pytest.approx(r2_score(table["label"], scores))
    both = np.column_stack([scores, table["label"]])
    terms = cohort.balancing.terms
    residuals = both - LinearRegression().fit(terms, both).predict(terms)
    partial_correlation = ContinuousEvaluator().compute_adjusted_metric(scores[:, None], cohort)
    assert partial_correlation == pytest.approx(stats.pearsonr(*residuals.T).statistic)


def test_estimate_effect_is_in_outcome_units():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 1000)
    scores = rng.normal(0, 7, 1000)
    table["label"] = table["age"] + 3 * scores / scores.std() + rng.normal(0, 5, 1000)
    cohort = create_cohort(table, ["age"], "continuous")
    value, low, high = ContinuousEvaluator().estimate_effect(scores[:, None], cohort)
    assert low < 3 < high
    assert high - value == pytest.approx(1.96 * 5 / np.sqrt(1000), rel=0.1)


def test_compare_predictions_change_in_r2_matches_the_bootstrap():
    rng = np.random.default_rng(0)
    labels = rng.normal(size=400)
    candidate, reference = labels + rng.normal(size=(2, 400)) * [[0.5], [0.9]]
    cohort = create_cohort(pd.DataFrame({"label": labels}), outcome_name="continuous")
    tests = ContinuousEvaluator().compare_predictions(
        candidate[:, None], reference[:, None], cohort
    )
    expected = r2_score(labels, candidate) - r2_score(labels, reference)
    assert tests["r2"].difference == pytest.approx(expected)
    draws = rng.integers(400, size=(1000, 400))
    gains = np.square(reference - labels) - np.square(candidate - labels)
    standard_error = (gains[draws].mean(axis=1) / labels[draws].var(axis=1)).std()
    assert tests["r2"].high - expected == pytest.approx(1.96 * standard_error, rel=0.1)


def test_interaction_that_only_the_score_reveals_is_controlled():
    evaluator = ContinuousEvaluator()
    p_values = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"age": rng.uniform(15, 90, 180), "sex": np.arange(180.0) % 2})
        interaction = stats.zscore((table["age"] - 50) * (table["sex"] - 0.5))
        table["label"] = 0.2 * interaction + rng.normal(size=180)
        scores = (interaction + rng.normal(0, 0.3, 180))[:, None]
        cohort = create_cohort(table, ["age", "sex"], "continuous")
        (permutation_p_value,) = evaluator.compute_permutation_p_values(
            scores[None], cohort, 199, rng
        )
        p_values.append(
            [permutation_p_value, evaluator.test_adjusted_metric(scores, cohort).p_value]
        )
    assert np.mean(np.array(p_values) <= 0.025, axis=0).max() <= 0.1


@pytest.mark.parametrize(
    "compute_curve",
    [
        lambda age, sex: (age - 50).clip(0),
        lambda age, sex: np.exp(-age / 5),
        lambda age, sex: (age > 40).astype(float),
        lambda age, sex: (age - 50) * (sex - 0.5),
    ],
    ids=["hinge", "steep", "step", "interaction"],
)
def test_nonlinear_confounding_is_controlled_in_every_test(compute_curve):
    evaluator = ContinuousEvaluator()
    rejections = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"age": rng.uniform(15, 90, 180), "sex": np.arange(180.0) % 2})
        curve = stats.zscore(compute_curve(table["age"], table["sex"]))
        noise = rng.normal(size=(2, 180))
        table["label"] = 2 * curve + noise[0]
        scores = np.array([curve + noise[1], curve + noise[1] + noise[0] / 2])[..., None]
        cohort = create_cohort(table, ["age", "sex"], "continuous")
        p_values = [
            [evaluator.test_adjusted_metric(row, cohort).p_value for row in scores],
            evaluator.compute_permutation_p_values(scores, cohort, 199, rng),
            evaluator.compute_replication(scores, cohort)[1],
        ]
        rejections.append(np.array(p_values) <= 0.025)
        (permuted,) = cohort.outcome.draw_permutations(cohort.design, 1, rng)
        assert np.corrcoef(permuted.labels, curve)[0, 1] > 0.75
    false_positive_rates, powers = np.mean(rejections, axis=0).T
    assert false_positive_rates.max() <= 0.1
    assert powers.min() >= 0.9


def test_partial_correlation_is_zero_for_a_constant_score_or_a_covariate():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 80)
    table["label"] = table["age"] + rng.normal(0, 10, 80)
    cohort = create_cohort(table, ["age", "sex"], "continuous")
    scores = np.array([np.full(80, 0.3), table["age"].astype(np.float32)])[..., None]
    evaluator = ContinuousEvaluator()
    assert [evaluator.compute_adjusted_metric(row, cohort) for row in scores] == [0, 0]
    correlations, p_values = evaluator.compute_replication(scores, cohort)
    assert correlations.tolist() == [0, 0]
    assert p_values.tolist() == [0.5, 0.5]
