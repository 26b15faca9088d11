"""The size of jobs, and the resources that they request from a cluster."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

lazy from biomm.study.config import StudyConfig


def _iter_files(paths: Iterable[str]) -> Iterator[Path]:
    """Expand stores, which are directories. Skip what does not exist yet, as in a dry run."""
    for path in map(Path, paths):
        yield from filter(Path.is_file, path.iterdir() if path.is_dir() else [path])


def scale_resource(base: float, per_gigabyte: float = 0) -> Callable[..., int]:
    """Return a resource function that grows with the input's size, and doubles on each retry."""

    def get_amount(wildcards: Any, input: Iterable[str], attempt: int) -> int:
        gigabytes = sum(file.stat().st_size for file in _iter_files(input)) / 2**30
        return round((base + per_gigabyte * gigabytes) * 2 ** (attempt - 1))

    return get_amount


def estimate_stage1_minutes(config: StudyConfig) -> float:
    """Return a job's minutes per gigabyte of input: about ten times the largest category's."""
    folds = config.cross_validation
    split_count = 1
    if len(config.cohorts) == 1:
        split_count += folds.folds * folds.repeats * (1 + folds.refits)
    fit_count = len(config.learners) * split_count * config.stage1.resample_count
    return config.stage1.categories_per_job * fit_count / 1000


def list_stage1_jobs(category_count: int, categories_per_job: int) -> list[tuple[int, int]]:
    """Return each job's first and last category, counted from 1."""
    return [
        (start + 1, min(start + categories_per_job, category_count))
        for start in range(0, category_count, categories_per_job)
    ]
