import numpy as np
import pytest
from small_studies import create_small_biomm, get_dataset, get_labels, simulate_small_study

from benchmarks.studies import prepare_splits
from biomm import InputError
from biomm.methods.results import run_method
from biomm.methods.stacked.method import Stacked
from biomm.outcomes.binary import BinaryOutcome
from biomm.preprocessing.config import AdjustmentConfig, CrossValidationConfig
from biomm.preprocessing.splits import create_kfold_splits
from biomm.stats.auc import compute_auc

FOLDS = CrossValidationConfig(folds=5, repeats=1)


def cross_validate(study, balance=True, sample_groups=None):
    adjustment = AdjustmentConfig(pcs=2, balance=balance)
    outcome = BinaryOutcome(get_labels(study))
    return prepare_splits([get_dataset(study)], outcome, adjustment, FOLDS, sample_groups)


@pytest.mark.slow
@pytest.mark.parametrize("balance", [True, False])
def test_cross_validation_of_noise_is_at_chance(balance):
    aucs = []
    for seed in range(12):
        study = simulate_small_study(seed, "none", confounding=1, sample_counts=(200, 20))
        study.betas[0] = np.random.default_rng(seed).random((1200, 200), np.float32)
        splits = cross_validate(study, balance)
        results = [
            run_method(method, splits, study.categories, 0)[1]
            for method in (create_small_biomm("logit"), Stacked())
        ]
        aucs.append(
            [compute_auc(result.predictions[:, 0], get_labels(study)) for result in results]
        )
    assert np.mean(aucs, axis=0) == pytest.approx([0.5, 0.5], abs=0.035)


def test_folds_keep_groups_together_and_held_out_samples_out_of_the_adjustment():
    study = simulate_small_study(0, "none")
    groups = np.arange(150) // 5
    fold = cross_validate(study, sample_groups=groups)[1]
    test_indices = fold.split.test_indices
    expected = fold.training.features.read(slice(None))
    assert set(np.unique(groups[test_indices], return_counts=True)[1]) == {5}
    study.betas[0][:, test_indices] = np.random.default_rng(0).random((1200, len(test_indices)))
    actual = cross_validate(study, sample_groups=groups)[1].training.features.read(slice(None))
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_each_repeat_partitions_the_samples(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(rng.integers(30, 90)) % 2 * 1.0
    config = CrossValidationConfig(folds=int(rng.integers(2, 6)), repeats=2)
    splits = create_kfold_splits(BinaryOutcome(labels), None, config, seed)
    all_indices = list(range(len(labels)))
    for repeat_index in range(2):
        held_out = [split.test_indices for split in splits if split.repeat_index == repeat_index]
        assert sorted(np.concatenate(held_out)) == all_indices
    for split in splits:
        assert sorted([*split.train_indices, *split.test_indices]) == all_indices
    assert len({split.seed_label for split in splits}) == len(splits)


@pytest.mark.parametrize(
    ("labels", "groups", "message"),
    [
        (np.arange(8) % 2, None, "needs 10 samples, got 8"),
        (np.arange(40) % 2, np.arange(40) // 10, "as many groups .* got 4"),
        (np.arange(40) < 3, None, "A training fold .* 2 cases"),
    ],
)
def test_create_kfold_splits_rejects_too_few_samples(labels, groups, message):
    with pytest.raises(InputError, match=message):
        create_kfold_splits(BinaryOutcome(labels * 1.0), groups, FOLDS, 0)
