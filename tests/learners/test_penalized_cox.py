"""The Cox loss of the penalized learners, against a dense implementation of its definition."""

import warnings

import numpy as np
import pytest
from learner_data import simulate_task
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.exceptions import ConvergenceWarning

from biomm.learners import create_learner
from biomm.learners.config import FilterConfig
from biomm.learners.filters import apply_filter
from biomm.learners.logit import RidgeLogit
from biomm.learners.penalized import ElasticNet, Lasso
from biomm.learners.penalized.layout import (
    FOLD_COUNT,
    FULL_PATH,
    allocate_paths,
    assign_inner_folds,
    build_problem,
)
from biomm.learners.penalized.path import advance_paths, initialize_paths
from biomm.learners.penalized.ridge import CrossValidatedRidge
from biomm.learners.penalized.selection import cross_validate_penalty
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples, draw_bootstraps
from biomm.stats.scaling import Standardizer

pytestmark = pytest.mark.filterwarnings("error")
each_learner = pytest.mark.parametrize("name", ["lasso", "elastic_net", "logit"])


def simulate_stratified_task(seed=0, **arguments):
    task = simulate_task(seed, loss=Loss.COX, resample_count=1, **arguments)
    strata = np.random.default_rng(seed).integers(3, size=len(task.target))
    return task._replace(resamples=task.resamples._replace(strata=strata))


def compute_loss(log_hazards, task, weights):
    """Return Breslow's negative log partial likelihood, and its gradient in `log_hazards`."""
    times, events = task.target.T
    strata = task.resamples.strata
    failed = np.flatnonzero(weights * events)
    risks = weights * (times >= times[failed, None]) * (strata == strata[failed, None])
    log_sums = logsumexp(log_hazards, b=risks, axis=1)
    expected_events = weights[failed] @ (risks * np.exp(log_hazards - log_sums[:, None]))
    return weights[failed] @ (log_sums - log_hazards[failed]), expected_events - weights * events


def fit_ridge_reference(values, task, weights, penalties):
    """Return the log hazards that minimize the mean loss + penalties @ coefficients**2 / 2."""

    def compute_objective(coefficients):
        loss, gradient = compute_loss(coefficients @ values, task, weights / weights.sum())
        return loss + penalties @ coefficients**2 / 2, values @ gradient + penalties * coefficients

    start = np.zeros(len(values))
    return minimize(compute_objective, start, jac=True, method="L-BFGS-B", tol=1e-12).x @ values


def build_first_problem(learner, task):
    _, values = Standardizer.fit_transform(task.values)
    penalty = learner.build_penalty(values, task.resamples.counts[0])
    return values, build_problem(values, task.target, Loss.COX, task.resamples, penalty, 25)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("l1_ratio", "unpenalized_count"), [(1, 0), (0.5, 2)])
def test_advance_paths_satisfies_kkt_conditions(seed, l1_ratio, unpenalized_count):
    task = simulate_stratified_task(seed, feature_count=30 + 100 * seed)
    learner = ElasticNet(l1_ratio, unpenalized_count=unpenalized_count)
    values, problem = build_first_problem(learner, task)
    paths = allocate_paths(problem)
    penalties = initialize_paths(problem, paths) * problem.penalty.grid_ratio ** np.arange(20)
    for index, penalty in enumerate(penalties):
        advance_paths(problem, paths, penalty, 1e-8, index % 5 == 0)
    coefficients = paths.coefficients[FULL_PATH].astype(float)
    weights = task.resamples.counts[0] / task.resamples.counts.sum()
    scales = np.sqrt(np.cov(values, aweights=weights, ddof=0).diagonal())
    gradient = values @ compute_loss(coefficients @ values, task, weights)[1] / scales
    factors = penalties[-1] * (np.arange(len(values)) >= unpenalized_count)
    gradient += factors * (1 - l1_ratio) * coefficients * scales
    is_active = coefficients != 0
    assert 5 < is_active.sum() < len(values)
    assert np.abs(gradient + factors * l1_ratio * np.sign(coefficients))[is_active].max() < 5e-4
    assert np.abs(gradient[~is_active]).max() < penalties[-1] * l1_ratio + 5e-4


@pytest.mark.parametrize("learner_type", [Lasso, RidgeLogit])
def test_fit_without_penalty_maximizes_partial_likelihood(learner_type):
    task = simulate_stratified_task(feature_count=6)
    values = Standardizer.fit_transform(task.values)[1].astype(float)
    expected = fit_ridge_reference(values, task, task.resamples.counts[0], np.zeros(6))
    actual = task.fit_learner(learner_type(unpenalized_count=6)).predict(task.values)[0]
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("feature_count", [20, 150])
def test_ridge_matches_cross_validated_reference(feature_count):
    task = simulate_stratified_task(feature_count=feature_count, training_count=80)
    learner = CrossValidatedRidge(unpenalized_count=1)
    values, problem = build_first_problem(learner, task)
    paths = allocate_paths(problem)
    best_index = cross_validate_penalty(problem, paths, 2, np.zeros(len(values) + 1, np.float32))
    counts = task.resamples.counts[0]
    folds = np.full(len(counts), -1)
    folds[counts > 0] = assign_inner_folds(task.target, task.resamples, 0)

    def fit_reference(index, weights):
        penalty = problem.penalty.grid_start * problem.penalty.grid_ratio**index
        penalties = penalty * (np.arange(feature_count) > 0)
        return fit_ridge_reference(values.astype(float), task, weights, penalties)

    indices = [0, best_index - 1, best_index, best_index + 1]
    losses = np.zeros(len(indices))
    for position, fold in np.ndindex(len(indices), FOLD_COUNT):
        weights = counts * (folds != fold)
        log_hazards = fit_reference(indices[position], weights)
        losses[position] += compute_loss(log_hazards, task, counts)[0]
        losses[position] -= compute_loss(log_hazards, task, weights)[0]
    actual_losses = paths.validation_losses[indices] * counts.sum()
    assert actual_losses - actual_losses[0] == pytest.approx(losses - losses[0], abs=0.03)
    assert best_index > 0
    assert losses[2] < losses.min() + 0.03
    actual = task.fit_learner(RidgeLogit(unpenalized_count=1)).predict(task.values)[0]
    assert actual == pytest.approx(fit_reference(best_index, counts), abs=5e-3)


@each_learner
def test_strata_absorb_difference_in_baseline_hazard(name):
    task = simulate_task(loss=Loss.COX, effect=0, resample_count=1, training_count=300)
    strata = np.arange(300) % 2
    task.values[0] += 3 * strata
    task.target[:, 0] *= 10.0**strata
    stratified = task._replace(resamples=task.resamples._replace(strata=strata))
    pooled_importance, stratified_importance = (
        each.fit_learner(create_learner(name)).feature_importances[0] for each in (task, stratified)
    )
    assert stratified_importance < 0.2 * pooled_importance


@each_learner
@pytest.mark.parametrize("config", [None, FilterConfig(top=8)])
def test_out_of_bag_scores_increase_with_hazard_despite_resample_without_events(name, config):
    task = simulate_task(loss=Loss.COX, effect=1)
    resamples = draw_bootstraps(np.ones(120), 10, np.random.default_rng(0))
    resamples.counts[0, task.target[:, 1] == 1] = 0
    learner = apply_filter(create_learner(name), config)
    model = learner.fit(task.values, task.target, Loss.COX, resamples)
    assert Loss.COX in learner.losses
    assert not model.predict_response(task.test_values)[0].any()
    scores = model.predict_out_of_bag(task.values, resamples.counts)
    assert np.corrcoef(scores, task.values[:8].mean(axis=0))[0, 1] > 0.8


DEGENERATE_TARGETS = {
    "no events": lambda times, events: (times, 0 * events),
    "all tied": lambda times, events: (0 * times, 1 + 0 * events),
    "one event, last": lambda times, events: (np.arange(120), np.arange(120) == 119),
}


@each_learner
@pytest.mark.parametrize("transform", DEGENERATE_TARGETS.values(), ids=DEGENERATE_TARGETS)
def test_fit_uninformative_target_predicts_zero(name, transform):
    task = simulate_task(loss=Loss.COX)
    task = task._replace(target=np.column_stack(transform(*task.target.T)).astype(float))
    assert np.abs(task.predict_all(create_learner(name))).max() < 1e-4


@each_learner
def test_fit_tiny_cohorts_and_constant_features(name):
    for seed in range(6):
        task = simulate_task(seed, 1 + 9 * seed, training_count=2 + seed, loss=Loss.COX)
        task.values[0] = 0.37
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # separable
            assert np.isfinite(task.predict_all(create_learner(name))).all()


@each_learner
def test_fit_converges_if_a_feature_determines_time(name):
    task = simulate_task(loss=Loss.COX, feature_count=10, effect=0)
    task.target[:, 0] = np.exp(-task.values[0])
    scores = task.fit_learner(create_learner(name)).predict(task.test_values).mean(axis=0)
    assert np.corrcoef(scores, task.test_values[0])[0, 1] > 0.98


@each_learner
def test_fit_converges_with_outlier_at_first_event(name):
    task = simulate_task(loss=Loss.COX, feature_count=10, training_count=1000)
    task.target[0] = 0, 1
    task.values[9, 0] = 1e3
    resamples = Resamples(np.ones((1, 1000), np.int64), np.zeros(1, np.int64))
    model = create_learner(name).fit(task.values, task.target, Loss.COX, resamples)
    assert np.corrcoef(model.predict(task.test_values), task.test_values[:8].mean(0))[0, 1] > 0.9


def test_fit_rejects_invalid_unpenalized_count():
    with pytest.raises(ValueError, match="feature count, 40, got 41"):
        simulate_task(loss=Loss.COX).fit_learner(Lasso(unpenalized_count=41))
    with pytest.raises(ValueError, match="unpenalized_count=1 requires the cox loss"):
        simulate_task().fit_learner(RidgeLogit(unpenalized_count=1))
