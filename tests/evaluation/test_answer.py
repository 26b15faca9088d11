"""`significant` and `reason`, from simulated scores of every outcome type."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import BIOMM, CONVENTIONAL, create_cohort, create_labels, create_predictions
from scipy import special

from biomm.data.matrix import ArrayMatrix
from biomm.evaluation import EVALUATORS, get_evaluator
from biomm.evaluation.answer import Criteria, Reason, find_reason
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.config import EvaluationConfig
from biomm.evaluation.metrics import build_metrics_table
from biomm.evaluation.tables import evaluate_predictions
from biomm.methods import Predictor
from biomm.methods.results import MethodResult

BASELINE = Predictor("covariates", "logit")
COMBINED = Predictor("combined", "logit")
NO_PERMUTATIONS = EvaluationConfig(permutations=0)


@pytest.fixture(params=list(EVALUATORS))
def outcome_name(request):
    return request.param


def evaluate_scores(scores, cohort, config=NO_PERMUTATIONS, **arguments):
    """Return the metrics row of `scores` in the test cohort `cohort`."""
    if cohort.outcome.name == "continuous":  # so that the score is nonlinear in its causes
        scores = special.expit(scores)
    results = {BIOMM: MethodResult(create_predictions(scores, cohort))}
    training = replace(cohort.restrict_labels(np.zeros(len(scores), bool)), name="training")
    tables = evaluate_predictions(results, [training, cohort], config, seed=0, **arguments)
    return tables["metrics"].iloc[0]


@pytest.mark.parametrize(
    ("changes", "criteria", "expected"),
    [
        ({}, Criteria(), Reason.NONE),
        ({"p_value": np.nan}, Criteria(), Reason.CHANCE),
        ({"analytic_p_value": np.nan}, Criteria(), Reason.CHANCE),
        ({"balanced_auc_low": 0.49}, Criteria(), Reason.CHANCE),
        ({"p_value": 0.1}, Criteria(min_p_value=0.1), Reason.TOO_FEW_PERMUTATIONS),
        ({"p_value": 0.2}, Criteria(min_p_value=0.1), Reason.CHANCE),
        ({}, Criteria(cohort_count=3), Reason.MULTIPLE_TESTING),
        ({}, Criteria(predictor_count=3), Reason.MULTIPLE_TESTING),
        ({"within_batch_p_value": 0.04}, Criteria(), Reason.NONE),
        ({"within_batch_p_value": 0.06}, Criteria(), Reason.BATCH),
        ({"within_batch_p_value": 0.04}, Criteria(is_batch_associated=True), Reason.BATCH),
        ({"reestimated_p_value": 0.04}, Criteria(), Reason.CONFOUNDING),
        ({"reestimated_p_value": np.nan}, Criteria(), Reason.CONFOUNDING),
    ],
)
def test_find_reason(changes, criteria, expected):
    row = {
        "balanced_auc": 0.7,
        "balanced_auc_low": 0.55,
        "within_batch_auc": 0.7,
        "within_batch_auc_low": 0.55,
        "p_value": 0.01,
        "analytic_p_value": 0.01,
    }
    assert find_reason(row | changes, get_evaluator("binary"), criteria) == expected


def test_cross_validation_holds_its_level_and_needs_no_refits(outcome_name):
    """Leave-one-out scores of a symmetric kernel attain the bound on the variance."""
    rng = np.random.default_rng(0)
    z_scores = []
    for _ in range(200):
        features = rng.normal(size=(80, 200))
        kernel = features @ features.T
        np.fill_diagonal(kernel, 0)
        labels = create_labels(rng.normal(size=80), outcome_name)
        cohort = create_cohort(pd.DataFrame({"label": labels}), outcome_name=outcome_name)
        cohort = replace(cohort, is_cross_validated=True)
        targets = cohort.outcome.compute_targets()
        scores = special.expit(kernel @ (targets - targets.mean(axis=0)) / 200)
        test = cohort.evaluator.test_adjusted_metric(scores, cohort)
        z_scores.append(special.ndtri(test.p_value))
    assert 0.8 < np.std(z_scores) < 1.1
    results = {BIOMM: MethodResult(create_predictions(labels + rng.normal(0, 0.6, 80), cohort))}
    (row,) = build_metrics_table(results, [cohort], permutation_count=0, seed=0).itertuples()
    assert row.significant
    assert row.p_value < 0.001


def test_repeated_subjects_count_once(outcome_name):
    rng = np.random.default_rng(0)
    liability, noise = rng.normal(size=(2, 60))
    table = pd.DataFrame({"label": create_labels(liability, outcome_name)})
    scores = noise + 0.25 * liability
    config = EvaluationConfig(permutations=999)
    expected = evaluate_scores(scores, create_cohort(table, outcome_name=outcome_name), config)
    groups = np.arange(60).repeat(5)
    cohort = create_cohort(table.iloc[groups], outcome_name=outcome_name, sample_groups=groups)
    actual = evaluate_scores(scores[groups], cohort, config)
    columns = cohort.evaluator.adjusted_metric.columns
    np.testing.assert_allclose(list(actual[columns]), list(expected[columns]), atol=0.03)
    assert actual["p_value"] == pytest.approx(expected["p_value"], rel=0.5, abs=0.01)


def simulate_batches(rng, outcome_name, association):
    """Return a table whose outcome depends on two crossed batches, its noise, and their effect."""
    table = pd.DataFrame({"slide": np.arange(240) // 12, "position": np.arange(240) % 4})
    table["age"] = rng.normal(size=240)
    effect = np.sign(table["slide"] - 9.5) + np.sign(table["position"] - 1.5)
    noise = rng.normal(size=240)
    table["label"] = create_labels(association * effect + table["age"] + noise, outcome_name)
    return table, noise, effect.to_numpy()


@pytest.mark.parametrize("association", [0.2, 0.7])
def test_batch_effects_are_not_significant(outcome_name, association):
    reasons = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        table, _, effect = simulate_batches(rng, outcome_name, association)
        scores = effect + table["age"] + rng.normal(0, 0.5, 240)
        cohort = create_cohort(table, ["age"], outcome_name)
        reasons.append(evaluate_scores(scores, cohort, batches=["slide", "position"])["reason"])
    assert reasons.count(Reason.NONE) <= 1
    assert reasons.count(Reason.BATCH) >= 6


@pytest.mark.parametrize("covariates", [["age"], ["age", "position"]])
def test_true_effect_is_significant_despite_batches(outcome_name, covariates):
    table, noise, effect = simulate_batches(np.random.default_rng(0), outcome_name, 0.5)
    cohort = create_cohort(table, covariates, outcome_name)
    row = evaluate_scores(effect + noise, cohort, batches=["slide", "position"])
    metric = cohort.evaluator.within_batch_metric
    assert row["significant"]
    assert row[f"{metric.column}_low"] > metric.null_value + 0.15


def test_a_middle_class_that_peaks_along_the_covariates_is_not_predicted():
    z_scores = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table, _, effect = simulate_batches(rng, "multiclass", 0.7)
        cohort = condition_on_batches(
            create_cohort(table, ["age"], "multiclass"), ["slide", "position"]
        )
        predictions = create_predictions(effect + table["age"] + rng.normal(0, 0.5, 240), cohort)
        test = cohort.evaluator.test_adjusted_metric(cohort.select_labeled(predictions), cohort)
        z_scores.append(special.ndtri(test.p_value))
    assert abs(np.mean(z_scores)) < 0.5


def test_cannot_tell_if_the_batch_determines_the_outcome(outcome_name):
    slides = np.arange(120) // 12
    table = pd.DataFrame({"slide": slides, "label": create_labels(slides - 4.5, outcome_name)})
    cohort = create_cohort(table, outcome_name=outcome_name)
    row = evaluate_scores(table["label"], cohort, batches=["slide"])
    assert row["reason"] == Reason.DETERMINED_BY_BATCH
    assert np.isnan(row[cohort.evaluator.within_batch_metric.column])


def test_within_batch_auc_of_the_arthritis_slide_series_is_chance(data):
    table = pd.read_table(data / "arthritis/samples.tsv", index_col=0)
    is_early_series = table["slide"].astype(str).str.startswith("5").to_numpy(float)
    scores = is_early_series + np.random.default_rng(0).normal(0, 0.1, len(table))
    row = evaluate_scores(scores, create_cohort(table, ["sex"]), batches=["slide"])
    assert row["balanced_auc_low"] > 0.6
    assert row["within_batch_auc_low"] < 0.5 < row["within_batch_auc_high"]
    assert row["reason"] == Reason.BATCH


def test_measurement_error_in_a_covariate_is_not_significant(outcome_name):
    rng = np.random.default_rng(0)
    confounder = rng.normal(size=500)
    labels = create_labels(confounder + rng.normal(size=500), outcome_name)
    table = pd.DataFrame({"label": labels, "smoking": confounder + rng.normal(0, 0.5, 500)})
    features = ArrayMatrix(confounder + rng.normal(size=(60, 500)))
    scores = features.values[:10].mean(axis=0) - 0.8 * table["smoking"]
    cohort = create_cohort(table, ["smoking"], outcome_name)
    assert evaluate_scores(scores, cohort)["significant"]
    row = evaluate_scores(scores, cohort, raw_features=[features, features])
    assert row["reason"] == Reason.CONFOUNDING


@pytest.mark.parametrize(
    ("primary_weight", "combined_weight", "expected"),
    [(1, 1, Reason.NONE), (1, 0, Reason.NO_GAIN), (0, 1, Reason.CHANCE)],
)
def test_combined_needs_a_gain_and_a_significant_primary_predictor(
    outcome_name, primary_weight, combined_weight, expected
):
    age, signal, noise = np.random.default_rng(0).normal(size=(3, 300))
    table = pd.DataFrame({"age": age, "label": create_labels(age + signal, outcome_name)})
    cohort = create_cohort(table, ["age"], outcome_name)
    scores = {
        CONVENTIONAL: signal,
        BIOMM: primary_weight * signal + noise,
        BASELINE: age,
        COMBINED: age + combined_weight * signal,
    }
    results = {
        predictor: MethodResult(create_predictions(values, cohort))
        for predictor, values in scores.items()
    }
    metrics = build_metrics_table(results, [cohort], permutation_count=99, seed=0, primary=BIOMM)
    reasons = metrics.set_index("method")["reason"]
    assert (reasons["covariates"], reasons["combined"]) == (Reason.BASELINE, expected)
    assert metrics["significant"].equals(metrics["reason"] == Reason.NONE)
