import pytest
from learner_data import REFERENCE_TASKS, load_reference_task, predict_reference, simulate_task
from sklearn.linear_model import LogisticRegression, Ridge

from biomm.learners.logit import RidgeLogit
from biomm.stats.loss import Loss


@pytest.mark.parametrize("task_name", REFERENCE_TASKS)
def test_predict_matches_logistic_regression(task_name, request):
    task = load_reference_task(task_name, request)
    reference = LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=500)
    expected = predict_reference(task, reference, "predict_proba")[..., 1]
    assert task.predict_all(RidgeLogit()) == pytest.approx(expected, abs=5e-3)


def test_predict_matches_ridge_in_any_unit():
    task = simulate_task(loss=Loss.SQUARED)
    task = task._replace(target=(task.target - task.target.mean()) / task.target.std())
    actual = task._replace(target=50 + 10 * task.target).predict_all(RidgeLogit())
    assert (actual - 50) / 10 == pytest.approx(
        predict_reference(task, Ridge(), "predict"), abs=5e-3
    )
