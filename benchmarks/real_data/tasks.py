"""The tasks of `benchmark/tasks.yaml` in the data directory, and their splits."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from joblib import Memory
from platformdirs import user_cache_path
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.common import DATA
from benchmarks.real_cohorts import read_real_cohort
from biomm.data.annotation import AnnotationFiles, read_annotation
from biomm.data.categories import Categories
from biomm.data.config import AnnotationConfig
from biomm.data.mapping import build_category_mapping
from biomm.stats.scaling import Standardizer

FOLD_COUNT = 5
CACHE = Path(os.environ.get("BIOMM_BENCHMARK_CACHE", user_cache_path("biomm") / "benchmarks"))
memory = Memory(CACHE, verbose=0)


class Cohort(NamedTuple):
    values: np.ndarray  # features x samples
    labels: np.ndarray  # a number or a class index; for survival, the columns time and event

    def select_samples(self, indices: np.ndarray) -> Cohort:
        return Cohort(self.values[:, indices], self.labels[indices])


class Task(NamedTuple):
    outcome_name: str
    features: list[str]
    cohorts: list[Cohort]
    categories: Categories


class TaskSplit(NamedTuple):
    """Both parts are standardized."""

    outcome_name: str
    training: Cohort
    test: Cohort


@cache
def read_definitions() -> dict[str, dict[str, Any]]:
    return yaml.safe_load((DATA / "benchmark/tasks.yaml").read_text())


def _map_categories(features: list[str], has_sites: bool) -> Categories:
    reference = DATA / "reference"
    files = AnnotationFiles(
        reference / "go_bp_2022.gmt.gz",
        genes=reference / "genes_hg19_knowngene.tsv.gz",
        positions=reference / "probes_450k_hg19.tsv.gz" if has_sites else None,
    )
    config = AnnotationConfig()
    annotation, _ = read_annotation(files, config)
    return build_category_mapping({"": annotation}, {"": features}, {"": config}).categories


@memory.cache
def load_task(definition: dict[str, Any]) -> Task:
    """Read the features that all cohorts have, and the samples that have an outcome."""
    tables = [read_real_cohort(f"benchmark/{name}") for name in definition["cohorts"]]
    features = sorted(set.intersection(*(set(matrix.dropna().index) for matrix, _ in tables)))
    cohorts = []
    for matrix, samples in tables:
        outcomes = samples[definition["outcome"]].dropna()
        labels = outcomes.squeeze(axis=1)
        if definition["type"] == "binary":
            labels = labels == definition["case"]
        elif definition["type"] == "multiclass":
            labels = labels.astype("category").cat.codes
        values = matrix.loc[features, outcomes.index].to_numpy(np.float32)
        cohorts.append(Cohort(np.ascontiguousarray(values), labels.to_numpy(float)))
    categories = _map_categories(features, has_sites=definition["feature_ids"] == "cpg")
    return Task(definition["type"], features, cohorts, categories)


def standardize_cohort(cohort: Cohort) -> Cohort:
    return cohort._replace(values=Standardizer.fit_transform(cohort.values)[1])


def iter_splits(task: Task, seed: int, fold_count: int = FOLD_COUNT) -> Iterator[TaskSplit]:
    """Train on each of two cohorts and test on the other, or cross-validate a single cohort."""
    if len(task.cohorts) == 2:
        first, second = map(standardize_cohort, task.cohorts)
        yield TaskSplit(task.outcome_name, first, second)
        yield TaskSplit(task.outcome_name, second, first)
        return
    (cohort,) = task.cohorts
    strata = cohort.labels[:, 1] if task.outcome_name == "survival" else cohort.labels
    splitter = KFold if task.outcome_name == "continuous" else StratifiedKFold
    for indices in splitter(fold_count, shuffle=True, random_state=seed).split(strata, strata):
        training, test = map(cohort.select_samples, indices)
        standardizer, values = Standardizer.fit_transform(training.values)
        yield TaskSplit(
            task.outcome_name,
            training._replace(values=values),
            test._replace(values=standardizer.transform(test.values)),
        )
