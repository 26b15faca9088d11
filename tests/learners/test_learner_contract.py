"""The interface of `learners.base`, for every learner."""

import dataclasses
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learner_data import simulate_task
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeRegressor

from biomm.learners import LEARNERS, SUPERVISED_LEARNERS, create_learner
from biomm.learners.adapter import SklearnLearner
from biomm.learners.config import FilterConfig
from biomm.learners.filters import apply_filter
from biomm.stats.loss import Loss
from biomm.stats.resampling import draw_bootstraps

ALL_LEARNERS = {name: create_learner(name, tree_count=10) for name in LEARNERS} | {
    "adapter": SklearnLearner(DecisionTreeRegressor()),
    "filtered": apply_filter(create_learner("svm"), FilterConfig(top=5)),
}


CASES = [(name, loss) for name, learner in ALL_LEARNERS.items() for loss in sorted(learner.losses)]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def task(case):
    return simulate_task(loss=case[1], effect=1)


@pytest.fixture(scope="module")
def model(case, task):
    return task.fit_learner(ALL_LEARNERS[case[0]])


@pytest.mark.parametrize("sample_count", [0, 1, 33])
def test_predict_is_independent_of_other_samples(model, task, sample_count):
    expected = model.predict(task.test_values)[:, :sample_count]
    actual = model.predict(task.test_values[:, :sample_count])
    assert actual.shape == (3, sample_count)
    assert actual == pytest.approx(expected, abs=1e-5)


def test_predict_is_thread_safe(model, task):
    batches = [np.roll(task.all_values, shift, axis=1) for shift in range(16)]
    with ThreadPoolExecutor(4) as executor:
        actual = list(executor.map(model.predict, batches))
    assert np.array_equal(actual, [model.predict(batch) for batch in batches])


def test_predict_out_of_bag_averages_predict(model, task):
    counts = task.resamples.counts.copy()
    counts[0, counts.all(axis=0)] = 0
    scores = model.predict(task.values)
    if model.aligns_levels:
        scores = scores - scores.mean(axis=1, keepdims=True) + scores.mean()
    expected = np.average(scores, axis=0, weights=counts == 0)
    assert model.predict_out_of_bag(task.values, counts) == pytest.approx(expected, abs=1e-5)


def test_pickle_preserves_scores_and_matches_byte_count(model, task):
    payload = pickle.dumps(model)
    restored = pickle.loads(payload)
    assert np.array_equal(restored.predict(task.test_values), model.predict(task.test_values))
    assert model.byte_count == pytest.approx(len(payload), rel=0.1, abs=1500)


def test_feature_importances_favor_informative_features(model):
    assert model.feature_importances.shape == (40,)
    assert model.feature_importances.min() >= 0
    assert model.feature_importances[:8].mean() > model.feature_importances[8:].mean()


@pytest.mark.parametrize(
    ("name", "loss"),
    [case for case in CASES if hasattr(ALL_LEARNERS[case[0]], "max_iterations")],
)
def test_fit_warns_once_at_iteration_limit(name, loss):
    task = simulate_task(loss=loss, effect=1)
    learner = dataclasses.replace(create_learner(name), max_iterations=1)
    with pytest.warns(ConvergenceWarning, match=r"The .+ solver .+ max_iterations=1\.") as records:
        model = task.fit_learner(learner)
    assert len(records) == 1
    assert np.isfinite(model.predict(task.test_values)).all()


JOB_SCRIPT = """
import pickle, sys
from numba.core import event

learners, task = pickle.load(sys.stdin.buffer)
values, target, loss, resamples, test_values, _ = task
for learner in learners:
    learner.compile_kernels(values, target, loss)
with event.install_recorder("numba:compiler_lock") as recorder:
    for learner in learners:
        model = learner.fit(values, target, loss, resamples)
        model.predict_out_of_bag(values, resamples.counts)
        model.predict(test_values[:, ::2])
print(len(recorder.buffer), *sorted({"pandas", "scipy.linalg", "scipy.special", "scipy.stats",
                                     "sklearn", "pydantic"} & set(sys.modules)))
"""


@pytest.mark.parametrize("loss", Loss)
def test_job_needs_no_more_kernels_and_no_heavy_imports(loss):
    task = simulate_task(loss=loss, effect=1)
    learners = [ALL_LEARNERS[name] for name in SUPERVISED_LEARNERS if (name, loss) in CASES]
    bootstraps = draw_bootstraps(np.ones(len(task.target)), 3, np.random.default_rng(0))
    task = task._replace(resamples=bootstraps)
    for learner in learners:
        learner.compile_kernels(task.values, task.target, task.loss)
    output = subprocess.check_output(
        [sys.executable, "-W", "ignore", "-c", JOB_SCRIPT],
        input=pickle.dumps((learners, tuple(task))),
    )
    assert output.split() == [b"0"]
