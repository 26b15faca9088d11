"""Inputs of the learners' tests."""

from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer


class Task(NamedTuple):
    """The arguments of `Learner.fit`, and test samples."""

    values: np.ndarray
    target: np.ndarray
    loss: Loss
    resamples: Resamples
    test_values: np.ndarray
    test_target: np.ndarray

    @property
    def all_values(self):
        return np.hstack([self.values, self.test_values])

    def fit_learner(self, learner):
        return learner.fit(self.values, self.target, self.loss, self.resamples)

    def predict_all(self, learner):
        return self.fit_learner(learner).predict(self.all_values)


def build_task(values, target, loss, training_count, resample_count, rng):
    probabilities = np.full(training_count, 1 / training_count)
    counts = rng.multinomial(training_count, probabilities, resample_count)
    training_values, test_values = np.hsplit(values.astype(np.float32), [training_count])
    return Task(
        training_values.copy(order="C"),
        target[:training_count],
        loss,
        Resamples(counts, np.arange(resample_count)),
        test_values.copy(order="C"),
        target[training_count:],
    )


def simulate_task(
    seed=0,
    feature_count=40,
    training_count=120,
    test_count=80,
    effect=0.5,
    resample_count=3,
    loss=Loss.LOGISTIC,
):
    """Simulate correlated features, of which the first 8 have `effect`."""
    rng = np.random.default_rng(seed)
    sample_count = training_count + test_count
    if loss == Loss.LOGISTIC:
        target = (rng.permutation(sample_count) % 2).astype(float)
    else:
        target = rng.normal(size=sample_count)
    values = rng.normal(size=(feature_count, sample_count)) + 0.3 * rng.normal(size=sample_count)
    values[:8] += effect * target
    if loss == Loss.COX:  # `target` is the log hazard; rounding gives ties
        times = np.ceil(20 * rng.exponential([np.exp(-target), np.full(sample_count, 2)]))
        target = np.column_stack([times.min(axis=0), times[0] <= times[1]])
    return build_task(values, target, loss, training_count, resample_count, rng)


def load_arthritis_task(data_directory, resample_count=3, training_count=450):
    matrix = pd.read_table(data_directory / "arthritis/matrix.tsv.gz", index_col=0)
    matrix = matrix.sample(frac=1, axis=1, random_state=0)
    samples = pd.read_table(data_directory / "arthritis/samples.tsv", index_col=0)
    target = samples["label"][matrix.columns].to_numpy(float)
    values = matrix.T.fillna(matrix.mean(axis=1)).T.to_numpy()
    rng = np.random.default_rng(0)
    return build_task(values, target, Loss.LOGISTIC, training_count, resample_count, rng)


REFERENCE_TASKS = ["narrow", "wide", "arthritis"]


def load_reference_task(name, request):
    if name == "arthritis":
        return load_arthritis_task(request.getfixturevalue("data"), 2, 250)
    return simulate_task(feature_count=20 if name == "narrow" else 300, resample_count=2)


def predict_reference(task, estimator, method_name):
    """Fit a scikit-learn estimator on each resample's repeated samples, and score all samples."""
    standardizer, _ = Standardizer.fit_transform(task.values)
    samples = standardizer.transform(task.all_values).T.astype(float)
    scores = []
    for counts in task.resamples.counts:
        rows = np.repeat(np.arange(len(counts)), counts)
        estimator.fit(samples[rows], task.target[rows])
        scores.append(getattr(estimator, method_name)(samples))
    return np.array(scores)
