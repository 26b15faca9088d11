from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pooled_studies import FEATURES, FOLDS, LEAVE_COHORT_OUT, prepare_pooled_study, simulate_cohort
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.null_studies.ridge import ScreenedRidge
from biomm.data.categories import Categories
from biomm.evaluation.base import Estimate
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import select_test_cohorts
from biomm.evaluation.config import EvaluationConfig
from biomm.evaluation.details import build_detail_tables
from biomm.evaluation.pooled import average_estimates
from biomm.evaluation.tables import evaluate_predictions
from biomm.methods import Predictor
from biomm.methods.combined import Combined, replace_features_with_scores
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.results import MethodResult, run_method
from biomm.outcomes import OUTCOME_TYPES

PRIMARY = Predictor("stacked", "ridge")
CONFIG = EvaluationConfig(permutations=199)
CATEGORIES = Categories(np.array(["all"]), np.array([0, len(FEATURES)]), np.arange(len(FEATURES)))


def run_methods(splits):
    primary = run_method(ScreenedRidge(20, has_inner_folds=True), splits, CATEGORIES, 0)[1]
    scores = replace_features_with_scores(splits, primary)
    return {
        PRIMARY: primary,
        Predictor("covariates", "logit"): run_method(CovariateBaseline(), splits, CATEGORIES, 0)[1],
        Predictor("combined", "logit"): run_method(Combined(), scores, CATEGORIES, 0)[1],
    }


def simulate_pool(outcome_name, effect_size=0.0, names="ab", cross_validation=FOLDS):
    cohorts = [simulate_cohort(name, outcome_name, effect_size) for name in names]
    return prepare_pooled_study(cohorts, outcome_name, 2, cross_validation)


@pytest.mark.parametrize("effect_size", [0, 1])
@pytest.mark.parametrize("outcome_name", OUTCOME_TYPES)
def test_pooled_cross_validation_finds_a_shared_effect_only(outcome_name, effect_size):
    study, cohorts = simulate_pool(outcome_name, effect_size)
    metrics = evaluate_predictions(run_methods(study.splits), cohorts, CONFIG, seed=0)["metrics"]
    assert metrics[["cohort", "n"]].drop_duplicates().values.tolist() == [["a+b", 180]]
    assert list(metrics["significant"]) == [bool(effect_size), False, bool(effect_size)]
    metric = cohorts[0].evaluator.discrimination_metric
    is_above_null = metrics[f"{metric.column}_low"] > metric.null_value
    assert list(is_above_null) == list(metrics["significant"])


@pytest.mark.parametrize("outcome_name", OUTCOME_TYPES)
def test_a_score_that_identifies_the_cohort_is_at_chance(outcome_name):
    _, cohorts = simulate_pool(outcome_name)
    outcome = cohorts[0].outcome
    scores = 0.2 + 0.6 * cohorts[0].member_codes[:, None]
    if outcome_name == "multiclass":
        scores = outcome.merge_outputs(np.hstack([1 - scores, 0 * scores + 0.5, scores]))
    metric = cohorts[0].evaluator.discrimination_metric
    assert outcome.compute_discrimination(scores, np.ones(180)) > metric.null_value + 0.1
    tables = evaluate_predictions({PRIMARY: MethodResult(scores)}, cohorts, CONFIG, seed=0)
    (row,) = tables["metrics"].to_dict("records")
    assert not row["significant"]
    assert row[metric.column] == pytest.approx(metric.null_value)


def test_the_pooled_auc_is_the_mantel_haenszel_mean():
    cohorts = [simulate_cohort("a", "binary"), simulate_cohort("c", "binary", sample_count=50)]
    (pool,) = select_test_cohorts(prepare_pooled_study(cohorts, "binary", 2)[1])
    scores = np.random.default_rng(0).random(140)
    aucs = map(
        roc_auc_score, [cohort.labels for cohort in cohorts], np.split(scores, [90]), strict=True
    )
    weights = [item.labels.sum() * (1 - item.labels).mean() for item in cohorts]
    metrics = pool.evaluator.compute_metrics(scores[:, None], pool)
    assert metrics["auc"].value == pytest.approx(np.average(list(aucs), weights=weights))
    assert metrics["cases"].value == pool.outcome.labels.sum()


def test_average_estimates_skips_undefined_ones():
    estimates = [(Estimate(1, 0.5, 2), 1), (Estimate(4, 2, 8), 1), (Estimate(*[np.nan] * 3), 5)]
    factor = 2 ** np.sqrt(0.5)
    assert average_estimates(estimates, is_ratio=True) == pytest.approx((2, 2 / factor, 2 * factor))


def test_batches_of_one_name_in_two_cohorts_are_distinct():
    (pool,) = select_test_cohorts(simulate_pool("binary")[1])
    # Plate 1 has only cases in the first cohort, and both classes in the second.
    is_confounded = (pool.member_codes == 0) & (pool.outcome.labels == 1) & (np.arange(180) < 45)
    plates = np.where(is_confounded | (np.arange(180) >= 135), "1", "2")
    pool = replace(pool, samples=pool.samples.assign(plate=plates))
    conditioned = condition_on_batches(pool, ["plate"])
    np.testing.assert_array_equal(conditioned.is_labeled, ~is_confounded)
    assert len(np.unique(conditioned.batch_codes)) == 4


def test_held_out_and_test_cohorts_share_the_significance_level():
    _, cohorts = simulate_pool("continuous", 0, "abc", LEAVE_COHORT_OUT)
    cohorts = [replace(cohort, covariates=cohort.covariates[[]]) for cohort in cohorts]
    rng = np.random.default_rng(0)
    parts = []
    for member in select_test_cohorts(cohorts):
        labels = stats.zscore(member.outcome.labels)
        noise = rng.normal(size=90)
        noise = stats.zscore(noise - labels * (labels @ noise) / 90)
        parts.append(0.25 * labels + np.sqrt(1 - 0.25**2) * noise)
    results = {PRIMARY: MethodResult(np.concatenate(parts)[:, None])}
    metrics = evaluate_predictions(results, cohorts, replace(CONFIG, permutations=0), seed=0)[
        "metrics"
    ]
    assert list(metrics["tested_by"]) == ["held-out cohort", "held-out cohort", "test cohort"]
    is_nominal = metrics["analytic_p_value"].between(0.025 / 3, 0.025)
    assert is_nominal.any()
    assert set(metrics["reason"][is_nominal]) == {"multiple_testing"}


@pytest.mark.parametrize("outcome_name", ["binary", "survival"])
def test_a_held_out_cohort_has_the_scores_and_cut_offs_of_a_test_cohort(outcome_name):
    a, b, c = (simulate_cohort(name, outcome_name, 0.5) for name in "abc")
    scores, thresholds = [], []
    for arguments in (([a, b, c], outcome_name, 2, LEAVE_COHORT_OUT), ([a, b], outcome_name, 1)):
        study, cohorts = prepare_pooled_study(*arguments)
        results = run_methods(study.splits)
        scores.append([result.predictions[90:180] for result in results.values()])
        outcome = study.splits[0].training.outcome
        table = build_detail_tables(results, select_test_cohorts(cohorts), outcome)["thresholds"]
        thresholds.append(table[table["cohort"] == "b"].reset_index(drop=True))
    np.testing.assert_allclose(*scores, atol=1e-6)
    assert len(thresholds[0])
    pd.testing.assert_frame_equal(*thresholds)
