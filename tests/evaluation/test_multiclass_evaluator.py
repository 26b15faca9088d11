from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.evaluation.batches import condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.competitive import build_competitive_table
from biomm.evaluation.confounding import ALL_COVARIATES, build_confounding_table
from biomm.evaluation.description import build_covariates_table, build_table1, describe_cohort
from biomm.evaluation.metrics import build_predictions_table
from biomm.evaluation.multiclass import MulticlassEvaluator
from biomm.evaluation.ranking import build_categories_table, build_replication_table
from biomm.evaluation.subsets import build_subsets_table
from biomm.methods import Predictor
from biomm.methods.random_sets import GroupingScores
from biomm.methods.results import MethodResult
from biomm.methods.stacked.method import Stacked
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.utils.rng import SeedKey

NAMES = ["low", "mid", "high"]
REFERENCE = MulticlassOutcome(np.empty(0), NAMES)
EVALUATOR = MulticlassEvaluator()
STACKED = Predictor("stacked", "ridge")
LABELS = np.repeat([0, 1, 2], [60, 40, 20])


def create_cohort(labels, covariates=None, sample_groups=None, **columns):
    index = pd.RangeIndex(len(labels))
    samples = pd.DataFrame(columns, index).astype("string")
    covariates = pd.DataFrame(covariates, index)
    return EvaluationCohort.create("test", samples, covariates, labels, REFERENCE, sample_groups)


def simulate_predictions(labels, rng, effect_size=1.0):
    return softmax(effect_size * np.eye(3)[labels] + rng.normal(size=(len(labels), 3)), axis=1)


def simulate_confounding(rng, sample_count=300):
    """Return a cohort, and predictions that follow its covariate and nothing else."""
    age = rng.normal(size=sample_count)
    utilities = np.outer(age, [-0.8, 0, 0.8])
    labels = (utilities + rng.gumbel(size=utilities.shape)).argmax(axis=1)
    predictions = softmax(utilities + rng.normal(0, 0.5, utilities.shape), axis=1)
    return create_cohort(labels, {"age": age}), predictions


def test_metrics_and_tables_match_scikit_learn():
    predictions = simulate_predictions(LABELS, np.random.default_rng(0))
    predicted = predictions.argmax(axis=1)
    cohort = create_cohort(LABELS)
    actual = EVALUATOR.compute_metrics(predictions, cohort)
    expected = {
        "auc": metrics.roc_auc_score(LABELS, predictions, multi_class="ovr"),
        "balanced_accuracy": metrics.balanced_accuracy_score(LABELS, predicted),
        "error": metrics.zero_one_loss(LABELS, predicted),
        "log_loss": metrics.log_loss(LABELS, predictions),
        "brier": metrics.brier_score_loss(LABELS, predictions),
    }
    assert {name: actual[name].value for name in expected} == pytest.approx(expected)
    tables = EVALUATOR.build_detail_tables(predictions, cohort, None)
    expected_columns = {
        "auc": metrics.roc_auc_score(LABELS, predictions, multi_class="ovr", average=None),
        "sensitivity": metrics.recall_score(LABELS, predicted, average=None),
        "precision": metrics.precision_score(LABELS, predicted, average=None),
        "specificity": [metrics.recall_score(k != LABELS, predicted != k) for k in range(3)],
    }
    for column, values in expected_columns.items():
        np.testing.assert_allclose(tables["classes"][column], values)
    confusion = tables["confusion"].pivot(index="class", columns="predicted_class", values="n")
    np.testing.assert_equal(
        confusion.loc[NAMES, NAMES].to_numpy(), metrics.confusion_matrix(LABELS, predicted)
    )


def test_a_class_that_the_cohort_lacks_is_left_out_of_the_means():
    rng = np.random.default_rng(0)
    labels = LABELS[LABELS != 1]
    predictions = simulate_predictions(labels, rng, 2)
    cohort = create_cohort(labels, {"age": rng.normal(size=len(labels))})
    expected = np.mean([metrics.roc_auc_score(labels == k, predictions[:, k]) for k in (0, 2)])
    assert EVALUATOR.compute_metrics(predictions, cohort)["auc"].value == pytest.approx(expected)
    assert EVALUATOR.compute_permutation_p_values(predictions[None], cohort, 99, rng) == 0.01
    classes = EVALUATOR.build_detail_tables(predictions, cohort, None)["classes"]
    assert classes["n"].tolist() == [60, 0, 20]
    assert classes["auc"].isna().tolist() == [False, True, False]


def test_macro_auc_interval_has_nominal_coverage():
    rng = np.random.default_rng(0)
    labels = LABELS.repeat(500)
    true_auc = metrics.roc_auc_score(labels, simulate_predictions(labels, rng), multi_class="ovr")
    cohort = create_cohort(LABELS)
    intervals = [
        EVALUATOR.test_adjusted_metric(simulate_predictions(LABELS, rng), cohort).estimate
        for _ in range(400)
    ]
    coverage = np.mean([low < true_auc < high for _, low, high in intervals])
    assert coverage == pytest.approx(0.95, abs=0.03)


def test_perfect_separation_has_the_exact_bound_of_the_smallest_class():
    auc = EVALUATOR.compute_metrics(np.eye(3)[LABELS], create_cohort(LABELS))["auc"]
    assert auc == pytest.approx((1, 0.025 ** (1 / 20), 1))


def test_repeated_samples_do_not_narrow_the_interval():
    predictions = simulate_predictions(LABELS, np.random.default_rng(0))
    expected = EVALUATOR.compute_metrics(predictions, create_cohort(LABELS))
    cohort = create_cohort(LABELS.repeat(3), sample_groups=np.arange(len(LABELS)).repeat(3))
    actual = EVALUATOR.compute_metrics(predictions.repeat(3, axis=0), cohort)
    for name in ("auc", "balanced_accuracy"):
        assert actual[name] == pytest.approx(expected[name], abs=0.005)


def test_a_confounded_score_is_at_chance_after_balancing_and_is_flagged():
    rng = np.random.default_rng(0)
    cohort, predictions = simulate_confounding(rng)
    assert EVALUATOR.compute_metrics(predictions, cohort)["auc"].low > 0.55
    _, low, high = EVALUATOR.test_adjusted_metric(predictions, cohort).estimate
    assert low < 0.5 < high
    assert EVALUATOR.compute_permutation_p_values(predictions[None], cohort, 99, rng) > 0.05
    clean = simulate_predictions(cohort.outcome.codes, rng)
    results = {STACKED: MethodResult(predictions), Predictor("biomm", "svm"): MethodResult(clean)}
    leaks = build_confounding_table(results, [cohort])
    flagged = leaks[leaks["flagged"] & (leaks["class"] != "mid")]
    assert flagged[["method", "class", "covariate"]].to_numpy().tolist() == [
        ["stacked", name, ALL_COVARIATES] for name in ("low", "high")
    ]
    covariates = build_covariates_table([cohort]).set_index("class")
    assert covariates["difference"]["low"] < -0.5 < 0.5 < covariates["difference"]["high"]
    assert covariates["balanced_difference"].abs().max() < 0.01


def test_a_class_with_its_own_batch_is_left_out_within_batches():
    predictions = simulate_predictions(LABELS, np.random.default_rng(0), 0)
    predictions[LABELS == 2] = [0, 0, 1]
    cohort = condition_on_batches(create_cohort(LABELS, plate=LABELS == 2), ["plate"])
    assert not EVALUATOR.test_adjusted_metric(cohort.select_labeled(predictions), cohort)[1] < 0.05
    plates = np.where(np.arange(len(LABELS)) % 2, LABELS == 2, 2)
    predictions = np.eye(3)[plates]
    cohort = condition_on_batches(create_cohort(LABELS, plate=plates), ["plate"])
    actual = EVALUATOR.compute_adjusted_metric(cohort.select_labeled(predictions), cohort)
    assert actual == pytest.approx(0.5)


def test_compare_predictions_favors_the_stronger_predictor():
    rng = np.random.default_rng(0)
    strong, weak = (simulate_predictions(LABELS, rng, effect_size) for effect_size in (2, 0.5))
    tests = EVALUATOR.compare_predictions(strong, weak, create_cohort(LABELS))
    aucs = [metrics.roc_auc_score(LABELS, item, multi_class="ovr") for item in (strong, weak)]
    assert tests["auc"].difference == pytest.approx(aucs[0] - aucs[1])
    assert min(tests["auc"].low, -tests["error"].high, -tests["log_loss"].high) > 0


def test_tables_name_the_classes():
    cohort = create_cohort(np.array([2, np.nan, 0]))
    results = {STACKED: MethodResult(np.array([[0.1, 0.2, 0.7], [0, 1, 0], [0.2, 0.5, 0.3]]))}
    table = build_predictions_table(results, [cohort])
    assert table["class"].fillna("").tolist() == ["high", "", "low"]
    assert table["predicted_class"].tolist() == ["high", "mid", "mid"]
    assert table["probability_low"].tolist() == [0.1, 0, 0.2]
    assert build_table1([cohort]).filter(like="class_").iloc[0].tolist() == [1, 0, 1]
    assert "1 of class low, 0 of class mid" in describe_cohort(cohort)


def test_a_subset_of_one_class_is_compared_by_the_probability_of_that_class():
    predictions = simulate_predictions(LABELS, np.random.default_rng(0))
    is_treated = (LABELS == 1) & (np.arange(len(LABELS)) % 2 == 0)
    cohort = create_cohort(LABELS, drug=np.where(is_treated, "on", None))
    table = build_subsets_table({STACKED: MethodResult(predictions)}, [cohort], ["drug"])
    mask = is_treated | (LABELS != 1)
    expected = metrics.roc_auc_score(is_treated[mask], predictions[mask, 1])
    assert table["auc"].item() == pytest.approx(expected)
    assert table["compared"].item() == "class mid against all other classes"


def test_each_class_ranks_and_replicates_its_own_category():
    rng = np.random.default_rng(0)
    categories = Categories.from_mapping({f"set{k}": range(20 * k, 20 * k + 20) for k in range(6)})
    effects = np.zeros((120, len(LABELS)))
    effects[:60] = 0.5 * np.eye(3)[LABELS].T.repeat(20, axis=0)
    training_data, test_data = (
        Dataset.from_matrix((effects + rng.normal(size=effects.shape)).astype(np.float32))
        for _ in range(2)
    )
    cohort = create_cohort(LABELS)
    training = TrainingSet.create(training_data, cohort.outcome)
    model = Stacked().fit(training, categories, SeedKey(0))
    result = MethodResult(
        model.predict(test_data), model.diagnostics, model.score_categories(test_data)
    )
    np.testing.assert_allclose(result.predictions.sum(axis=1), 1)
    names = pd.DataFrame({"category": categories.ids})
    top = build_categories_table({STACKED: result}, categories, names, training).query("rank == 1")
    assert top[["class", "category"]].to_numpy().tolist() == [
        [name, f"set{index}"] for index, name in enumerate(NAMES)
    ]
    replication = build_replication_table({STACKED: result}, categories, [cohort])
    assert (top.merge(replication, on=["class", "category"])["fdr"] < 1e-4).sum() == 3
    is_null = replication["category"].isin(["set3", "set4", "set5"])
    assert (replication["fdr"][is_null] > 0.01).all()


def test_family_p_value_holds_its_rate_over_all_classes():
    rng = np.random.default_rng(0)
    rejections = []
    for _ in range(200):
        statistics = rng.normal(size=(40, 4, 3))
        scores = GroupingScores(statistics[None], np.empty(40), statistics, np.zeros((4, 3)))
        table = build_competitive_table(scores, np.arange(4), REFERENCE)
        rejections.append(table["permutation_family_p_value"].min() <= 0.1)
    assert np.mean(rejections) == pytest.approx(0.1, abs=0.05)
    statistics[0, 2, 1] = 10
    table = build_competitive_table(scores, np.arange(4), REFERENCE)
    assert table.loc[table["family_p_value"].idxmin(), ["class", "category"]].tolist() == ["mid", 2]


def test_probabilities_that_differ_by_rounding_have_no_effect_estimate():
    rng = np.random.default_rng(0)
    predictions = 1 / 3 + rng.integers(2, size=(len(LABELS), 3)) * np.spacing(1 / 3)
    assert np.isnan(EVALUATOR.estimate_effect(predictions, create_cohort(LABELS))).all()


@pytest.mark.slow
@pytest.mark.parametrize("design", ["covariate", "batch", "repeated"])
def test_null_rates_are_at_most_nominal(design):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(120):
        cohort, predictions = simulate_confounding(rng, 150)
        labels = cohort.outcome.codes
        if design == "batch":
            plates = np.arange(150) // 10
            effects = rng.normal(size=(15, 3))[plates]
            labels = (effects + rng.gumbel(size=effects.shape)).argmax(axis=1)
            cohort = condition_on_batches(create_cohort(labels, plate=plates), ["plate"])
            predictions = cohort.select_labeled(softmax(effects + rng.normal(size=(150, 3)), 1))
        elif design == "repeated":
            groups = np.arange(150) // 3
            cohort = create_cohort(labels[groups], sample_groups=groups)
            predictions = simulate_predictions(labels, rng, 0)[groups]
        p_values.append([EVALUATOR.test_adjusted_metric(predictions, cohort).p_value])
        if design != "batch":
            p_values[-1].extend(
                EVALUATOR.compute_permutation_p_values(predictions[None], cohort, 39, rng)
            )
    assert (np.mean(np.array(p_values) <= 0.05, axis=0) <= 0.1).all()


def test_a_pool_is_audited_although_one_of_its_cohorts_lacks_a_class():
    rng = np.random.default_rng(0)
    first = create_cohort(LABELS, {"age": rng.normal(size=120)})
    second = create_cohort(LABELS[60:], {"age": rng.normal(size=60)})
    pool = EvaluationCohort.pool(
        [first, replace(second, name="second", sample_indices=np.arange(120, 180))]
    )
    results = {STACKED: MethodResult(simulate_predictions(pool.outcome.codes, rng))}
    leaks = build_confounding_table(results, [pool])
    assert set(leaks["class"]) == set(NAMES)
    assert not leaks["flagged"].any()
