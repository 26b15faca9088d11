"""Time a learner or a Python peer. Usage: <library> <learner> <output name> <case directory>..."""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import TimedScores, read_case, write_scores

BOOTSTRAP_COUNT = 100


def _create_estimator(library: str, learner: str, tree_count: int) -> Any:
    if library == "intelex":
        from sklearnex.ensemble import RandomForestClassifier
        from sklearnex.svm import SVC

        if learner == "svm":
            return SVC(gamma="auto", n_jobs=1)
        return RandomForestClassifier(tree_count, n_jobs=1)
    from sklearn import ensemble, linear_model, svm

    if learner == "logit":
        # At the default tolerance of 1e-4, a separable fit stops far from its optimum.
        return linear_model.LogisticRegression(solver=library, tol=1e-6, max_iter=5000)
    if learner == "svm":
        return svm.SVC(gamma="auto")
    return ensemble.RandomForestClassifier(tree_count)


def run_peer(library: str, learner: str, case_directory: Path) -> TimedScores:
    case = read_case(case_directory)
    samples = np.ascontiguousarray(case.values.T)
    estimator = _create_estimator(library, learner, case.tree_count)
    scores = np.full((len(case.counts), len(samples)), np.nan)
    start_time = time.process_time()
    for resample_scores, counts in zip(scores, case.counts, strict=True):
        if learner == "forest":
            in_bag = np.repeat(np.arange(len(counts)), counts)
            estimator.fit(samples[in_bag], case.target[in_bag])
        else:
            in_bag = np.flatnonzero(counts)
            estimator.fit(samples[in_bag], case.target[in_bag], sample_weight=counts[in_bag])
        held_out = np.setdiff1d(np.arange(len(samples)), in_bag)
        if learner == "svm":
            resample_scores[held_out] = estimator.decision_function(samples[held_out])
        else:
            resample_scores[held_out] = estimator.predict_proba(samples[held_out])[:, 1]
    return TimedScores((time.process_time() - start_time) / len(scores), scores)


def run_biomm(
    learner: str, case_directory: Path, bootstrap_count: int = BOOTSTRAP_COUNT
) -> TimedScores:
    """Fit and predict as a stage-1 job does, on the case's bootstraps followed by more."""
    from biomm.learners import create_learner
    from biomm.stats.loss import Loss
    from biomm.stats.resampling import Resamples

    case = read_case(case_directory)
    training_count = len(case.target)
    training_values, test_values = map(
        np.ascontiguousarray, np.hsplit(case.values, [training_count])
    )
    extra_counts = np.random.default_rng(0).multinomial(
        training_count,
        np.full(training_count, 1 / training_count),
        max(bootstrap_count - len(case.counts), 0),
    )
    counts = np.vstack([case.counts, extra_counts])
    resamples = Resamples(counts, np.arange(len(counts)))
    start_time = time.process_time()
    model = create_learner(learner, case.tree_count).fit(
        training_values, case.target, Loss.LOGISTIC, resamples
    )
    scores = [model.predict_held_out(training_values, counts), model.predict(test_values)]
    seconds = (time.process_time() - start_time) / len(counts)
    return TimedScores(seconds, np.hstack(scores)[: len(case.counts)])


def main() -> None:
    library, learner, output_name, *directories = sys.argv[1:]
    # The first run is a warm-up, whose output is overwritten.
    for directory in map(Path, [directories[0], *directories]):
        if library == "biomm":
            result = run_biomm(learner, directory)
        else:
            result = run_peer(library, learner, directory)
        write_scores(directory, output_name, result)


if __name__ == "__main__":
    main()
