"""A case is one category's data on disk, as raw doubles, so that R and Python fit the same input.

This module and peers.py also run in the environment of scikit-learn-intelex, which may have an
older Python and no biomm. They therefore import biomm inside functions.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    values: np.ndarray  # features x samples; the training samples come first
    target: np.ndarray
    counts: np.ndarray
    tree_count: int


class TimedScores(NamedTuple):
    seconds: float  # of CPU time, for one resample
    scores: np.ndarray  # resamples x samples; only those of samples that are not in bag are valid


def build_r_command(converged: bool = False) -> list[str]:
    """Return the start of a peers.R command. `converged` tightens the logit's threshold."""
    threshold = "converged" if converged else "default"
    return ["Rscript", str(Path(__file__).with_name("peers.R")), threshold]


def write_case(
    directory: Path,
    training_values: np.ndarray,
    test_values: np.ndarray,
    target: np.ndarray,
    counts: np.ndarray,
    tree_count: int = 100,
) -> Path:
    """Write a case. Resample b has seed b, and the penalized learners' folds for that seed."""
    from biomm.learners.penalized.layout import assign_inner_folds
    from biomm.stats.resampling import Resamples
    from biomm.stats.scaling import Standardizer

    resamples = Resamples(counts, np.arange(len(counts)))
    folds = np.zeros(counts.shape)
    for index, is_in_bag in enumerate(counts > 0):
        folds[index, is_in_bag] = assign_inner_folds(target, resamples, index)
    standardizer, standardized = Standardizer.fit_transform(training_values)
    values = np.hstack([standardized, standardizer.transform(test_values)])
    directory.mkdir()
    arrays = {"values": values, "target": target, "counts": counts, "folds": folds}
    for name, array in arrays.items():
        array.astype(float).tofile(directory / name)
    shape = [*values.shape, len(target), len(counts), tree_count]
    (directory / "shape").write_text(" ".join(map(str, shape)))
    return directory


def _read_shape(directory: Path) -> list[int]:
    """Return the counts of features, samples, training samples, resamples and trees."""
    return [int(field) for field in (directory / "shape").read_text().split()]


def read_case(directory: Path) -> Case:
    feature_count, _, training_count, _, tree_count = _read_shape(directory)
    return Case(
        np.fromfile(directory / "values").reshape(feature_count, -1).astype(np.float32),
        np.fromfile(directory / "target"),
        np.fromfile(directory / "counts").reshape(-1, training_count).astype(int),
        tree_count,
    )


def write_scores(directory: Path, name: str, result: TimedScores) -> None:
    np.append(result.seconds, result.scores).tofile(directory / name)


def read_scores(directory: Path, name: str) -> TimedScores:
    content = np.fromfile(directory / name)
    return TimedScores(content[0], content[1:].reshape(-1, _read_shape(directory)[1]))
