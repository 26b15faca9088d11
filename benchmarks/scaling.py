"""Time and memory against the numbers of samples and features, through each interface."""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import biomm
from benchmarks.common import show
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset, TrainingSet
from biomm.data.matrix import StoredMatrix
from biomm.io.store import iter_blocks, write_store
from biomm.learners import SUPERVISED_LEARNERS
from biomm.methods.conventional import rank_features
from biomm.methods.stacked.fit import fit_stacked
from biomm.outcomes.binary import BinaryOutcome
from biomm.preprocessing.adjustment import adjust_cohort, build_design
from biomm.preprocessing.cohorts import RawCohort, write_adjusted_store
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.rng import SeedKey

RNG = np.random.default_rng(0)
ARRAY_SHAPES = ((675, 42_000), (6750, 42_000), (675, 420_000), (675, 865_000))


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    start_time = time.process_time()
    function(*arguments)
    return time.process_time() - start_time


def measure_cost(function: Callable[..., object], *arguments: object) -> dict[str, float]:
    """Return CPU seconds and peak allocated memory, which excludes memory-mapped files."""
    tracemalloc.start()
    seconds = measure_seconds(function, *arguments)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": seconds, "MB": peak_bytes / 2**20}


def simulate_cohort(sample_count: int, feature_count: int) -> tuple[np.ndarray, np.ndarray]:
    labels = np.arange(sample_count) % 2
    values = RNG.standard_normal((sample_count, feature_count), np.float32)
    values[:, :20] += 0.1 * labels[:, None]
    return values, labels


def draw_categories(feature_count: int, category_count: int, size: int) -> dict[str, np.ndarray]:
    return {
        str(index): RNG.choice(feature_count, size, replace=False)
        for index in range(category_count)
    }


def benchmark_learners() -> None:
    costs = {}
    for sample_count in (675, 6750):
        values, labels = simulate_cohort(sample_count, 1200)
        for learner in SUPERVISED_LEARNERS:
            biomm.score_category(values[:, :2], labels, None, learner, 1, trees=1)  # compiles
            costs[learner, sample_count] = measure_cost(
                partial(biomm.score_category, trees=100), values, labels, values, learner, 20
            )
    show("score_category: 1,200 features, 20 bootstraps", pd.DataFrame(costs).T.unstack(sort=False))


def residualize_cohort(directory: Path, cohort: RawCohort) -> None:
    config = AdjustmentConfig(pcs=10)
    design = build_design(cohort.data, config, cohort.source)
    write_adjusted_store(directory, cohort, adjust_cohort(cohort.data, config, design).features)


def measure_array_steps(
    directory: Path, sample_count: int, feature_count: int
) -> dict[str, dict[str, float]]:
    features = list(map(str, range(feature_count)))
    parts = (
        (features[rows], simulate_cohort(rows.stop - rows.start, sample_count)[0])
        for rows in iter_blocks(feature_count, sample_count)
    )
    store = write_store(directory / "raw", list(map(str, range(sample_count))), parts, source="")
    covariate_values, labels = simulate_cohort(sample_count, 20)
    covariates = pd.DataFrame(covariate_values, store.samples, dtype=float).add_prefix("c")
    data = Dataset.from_matrix(StoredMatrix(store), covariates.to_numpy())
    cohort = RawCohort(data, features, feature_count, covariates, source="")
    training = TrainingSet.create(data, BinaryOutcome(labels.astype(float)))
    categories = Categories.from_mapping(
        draw_categories(feature_count, feature_count // 1500, size=1200)
    )
    return {
        "residualize": measure_cost(residualize_cohort, directory / "adjusted", cohort),
        "filter": measure_cost(rank_features, training, RNG.poisson(1, (100, sample_count)), 3000),
        "stacked": measure_cost(fit_stacked, training, categories, SeedKey(0)),
    }


def benchmark_whole_array() -> None:
    costs = {}
    for shape in ARRAY_SHAPES:
        with TemporaryDirectory() as directory:
            for step, cost in measure_array_steps(Path(directory), *shape).items():
                costs[step, *shape] = cost
    show("Steps over the whole array: samples, features", pd.DataFrame(costs).T.sort_index())


def benchmark_estimator() -> None:
    seconds = {}
    for sample_count, feature_count, category_count in ((60, 200, 20), (500, 20_000, 10)):
        values, labels = simulate_cohort(sample_count, feature_count)
        groups = draw_categories(feature_count, category_count, size=feature_count // 20)
        model = biomm.BioMMClassifier(groups, random_state=0)
        seconds[sample_count, feature_count, category_count] = {
            "fit": measure_seconds(model.fit, values, labels),
            "predict": measure_seconds(model.predict, values),
            "predict one": measure_seconds(model.predict, values[:1]),
        }
    show("BioMMClassifier: samples, features, groups; CPU seconds", pd.DataFrame(seconds).T)


BENCHMARKS = {
    "learners": benchmark_learners,
    "estimator": benchmark_estimator,
    "whole_array": benchmark_whole_array,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        for name in sys.argv[1:] or BENCHMARKS:
            BENCHMARKS[name]()
