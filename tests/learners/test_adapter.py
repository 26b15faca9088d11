import numpy as np
import pytest
from learner_data import simulate_task
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from biomm.learners.adapter import SklearnLearner


def test_fit_repeats_samples_without_sample_weight():
    task = simulate_task()
    rows = np.repeat(np.arange(120), task.resamples.counts[0])
    reference = KNeighborsClassifier().fit(task.values.T[rows], task.target[rows])
    actual = task.predict_all(SklearnLearner(KNeighborsClassifier()))[0]
    assert actual == pytest.approx(reference.predict_proba(task.all_values.T)[:, 1])


def test_predict_gives_margin_of_single_class_resample():
    task = simulate_task()
    task.resamples.counts[0, task.target == 1] = 0
    model = task.fit_learner(SklearnLearner(SVC()))
    assert model.is_margin
    assert (model.predict(task.test_values)[0] == -1).all()


def test_byte_count_accepts_lambda():
    pipeline = make_pipeline(FunctionTransformer(lambda samples: samples), KNeighborsClassifier())
    task = simulate_task()
    assert task.fit_learner(SklearnLearner(pipeline)).byte_count > 3 * task.values.nbytes
