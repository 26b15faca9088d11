import numpy as np
import pytest
from small_studies import (
    compute_test_balanced_auc,
    create_small_biomm,
    get_dataset,
    get_labels,
    simulate_small_study,
)

from benchmarks.studies import prepare_simulated_study, prepare_splits
from biomm.data.dataset import Dataset, TrainingSet
from biomm.learners import SUPERVISED_LEARNERS
from biomm.methods.biomm.config import Stage2Config
from biomm.methods.biomm.jobs import run_stage1, run_stage2
from biomm.methods.biomm.stage2 import build_diagnostics, fit_stage2
from biomm.methods.conventional import Conventional, ConventionalConfig
from biomm.methods.results import run_method
from biomm.outcomes.binary import BinaryOutcome
from biomm.preprocessing.config import CrossValidationConfig
from biomm.utils.rng import SeedKey


def fit_both_arms(seed, effect, learner):
    study = simulate_small_study(seed, effect, confounding=1, effect_size=4)
    data = prepare_simulated_study(study)
    methods = [
        create_small_biomm(learner),
        Conventional(learner, ConventionalConfig((5, 50), 100, 3, trees=30), 5),
    ]
    models = [method.fit(data.training, study.categories, SeedKey(0)) for method in methods]
    aucs = [compute_test_balanced_auc(model.predict(data.test), study) for model in models]
    return study, models[0], aucs


@pytest.mark.parametrize("learner", SUPERVISED_LEARNERS)
def test_both_arms_find_a_planted_effect(learner):
    study, model, aucs = fit_both_arms(0, "concentrated", learner)
    assert min(aucs) > 0.75
    top_indices = np.argsort(-model.diagnostics.ranking_scores[:, 0])[:2]
    assert set(top_indices) <= set(study.planted_indices)


@pytest.mark.slow
@pytest.mark.parametrize("learner", SUPERVISED_LEARNERS)
def test_both_arms_are_at_chance_under_confounding_alone(learner):
    aucs = [fit_both_arms(seed, "none", learner)[2] for seed in range(8)]
    assert np.mean(aucs, axis=0) == pytest.approx([0.5, 0.5], abs=0.05)


def test_fit_stage2_predicts_the_base_rate_if_no_category_is_positive():
    labels = (np.arange(20) % 4 == 0).astype(float)
    scores = -labels[None].astype(np.float32)
    training = TrainingSet.create(Dataset.from_matrix(scores), BinaryOutcome(labels))
    model = fit_stage2(scores, training, Stage2Config(), SeedKey(0))
    assert model.predict(scores[:, :5]).tolist() == [0.25] * 5
    remark = build_diagnostics(model, scores, np.ones(1), labels, training).remark
    assert remark.startswith("0 of 1 categories correlated")


def test_the_jobs_give_the_scores_of_one_process():
    study = simulate_small_study(0, "concentrated", sample_counts=(90, 20))
    splits = prepare_splits(
        [get_dataset(study)],
        BinaryOutcome(get_labels(study)),
        cross_validation=CrossValidationConfig(folds=3, repeats=1, refits=1),
    )
    method = create_small_biomm("forest")
    stage1 = run_stage1(splits, study.categories, range(10), ["forest"], method.stage1, 5)
    actual = run_stage2(splits, stage1["forest"], method.stage2, 5)
    _, expected = run_method(method, splits, study.categories, 5)
    np.testing.assert_array_equal(actual.predictions, expected.predictions)
    np.testing.assert_array_equal(actual.permuted_predictions, expected.permuted_predictions)
    np.testing.assert_array_equal(actual.category_scores, expected.category_scores)
    np.testing.assert_array_equal(actual.split_predictions, expected.split_predictions)
    for name, array in expected.diagnostics.get_arrays().items():
        np.testing.assert_array_equal(getattr(actual.diagnostics, name), array)
