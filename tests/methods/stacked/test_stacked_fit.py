import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.studies import PAPER_ADJUSTMENT, prepare_simulated_study
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.feature_priors import FeaturePriors
from biomm.methods.stacked.fit import fit_stacked
from biomm.methods.stacked.method import Stacked
from biomm.methods.stacked.model import Coefficients
from biomm.outcomes.binary import BinaryOutcome
from biomm.outcomes.continuous import ContinuousOutcome
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.simulation.scenarios import simulate_study
from biomm.utils.errors import InputError
from biomm.utils.rng import SeedKey

SEED = SeedKey(0)


@pytest.mark.parametrize(
    ("effect", "base_model", "min_auc"),
    [
        ("concentrated", "categories", 0.7),
        ("thin", "all features", 0.8),
        ("outside", "top features", 0.8),
        ("interacting", "interaction term", 0.6),
        ("subgroups", "categories", 0.7),
    ],
)
def test_fit_stacked_selects_base_model_of_planted_effect(effect, base_model, min_auc):
    study = simulate_study(0, effect, effect_size=1.5, sample_counts=(600, 300))
    split = prepare_simulated_study(study)
    (model,) = fit_stacked(split.training, study.categories, SEED)
    scores = model.predict(split.test)
    remark = model.diagnostics.remark
    if effect == "interacting":
        assert base_model in remark
    else:
        weights = re.findall(rf"([\d.]+) \([a-z ]*{base_model}\)", remark)
        assert sum(map(float, weights)) > 0.5
    assert roc_auc_score(study.sample_tables[1]["label"], scores) > min_auc
    assert scores.mean() == pytest.approx(0.5, abs=0.06)
    ranking = np.argsort(-model.diagnostics.ranking_scores)
    assert set(ranking[: len(study.planted_indices)]) == set(study.planted_indices)

    exported = Coefficients(**model.export_arrays())
    log_odds = exported.combine_projections(exported.project(split.test.features))
    assert log_odds == pytest.approx(np.log(scores / (1 - scores)))


def test_fit_stacked_residualizes_unbalanced_design_in_inner_folds():
    # Otherwise the out-of-fold predictions fall below chance, and their models get no weight.
    study = simulate_study(0, "thin", confounding=1, effect_size=1.5, sample_counts=(300, 500))
    split = prepare_simulated_study(study, PAPER_ADJUSTMENT)
    without_design = replace(split.training, unbalanced_design=np.empty((300, 0)))
    scores = fit_stacked(split.training, study.categories, SEED)[0].predict(split.test)
    unadjusted_scores = fit_stacked(without_design, study.categories, SEED)[0].predict(split.test)
    labels = study.sample_tables[1]["label"].to_numpy(float)
    weights = BinaryOutcome(labels).compute_balancing_weights(split.test.covariates).weights
    assert roc_auc_score(labels, scores, sample_weight=weights) > 0.6
    assert scores.std() > 1.5 * unadjusted_scores.std()


def test_fit_stacked_ranking_is_independent_of_size_under_diffuse_signal():
    study = simulate_study(0, "thin", effect_size=3, site_count=3000, sample_counts=(300, 20))
    rng = np.random.default_rng(0)
    categories = Categories.from_mapping(
        {
            str(index): rng.choice(3000, size, replace=False)
            for index, size in enumerate([20, 600] * 20)
        }
    )
    (model,) = fit_stacked(prepare_simulated_study(study).training, categories, SEED)
    assert roc_auc_score(np.arange(40) % 2, model.diagnostics.ranking_scores) < 0.75


def test_fit_stacked_keeps_sample_groups_in_one_inner_fold():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(100), 2)
    values = rng.normal(size=(600, 100))[:, subjects] + 0.1 * rng.normal(size=(600, 200))
    labels = (subjects % 2).astype(float)
    categories = Categories.from_mapping({"all": np.arange(600)})

    def compute_out_of_fold_aucs(sample_groups):
        training = TrainingSet.create(
            Dataset.from_matrix(values), BinaryOutcome(labels), sample_groups=sample_groups
        )
        diagnostics = fit_stacked(training, categories, SEED)[0].diagnostics
        scores = [diagnostics.category_scores[0], diagnostics.out_of_fold_predictions]
        return np.array([roc_auc_score(labels, row) for row in scores])

    assert (compute_out_of_fold_aucs(None) > 0.9).all()
    assert compute_out_of_fold_aucs(subjects) == pytest.approx(0.5, abs=0.15)


def _create_training(values, outcome, **arguments):
    return TrainingSet.create(Dataset.from_matrix(values), outcome, **arguments)


def _split_categories(feature_count, size=20):
    blocks = np.arange(feature_count).reshape(-1, size)
    return Categories.from_mapping({str(index): rows for index, rows in enumerate(blocks)})


def test_out_of_fold_predictions_of_noise_are_near_chance():
    rng = np.random.default_rng(0)
    labels = np.arange(80.0) % 2
    aucs, spreads = [], []
    for _ in range(16):
        training = _create_training(rng.normal(size=(200, 80)), BinaryOutcome(labels))
        (model,) = fit_stacked(training, _split_categories(200), SEED)
        aucs.append(roc_auc_score(labels, model.diagnostics.out_of_fold_predictions))
        spreads.append(model.predict(Dataset.from_matrix(rng.normal(size=(200, 50)))).std())
    assert 0.45 < np.mean(aucs) < 0.6  # the mean's standard error is 0.023
    assert np.median(spreads) < 0.08


@pytest.mark.parametrize("feature_count", [20, 400])
def test_continuous_predictions_are_calibrated_on_the_outcome_scale(feature_count):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(feature_count, 1300))
    labels = 1e4 + 50 * (values[:5].sum(axis=0) + rng.normal(size=1300))
    values = 3 + values * rng.uniform(0.01, 10, (feature_count, 1))
    training = _create_training(values[:, :300], ContinuousOutcome(labels[:300]))
    (model,) = fit_stacked(training, _split_categories(feature_count), SEED)
    predictions = model.predict(Dataset.from_matrix(values[:, 300:]))
    assert np.polyfit(predictions, labels[300:], 1)[0] == pytest.approx(1, abs=0.1)
    assert np.sqrt(np.mean(np.square(predictions - labels[300:]))) < 1.15 * 50
    assert model.predict(training.data).mean() == pytest.approx(labels[:300].mean(), abs=0.01)


def test_sample_weights_select_the_effect_that_is_learned():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 200))
    is_first = np.arange(200) < 100
    outcome = ContinuousOutcome(np.where(is_first, values[0], values[1]))
    training = _create_training(values, outcome, sample_weight=np.where(is_first, 1, 0.01))
    (model,) = fit_stacked(training, _split_categories(40), SEED)
    assert model.coefficients.projections[0, :2] == pytest.approx([1, 0], abs=0.1)


def test_classes_share_one_fit_and_rank_their_own_categories():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    values = rng.normal(size=(200, 300))
    for label in range(3):
        values[20 * label : 20 * label + 20, labels == label] += 0.7
    outcome = MulticlassOutcome(labels[:150].astype(float), ["a", "b", "c"])
    model = Stacked().fit(_create_training(values[:, :150], outcome), _split_categories(200), SEED)
    predictions = model.predict(Dataset.from_matrix(values[:, 150:]))
    assert np.mean(predictions.argmax(axis=1) == labels[150:]) > 0.85
    assert model.diagnostics.ranking_scores.argmax(axis=0).tolist() == [0, 1, 2]


def test_category_null_variance_honors_sample_groups():
    # Each category follows one factor of the subject, or of the sample: only the former repeats.
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 5)
    factors = np.vstack([rng.normal(size=(30, 40))[:, subjects], rng.normal(size=(170, 200))])
    values = np.repeat(factors, 5, axis=0) + 0.3 * rng.normal(size=(1000, 200))

    def compute_top_log_odds(sample_groups):
        outcome = BinaryOutcome(subjects % 2.0)
        training = _create_training(values, outcome, sample_groups=sample_groups)
        (model,) = fit_stacked(training, _split_categories(1000, 5), SEED)
        return np.sort(model.diagnostics.ranking_scores[:30])[-3:].mean()

    assert compute_top_log_odds(subjects) < compute_top_log_odds(None) - 1


@pytest.mark.parametrize("is_signed", [True, False])
def test_feature_priors_help_if_real_and_cost_little_if_shuffled(is_signed):
    rng = np.random.default_rng(0)
    effects = rng.normal(size=1000) * (np.arange(1000) % 25 == 0)
    values = rng.normal(size=(1000, 1150))
    labels = effects @ values + 3 * rng.normal(size=1150)
    training = _create_training(values[:, :150], ContinuousOutcome(labels[:150]))
    z_scores = 4 * effects + rng.normal(size=1000)

    def compute_correlation(evidence):
        priors = None if evidence is None else FeaturePriors.from_z_scores(evidence, is_signed)
        model = Stacked(priors).fit(training, _split_categories(1000), SEED)
        predictions = model.predict(Dataset.from_matrix(values[:, 150:]))
        return np.corrcoef(predictions[:, 0], labels[150:])[0, 1]

    baseline = compute_correlation(None)
    assert compute_correlation(z_scores) > baseline + 0.15
    assert compute_correlation(rng.permutation(z_scores)) > baseline - 0.04


def test_feature_priors_of_another_length_are_rejected():
    training = _create_training(np.eye(20), BinaryOutcome(np.arange(20.0) % 2))
    with pytest.raises(InputError, match="3 values for 20 features"):
        Stacked(FeaturePriors.from_values(np.arange(3))).fit(training, _split_categories(20), SEED)


def test_constant_features_predict_the_base_rate():
    training = _create_training(np.ones((20, 12)), BinaryOutcome(np.arange(12.0) % 3 // 2))
    (model,) = fit_stacked(training, _split_categories(20), SEED)
    assert model.predict(training.data) == pytest.approx(1 / 3)
    assert model.diagnostics.remark == "no feature varies"


def test_merged_probabilities_of_ordered_classes_are_calibrated():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 3400))
    labels = np.digitize(values[0] + 0.6 * rng.normal(size=3400), [-0.7, 0.7]).astype(float)
    training = _create_training(values[:, :400], MulticlassOutcome(labels[:400], ["1", "2", "3"]))
    model = Stacked().fit(training, _split_categories(20), SEED)
    log_odds = BinaryOutcome.apply_link(model.predict(Dataset.from_matrix(values[:, 400:])))
    for label, scores in enumerate(log_odds.T):
        regression = LogisticRegression(alpha=1e-6).fit(scores[:, None], labels[400:] == label)
        assert 0.8 < regression.coef_.item() < 1.25
