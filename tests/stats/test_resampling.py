import numpy as np
import pytest

from biomm.stats.resampling import (
    assign_stratified_folds,
    draw_bootstraps,
    draw_folds,
    draw_full_samples,
    round_weights,
)
from biomm.utils.errors import InputError

SEEDS = range(25)


def simulate_groups(rng):
    """Return weights, a target, and 2 to 40 shuffled groups of 1 to 5 samples."""
    group_count = rng.integers(2, 41)
    groups = rng.permutation(np.repeat(3 * np.arange(group_count), rng.integers(1, 6, group_count)))
    target = rng.integers(rng.choice([2, 3, 1000]), size=len(groups))
    return rng.exponential(size=len(groups)), target, groups


def assert_constant_within_groups(values, groups):
    for group in np.unique(groups):
        members = values[..., groups == group]
        assert (members == members[..., :1]).all()


def test_draw_bootstraps_holds_out_every_sample_whatever_its_weight():
    counts = draw_bootstraps(np.array([1e6, 1, 1, 1, 1]), 2, np.random.default_rng(0)).counts
    assert (counts == 0).any(axis=0).all()
    assert (counts.sum(axis=1) == 5).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_draw_bootstraps_keeps_groups_together(seed):
    rng = np.random.default_rng(seed)
    weights, _, groups = simulate_groups(rng)
    resamples = draw_bootstraps(weights, 3, rng, groups)
    assert_constant_within_groups(resamples.counts == 0, groups)
    assert (resamples.counts == 0).any(axis=0).all()
    assert resamples.counts.any(axis=1).all()
    assert len(resamples.seeds) == len(resamples.counts)
    assert resamples.select(0).sample_groups is groups


@pytest.mark.parametrize("seed", range(5))
def test_draw_bootstraps_expected_counts_are_proportional_to_weights(seed):
    rng = np.random.default_rng(seed)
    _, _, groups = simulate_groups(rng)
    weights = rng.uniform(0.3, 3, len(groups))
    means = draw_bootstraps(weights, 20_000, rng, groups).counts.mean(axis=0)
    assert means / means.sum() == pytest.approx(weights / weights.sum(), rel=0.06)


def test_draw_bootstraps_bounds_counts_beside_negligible_weight():
    weights = np.tile([1e-12, 1], 10)
    counts = draw_bootstraps(weights, 100, np.random.default_rng(0), np.arange(20) // 2).counts
    assert counts.mean(axis=0).max() < 60


def test_round_weights_stays_within_one_of_weights():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=50)
    assert np.abs(round_weights(weights, rng) - weights / weights.mean()).max() < 1
    assert (round_weights(np.ones(50), rng) == 1).all()


def test_draw_full_samples_holds_nothing_out_with_equal_weights():
    counts = draw_full_samples(np.ones(9), 4, np.random.default_rng(0), np.arange(9) // 3).counts
    assert np.array_equal(counts, np.ones((4, 9)))


@pytest.mark.parametrize("groups", [None, np.arange(50) // 3])
def test_draw_folds_holds_each_sample_out_once_in_each_repeat(groups):
    rng = np.random.default_rng(0)
    counts = draw_folds(np.ones(50), rng.exponential(size=50), 5, 2, rng, groups).counts
    assert ((counts == 0).sum(axis=0) == 2).all()
    assert counts.max() == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_draw_folds_keeps_groups_together(seed):
    rng = np.random.default_rng(seed)
    weights, target, groups = simulate_groups(rng)
    counts = draw_folds(weights, target, 10, 2, rng, groups).counts
    assert len(counts) == 2 * min(10, len(np.unique(groups)))
    assert_constant_within_groups(counts == 0, groups)
    assert ((counts == 0).sum(axis=0) >= 2).all()
    assert counts.any(axis=1).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_assign_stratified_folds_balances_whole_groups(seed):
    rng = np.random.default_rng(seed)
    _, target, groups = simulate_groups(rng)
    folds = assign_stratified_folds(target, 5, rng, groups)
    assert_constant_within_groups(folds, groups)
    assert set(folds) == set(range(min(5, len(np.unique(groups)))))
    assert np.ptp(np.bincount(folds)) <= np.bincount(groups).max() + 1


@pytest.mark.parametrize("seed", SEEDS)
def test_assign_stratified_folds_spreads_rare_class(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(60), rng.integers(1, 6, 60))
    target = np.zeros(len(groups))
    target[np.searchsorted(groups, rng.choice(60, 5, replace=False))] = 1
    folds = assign_stratified_folds(target, 5, rng, groups)
    assert sorted(folds[target == 1]) == [0, 1, 2, 3, 4]


DRAW_FUNCTIONS = {
    "bootstraps": lambda weights, rng, groups: draw_bootstraps(weights, 5, rng, groups).counts,
    "folds": lambda weights, rng, groups: draw_folds(weights, weights, 4, 2, rng, groups).counts,
    "assignment": lambda weights, rng, groups: assign_stratified_folds(weights, 4, rng, groups),
}


@pytest.mark.parametrize("name", DRAW_FUNCTIONS)
def test_singleton_groups_equal_no_groups(name):
    weights = np.random.default_rng(0).exponential(size=30)
    actual = DRAW_FUNCTIONS[name](weights, np.random.default_rng(1), np.arange(30)[::-1])
    assert np.array_equal(actual, DRAW_FUNCTIONS[name](weights, np.random.default_rng(1), None))


@pytest.mark.parametrize("name", DRAW_FUNCTIONS)
def test_single_group_is_rejected(name):
    with pytest.raises(InputError, match="at least 2 sample groups, got 1 for 30 samples"):
        DRAW_FUNCTIONS[name](np.ones(30), np.random.default_rng(0), np.zeros(30, int))
