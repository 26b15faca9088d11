"""Penalized Cox and multi-class fits against cv.glmnet, on the same real data and folds.

biomm stops on glmnet's default grid once the validation loss has increased, so glmnet gets only the
penalties that biomm solved. With --default-grid it runs as users call it, which takes longer. The
multinomial family is another model than biomm's one-against-rest fits, and always has its own grid.
"""

import argparse
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import ONE_THREAD, show
from benchmarks.real_cohorts import read_real_cohort
from benchmarks.real_data.metrics import compute_metric
from benchmarks.real_data.tasks import (
    Cohort,
    TaskSplit,
    iter_splits,
    load_task,
    read_definitions,
    standardize_cohort,
)
from biomm.learners.penalized import ElasticNet, Lasso
from biomm.learners.penalized.layout import allocate_paths, assign_inner_folds, build_problem
from biomm.learners.penalized.path import initialize_paths
from biomm.learners.penalized.regression import PenalizedRegression
from biomm.learners.penalized.ridge import CrossValidatedRidge
from biomm.learners.penalized.selection import cross_validate_penalty
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples
from biomm.stats.scaling import Standardizer

TASKS = ("ovarian_survival", "glioblastoma_survival", "breast_grade", "ancestry")
LEARNERS = {"lasso": Lasso(), "elastic_net": ElasticNet(), "logit": CrossValidatedRidge()}
CLASS_FAMILIES = ("binomial", "multinomial")
REPEAT_COUNT = 3  # of biomm's fits, which are too short to time once


class TimedScores(NamedTuple):
    seconds: float
    scores: np.ndarray  # outputs x test samples


def load_split(name: str) -> TaskSplit:
    if name != "ancestry":
        return next(iter_splits(load_task(read_definitions()[name]), seed=0))
    cohorts = []
    for matrix, samples in map(read_real_cohort, ("ancestry/kg_phase1", "ancestry/hapmap3")):
        classes = samples["continent"].astype("category").cat.codes.to_numpy(float)
        cohorts.append(standardize_cohort(Cohort(matrix.sort_index().to_numpy(), classes)))
    return TaskSplit("multiclass", *cohorts)


def select_features(split: TaskSplit, feature_count: int, rng: np.random.Generator) -> TaskSplit:
    rows = np.sort(rng.permutation(len(split.training.values))[:feature_count])
    parts = (part._replace(values=part.values[rows]) for part in (split.training, split.test))
    return TaskSplit(split.outcome_name, *parts)


def get_targets(split: TaskSplit) -> list[np.ndarray]:
    labels = split.training.labels
    if split.outcome_name == "survival":
        return [labels]
    return [(labels == label).astype(float) for label in np.unique(labels)]


def run_biomm(learner: PenalizedRegression, split: TaskSplit, resamples: Resamples) -> TimedScores:
    loss = get_loss(split)
    values = split.training.values
    learner.compile_kernels(values, split.training.labels, loss)
    start_time = time.process_time()
    for _ in range(REPEAT_COUNT):
        models = [learner.fit(values, target, loss, resamples) for target in get_targets(split)]
    seconds = (time.process_time() - start_time) / REPEAT_COUNT
    return TimedScores(seconds, np.vstack([model.predict(split.test.values) for model in models]))


def get_loss(split: TaskSplit) -> Loss:
    return Loss.COX if split.outcome_name == "survival" else Loss.LOGISTIC


def compute_visited_grid(
    learner: PenalizedRegression, split: TaskSplit, target: np.ndarray, resamples: Resamples
) -> np.ndarray:
    """Return the penalties that `learner` solves before it stops early."""
    values = Standardizer.fit_transform(split.training.values)[1]
    penalty = learner.build_penalty(values, resamples.counts[0])
    problem = build_problem(
        values, target, get_loss(split), resamples, penalty, learner.max_iterations
    )
    paths = allocate_paths(problem)
    solution = np.zeros(len(values) + 1, np.float32)
    cross_validate_penalty(problem, paths, learner.n_iter_no_change, solution)
    start = initialize_paths(problem, allocate_paths(problem))
    return start * penalty.grid_ratio ** np.flatnonzero(np.isfinite(paths.validation_losses))


def run_glmnet(
    learner: PenalizedRegression,
    split: TaskSplit,
    resamples: Resamples,
    family: str,
    uses_default_grid: bool,
) -> TimedScores:
    targets = [split.training.labels] if family == "multinomial" else get_targets(split)
    penalty = learner.build_penalty(split.training.values, resamples.counts[0])
    shared = {"values": split.training.values, "test_values": split.test.values}
    with TemporaryDirectory() as root:
        directories = [Path(root, str(index)) for index in range(len(targets))]
        for directory, target in zip(directories, targets, strict=True):
            directory.mkdir()
            arrays = shared | {"target": target, "folds": assign_inner_folds(target, resamples, 0)}
            if family != "multinomial" and not uses_default_grid:
                arrays["grid"] = compute_visited_grid(learner, split, target, resamples)
            for name, array in arrays.items():
                array.astype(float).tofile(directory / name)
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", script, family, str(penalty.l1_ratio), *directories]
        subprocess.run(command, check=True, env=os.environ | ONE_THREAD)
        outputs = np.array([np.fromfile(directory / "scores") for directory in directories])
    return TimedScores(outputs[:, 0].sum(), outputs[:, 1:].reshape(-1, len(split.test.labels)))


def merge_outputs(scores: np.ndarray) -> np.ndarray:
    """Return samples x outputs. The probabilities of several classes sum to 1."""
    return (scores / scores.sum(axis=0) if len(scores) > 1 else scores).T


def compare_fits(
    name: str, split: TaskSplit, options: argparse.Namespace
) -> Iterator[dict[str, object]]:
    learner = LEARNERS[name]
    resamples = Resamples(
        np.ones((1, len(split.training.labels)), np.int64), np.array([options.seed])
    )
    actual = run_biomm(learner, split, resamples)
    for family in ["cox"] if split.outcome_name == "survival" else options.families:
        expected = run_glmnet(learner, split, resamples, family, options.default_grid)
        actual_scores, expected_scores = map(merge_outputs, (actual.scores, expected.scores))
        yield {
            "learner": name,
            "family": family,
            "biomm_ms": 1000 * actual.seconds,
            "glmnet_ms": 1000 * expected.seconds,
            "ratio": expected.seconds / actual.seconds,
            "max_difference": np.abs(actual_scores - expected_scores).max(),
            "biomm_accuracy": compute_metric(split, actual_scores),
            "glmnet_accuracy": compute_metric(split, expected_scores),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--families", nargs="+", choices=CLASS_FAMILIES, default=["binomial"])
    parser.add_argument("--default-grid", action="store_true")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=["elastic_net"])
    parser.add_argument(
        "--features",
        nargs="+",
        type=int,
        default=[50, 800, 10**6],
        help="sizes of random subsets; by default a gene set, a median category and all",
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    rows = []
    for task in options.tasks:
        whole = load_split(task)
        for feature_count in options.features:
            split = select_features(whole, feature_count, rng)
            description = {"task": task, "shape": split.training.values.T.shape}
            for name in options.learners:
                # For classes, the logit has a fixed penalty.
                if name != "logit" or split.outcome_name == "survival":
                    rows += [description | row for row in compare_fits(name, split, options)]
    show("One cross-validated fit, and the accuracy of its test scores", pd.DataFrame(rows))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
