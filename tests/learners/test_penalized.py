import numpy as np
import pytest
from learner_data import REFERENCE_TASKS, load_reference_task, simulate_task
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics import log_loss

from biomm.learners import penalized
from biomm.learners.penalized import Lasso
from biomm.learners.penalized.layout import (
    FOLD_COUNT,
    FULL_PATH,
    allocate_paths,
    assign_inner_folds,
    build_problem,
)
from biomm.learners.penalized.path import SCREENING_INTERVAL, advance_paths, initialize_paths
from biomm.learners.penalized.selection import cross_validate_penalty
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples, draw_bootstraps
from biomm.stats.scaling import Standardizer


def build_first_problem(task, l1_ratio):
    _, values = Standardizer.fit_transform(task.values)
    penalty = penalized.ElasticNet(l1_ratio).build_penalty(values, task.resamples.counts[0])
    return build_problem(values, task.target, task.loss, task.resamples.select(0), penalty, 25)


def get_in_bag_data(task):
    """Return the standardized samples, the target and the counts of the first resample."""
    counts = task.resamples.counts[0]
    samples = Standardizer.fit_transform(task.values)[1].T.astype(float)
    return samples[counts > 0], task.target[counts > 0], counts[counts > 0]


def fit_reference(samples, target, counts, penalty, l1_ratio, loss=Loss.LOGISTIC, tol=1e-7):
    """Minimize glmnet's objective: the mean loss, with features standardized under the weights."""
    means = np.average(samples, 0, counts)
    scales = np.sqrt(np.average((samples - means) ** 2, 0, counts))
    if loss == Loss.SQUARED:
        model = ElasticNet(penalty, l1_ratio=l1_ratio, tol=1e-10)
    else:
        model = LogisticRegression(
            alpha=penalty * counts.sum(),
            l1_ratio=l1_ratio,
            solver="saga",
            tol=tol,
            max_iter=20_000,
            random_state=0,
        )
    rows = np.repeat(np.arange(len(counts)), counts)
    model.fit((samples[rows] - means) / scales, target[rows])
    coefficients = model.coef_.ravel() / scales
    return coefficients, np.ravel(model.intercept_)[0] - coefficients @ means


def follow_path(problem, penalty_count, screening_interval=SCREENING_INTERVAL):
    paths = allocate_paths(problem)
    penalties = initialize_paths(problem, paths) * problem.penalty.grid_ratio ** np.arange(
        penalty_count
    )
    for index, penalty in enumerate(penalties):
        advance_paths(problem, paths, penalty, 1e-7, index % screening_interval == 0)
    return paths.coefficients[FULL_PATH], paths.intercepts[FULL_PATH], penalties[-1]


@pytest.mark.parametrize("task_name", REFERENCE_TASKS)
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_advance_paths_matches_logistic_regression(task_name, l1_ratio, request):
    task = load_reference_task(task_name, request)
    actual, intercept, penalty = follow_path(build_first_problem(task, l1_ratio), 20)
    expected, expected_intercept = fit_reference(*get_in_bag_data(task), penalty, l1_ratio)
    assert np.count_nonzero(expected) > 3
    assert [*actual, intercept] == pytest.approx([*expected, expected_intercept], abs=0.01)


@pytest.mark.parametrize("loss", Loss)
@pytest.mark.parametrize("seed", range(3))
def test_screening_does_not_change_coefficients(loss, seed):
    problem = build_first_problem(simulate_task(seed, feature_count=2000, loss=loss), 0.5)
    expected = follow_path(problem, 35, screening_interval=1)[0]
    assert np.count_nonzero(expected) > 20
    assert follow_path(problem, 35)[0] == pytest.approx(expected, abs=1e-3)


def test_advance_paths_matches_linear_elastic_net():
    task = simulate_task(loss=Loss.SQUARED)
    actual, _, penalty = follow_path(build_first_problem(task, 0.5), 30)
    expected, _ = fit_reference(*get_in_bag_data(task), penalty, 0.5, Loss.SQUARED)
    assert actual == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5])
def test_cross_validate_penalty_matches_reference_on_same_folds(l1_ratio):
    task = simulate_task(feature_count=15)
    problem = build_first_problem(task, l1_ratio)
    samples, target, counts = get_in_bag_data(task)
    folds = assign_inner_folds(task.target, task.resamples, 0)
    best_index = cross_validate_penalty(
        problem, allocate_paths(problem), 8, np.zeros(16, np.float32)
    )
    max_penalty = initialize_paths(problem, allocate_paths(problem))
    losses = np.zeros(best_index + 8)
    for index in range(len(losses)):
        penalty = max_penalty * problem.penalty.grid_ratio**index
        for fold in range(FOLD_COUNT):
            is_test = folds == fold
            coefficients, intercept = fit_reference(
                samples[~is_test], target[~is_test], counts[~is_test], penalty, l1_ratio, tol=1e-5
            )
            probabilities = 1 / (1 + np.exp(-samples[is_test] @ coefficients - intercept))
            losses[index] += log_loss(
                target[is_test], probabilities, sample_weight=counts[is_test], normalize=False
            )
    assert best_index > 0
    assert losses[best_index] == pytest.approx(losses.min(), rel=2e-4)


def test_early_stopping_rarely_changes_scores():
    task = simulate_task(feature_count=200, training_count=300, resample_count=20)
    full_path_scores = task.predict_all(Lasso(n_iter_no_change=100))
    assert (task.predict_all(Lasso()) == full_path_scores).all(axis=1).sum() >= 18


def test_empty_model_predicts_base_rate():
    task = simulate_task(feature_count=2, effect=0, resample_count=40)
    scores = task.predict_all(Lasso())
    is_empty = np.ptp(scores, axis=1) == 0
    base_rates = task.resamples.counts @ task.target / len(task.target)
    assert is_empty.any()
    assert scores[is_empty, 0] == pytest.approx(base_rates[is_empty], abs=1e-3)


def test_fit_does_not_overfit_duplicates_with_sample_groups():
    task = simulate_task(feature_count=100, training_count=60, effect=0)
    groups = np.tile(np.arange(60), 3)
    resamples = draw_bootstraps(np.ones(180), 8, np.random.default_rng(0), groups)

    def compute_score_spread(resamples):
        model = Lasso().fit(task.values[:, groups], task.target[groups], task.loss, resamples)
        return model.predict(task.test_values).std(axis=1).mean()

    ungrouped = resamples._replace(sample_groups=None)
    assert compute_score_spread(resamples) < 0.5 * compute_score_spread(ungrouped)


def test_assign_inner_folds_splits_a_single_in_bag_group():
    groups = np.repeat([0, 1], 20)
    resamples = Resamples(groups[None] * 2, np.zeros(1, int), groups)
    assert set(assign_inner_folds(np.arange(40) % 2, resamples, 0)) == set(range(FOLD_COUNT))
