import numpy as np
import pytest
from learner_data import REFERENCE_TASKS, load_reference_task, predict_reference, simulate_task
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from biomm.learners.svm import MAX_TRAINING_SAMPLES, SupportVectorMachine
from biomm.learners.svm.solve import solve_dual
from biomm.stats.loss import Loss
from biomm.utils.errors import InputError


@pytest.mark.parametrize("task_name", REFERENCE_TASKS)
def test_predict_matches_svc(task_name, request):
    task = load_reference_task(task_name, request)
    expected = predict_reference(task, SVC(gamma="auto"), "decision_function")
    assert task.predict_all(SupportVectorMachine()) == pytest.approx(expected, abs=3e-3)


def test_predict_matches_svr_in_any_unit():
    task = simulate_task(loss=Loss.SQUARED)
    task = task._replace(target=(task.target - task.target.mean()) / task.target.std())
    expected = predict_reference(task, SVR(gamma="auto"), "predict")
    actual = task._replace(target=50 + 10 * task.target).predict_all(SupportVectorMachine())
    assert (actual - 50) / 10 == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("seed", range(40))
def test_solve_dual_matches_libsvm_with_duplicate_samples(seed):
    rng = np.random.default_rng(seed)
    sample_count = rng.integers(2, 40)
    gram = rbf_kernel(rng.integers(3, size=(sample_count, rng.integers(1, 4)))).astype(np.float32)
    if seed % 2:
        loss = Loss.SQUARED
        target = rng.normal(size=sample_count)
        reference = SVR(kernel="precomputed", tol=1e-6)
        predict_expected = reference.predict
    else:
        loss = Loss.LOGISTIC
        target = np.resize([1.0, -1.0], sample_count)
        reference = SVC(kernel="precomputed", tol=1e-6)
        predict_expected = reference.decision_function
    costs = rng.integers(1, 5, sample_count)
    solution = solve_dual(gram, target, costs, loss, max_iterations=100_000)
    reference.fit(gram, target, costs)
    assert solution.has_converged
    actual = gram @ solution.duals + solution.intercept
    assert actual == pytest.approx(predict_expected(gram), abs=5e-3)


def test_fit_rejects_too_many_samples():
    task = simulate_task(feature_count=1, training_count=MAX_TRAINING_SAMPLES + 1)
    with pytest.raises(InputError, match="at most 20,000 training samples, got 20,001"):
        task.fit_learner(SupportVectorMachine())
