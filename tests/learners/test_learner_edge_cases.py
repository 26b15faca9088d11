"""Degenerate inputs and leakage, for each supervised learner."""

import warnings
from typing import NamedTuple

import numpy as np
import pytest
from learner_data import simulate_task
from sklearn.exceptions import ConvergenceWarning

from biomm.learners import SUPERVISED_LEARNERS, create_learner
from biomm.stats.auc import compute_auc
from biomm.stats.loss import Loss
from biomm.stats.resampling import draw_bootstraps, draw_folds

pytestmark = [
    pytest.mark.parametrize("name", SUPERVISED_LEARNERS),
    pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning"),
]


class Scores(NamedTuple):
    out_of_bag: np.ndarray
    test: np.ndarray


def compute_scores(name, task, resamples=None):
    """Score `task` as stage 1 does, by default on 10 bootstraps."""
    if resamples is None:
        resamples = draw_bootstraps(np.ones(len(task.target)), 10, np.random.default_rng(0))
    model = create_learner(name, tree_count=20).fit(task.values, task.target, task.loss, resamples)
    scores = Scores(
        model.predict_out_of_bag(task.values, resamples.counts),
        model.predict(task.test_values).mean(axis=0),
    )
    assert np.isfinite(np.concatenate(scores)).all()
    return scores


def compute_separable_scores(name, task):
    """Separable classes, which include one or two cases, may reach the iteration limit."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return compute_scores(name, task)


def transform_values(task, transform):
    return task._replace(values=transform(task.values), test_values=transform(task.test_values))


@pytest.mark.parametrize("feature_count", [1, 8, 300])
def test_fit_separable_classes(name, feature_count):
    task = simulate_task(feature_count=feature_count, effect=30)
    scores = compute_separable_scores(name, task)
    assert compute_auc(scores.test, task.test_target) > 0.99
    assert compute_auc(scores.out_of_bag, task.target) > 0.99


def test_fit_constant_and_duplicated_features(name):
    task = transform_values(
        simulate_task(feature_count=8, effect=1.5),
        lambda values: np.vstack([values, values, np.full_like(values[:5], 0.37)]),
    )
    assert compute_auc(compute_scores(name, task).test, task.test_target) > 0.9


def test_fit_only_constant_features(name):
    task = transform_values(simulate_task(), lambda values: np.full_like(values[:3], 0.1))
    assert np.ptp(compute_scores(name, task).test) == 0


@pytest.mark.parametrize("case_count", [1, 2])
def test_fit_class_absent_from_some_resamples(name, case_count):
    task = simulate_task(effect=0)._replace(target=(np.arange(120) < case_count).astype(float))
    assert compute_separable_scores(name, task).test.mean() < (0 if name == "svm" else 0.1)


def test_fit_tiny_cohorts(name):
    for seed in range(6):
        task = simulate_task(seed, 1 + 9 * seed, training_count=2 + seed, test_count=3)
        task = task._replace(target=np.arange(2.0 + seed) % 2)
        assert len(compute_scores(name, task).test) == 3


def test_fit_continuous_target(name):
    task = simulate_task(loss=Loss.SQUARED, effect=1)
    predictions = compute_scores(name, task._replace(target=100 + 5 * task.target)).test
    assert np.sqrt(np.mean((predictions - 100 - 5 * task.test_target) ** 2)) < 0.7 * 5


def test_out_of_bag_auc_of_noise_is_not_above_chance(name):
    tasks = [simulate_task(seed, effect=0) for seed in range(12)]
    aucs = [compute_auc(compute_scores(name, task).out_of_bag, task.target) for task in tasks]
    # An empty model predicts the base rate, which is lower without a case than without a control.
    assert (0.35 if name in ("lasso", "elastic_net") else 0.44) < np.mean(aucs) < 0.56


@pytest.mark.parametrize("resampling", ["bootstrap", "cross_validation"])
def test_out_of_bag_auc_of_duplicated_noise_is_chance_with_groups(name, resampling):
    groups = np.tile(np.arange(50), 2)

    def compute_noise_auc(seed, sample_groups):
        task = simulate_task(seed, feature_count=60, training_count=50, effect=0)
        task = task._replace(values=task.values[:, groups], target=task.target[groups])
        rng = np.random.default_rng(seed)
        weights = rng.uniform(0.5, 1.5, len(groups))
        if resampling == "bootstrap":
            resamples = draw_bootstraps(weights, 10, rng, sample_groups)
        else:
            resamples = draw_folds(weights, task.target, 5, 1, rng, sample_groups)
        return compute_auc(compute_scores(name, task, resamples).out_of_bag, task.target)

    assert 0.35 < np.mean([compute_noise_auc(seed, groups) for seed in range(8)]) < 0.58
    assert compute_noise_auc(0, None) > 0.7
