"""Every registered evaluator, through all tables of a small study."""

import numpy as np
import pandas as pd
import pytest
from small_studies import get_dataset, get_labels, simulate_small_study
from survival_data import simulate_times

from benchmarks.studies import prepare_splits
from biomm.evaluation import DETAIL_TABLES, EVALUATORS, get_evaluator
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.config import EvaluationConfig
from biomm.evaluation.tables import evaluate_study
from biomm.interpretation.profiles import build_profile_tables
from biomm.methods import Predictor
from biomm.methods.covariates import CovariateBaseline
from biomm.methods.random_sets import score_groupings
from biomm.methods.results import run_method
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import OUTCOME_TYPES
from biomm.outcomes.config import OutcomeConfig
from biomm.simulation.samples import COVARIATES

PRIMARY = Predictor("stacked", "ridge")
BASELINE = Predictor("covariates", "logit")
SAMPLE_COUNT = 120


@pytest.fixture(scope="module", params=list(EVALUATORS))
def outcome_name(request):
    return request.param


@pytest.fixture(scope="module")
def evaluator(outcome_name):
    return get_evaluator(outcome_name)


def draw_labels(is_case, outcome_name, rng):
    if outcome_name == "survival":
        return simulate_times(2.5 * is_case, rng)
    if outcome_name == "multiclass":
        return is_case * rng.integers(1, 3, len(is_case))
    return is_case


@pytest.fixture(scope="module")
def tables(outcome_name):
    """Evaluate test cohorts whose labels are partly missing, shuffled, and all missing."""
    study = simulate_small_study(0, "concentrated", effect_size=5, sample_counts=[SAMPLE_COUNT] * 4)
    rng = np.random.default_rng(0)
    labels = {
        name: draw_labels(get_labels(study, index), outcome_name, rng)
        for index, name in enumerate(["train", "test", "shuffled", "unlabeled"])
    }
    labels["test"][:10] = np.nan
    labels["shuffled"] = np.random.default_rng(0).permutation(labels["shuffled"])
    labels["unlabeled"][:] = np.nan
    config = OutcomeConfig(classes=("a", "b", "c"))
    reference = OUTCOME_TYPES[outcome_name].from_labels(labels["train"], config)
    cohorts = [
        EvaluationCohort.create(
            name,
            table[["age", "sex"]].astype("string"),
            table[COVARIATES],
            labels[name],
            reference,
            first_index=index * SAMPLE_COUNT,
        )
        for index, (name, table) in enumerate(zip(labels, study.sample_tables, strict=True))
    ]
    splits = prepare_splits([get_dataset(study, index) for index in range(4)], cohorts[0].outcome)
    categories = study.categories
    results = {
        predictor: run_method(method, splits, categories, seed=0)[1]
        for predictor, method in {PRIMARY: Stacked(), BASELINE: CovariateBaseline()}.items()
    }
    tables = evaluate_study(
        results,
        cohorts,
        splits[0].training,
        categories,
        pd.DataFrame({"category": categories.ids}),
        score_groupings(splits, categories, np.arange(1200) // 5, 9, method=None, seed=0),
        EvaluationConfig(permutations=99, subsets=("sex",)),
        seed=0,
    )
    return tables | build_profile_tables(results[PRIMARY], categories, splits[0], cohorts, seed=0)


def get_row(table, predictor, cohort_name):
    rows = table[(table["method"] == predictor.method) & (table["cohort"] == cohort_name)]
    (row,) = rows.to_dict("records")
    return row


def test_registry_covers_every_outcome_type():
    assert set(EVALUATORS) == set(DETAIL_TABLES) == set(OUTCOME_TYPES)


def test_metrics_table_has_every_declared_metric(evaluator, tables):
    row = get_row(tables["metrics"], PRIMARY, "test")
    assert row["n"] == SAMPLE_COUNT - 10
    declared = {evaluator.discrimination_metric, evaluator.adjusted_metric, evaluator.error_metric}
    assert declared <= set(evaluator.table_metrics)
    for metric in evaluator.table_metrics:
        assert np.isfinite([row[column] for column in metric.columns]).all()
        if metric.has_interval:
            value, low, high = (row[column] for column in metric.columns)
            assert low <= value <= high


def test_significant_holds_only_for_a_true_effect(tables):
    rows = tables["metrics"].to_dict("records")
    significant = [(row["method"], row["cohort"]) for row in rows if row["significant"]]
    assert significant == [(PRIMARY.method, "test")]
    assert get_row(tables["metrics"], PRIMARY, "test")["p_value"] == 1 / 100
    assert np.isnan(get_row(tables["metrics"], BASELINE, "test")["p_value"])


def test_baseline_comparison_favors_the_true_effect(evaluator, tables):
    comparisons = tables["comparisons"]
    assert evaluator.error_comparison.column in set(comparisons["measure"])
    metric = evaluator.baseline_comparison
    row = get_row(comparisons[comparisons["measure"] == metric.column], PRIMARY, "test")
    assert metric.higher_is_better
    assert row["low"] > 0
    assert row["p_value"] < 0.01


def test_top_category_replicates_only_with_the_true_labels(evaluator, tables):
    top = tables["categories"].iloc[0]
    assert evaluator.category_metrics[0] == evaluator.training_metric
    assert all(top[metric.column] > metric.null_value for metric in evaluator.category_metrics)
    replication = tables["replication"].merge(
        tables["categories"].filter(["class", "category"])[:1]
    )
    replication = replication.set_index("cohort")
    metric = evaluator.adjusted_metric
    assert replication[metric.column]["test"] > metric.null_value
    assert (replication["fdr"] <= 0.05).to_dict() == {"test": True, "shuffled": False}


def test_detail_tables_have_the_primary_predictor(outcome_name, tables):
    for name in DETAIL_TABLES[outcome_name]:
        rows = tables[name][tables[name]["method"] == PRIMARY.method]
        assert set(rows["cohort"]) == {"test", "shuffled"}


def test_subsets_have_the_discrimination_metric(evaluator, tables):
    metric = evaluator.discrimination_metric
    subsets = tables["subsets"].query("method == 'stacked' and cohort == 'test'")
    assert subsets["n"].sum() == SAMPLE_COUNT - 10
    assert (subsets[metric.column] > metric.null_value).all()


def test_unlabeled_cohort_is_scored_but_not_evaluated(tables):
    names = {
        name
        for name, table in tables.items()
        if "cohort" in table and "unlabeled" in set(table["cohort"])
    }
    assert names == {"metrics", "predictions", "table1", "profiles"}
    assert tables["predictions"]["score"].notna().all()
    assert tables["table1"]["no_outcome"].tolist() == [0, 10, 0, SAMPLE_COUNT]
