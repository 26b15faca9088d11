"""The peers: scikit-learn's RidgeCV, and cv.glmnet and ranger in R."""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from benchmarks.real_data.tasks import TaskSplit, memory

PEERS = ("RidgeCV", "cv.glmnet", "ranger")
RIDGE_PENALTIES = np.logspace(0, 7, 29)


class TimedScores(NamedTuple):
    seconds: float  # of the fit, in CPU time
    scores: np.ndarray  # test samples x outputs


def _compute_ridge_targets(split: TaskSplit) -> np.ndarray:
    """Return the outcome, class indicators or martingale residuals, in columns."""
    labels = split.training.labels
    if split.outcome_name == "multiclass":
        return (labels[:, None] == np.unique(labels)).astype(float)
    if split.outcome_name == "survival":
        times, events = labels.T
        is_at_risk = times[:, None] >= times
        return (events - is_at_risk @ (events / is_at_risk.sum(axis=0)))[:, None]
    return labels[:, None]


def _run_ridge(split: TaskSplit) -> TimedScores:
    targets = _compute_ridge_targets(split)
    start_time = time.process_time()
    model = RidgeCV(RIDGE_PENALTIES).fit(split.training.values.T.astype(float), targets)
    seconds = time.process_time() - start_time
    return TimedScores(seconds, model.predict(split.test.values.T).reshape(-1, targets.shape[1]))


@memory.cache
def _run_r_peer(peer: str, split: TaskSplit, seed: int) -> TimedScores:
    with TemporaryDirectory() as name:
        directory = Path(name)
        split.training.values.astype(float).tofile(directory / "training")
        split.test.values.astype(float).tofile(directory / "test")
        split.training.labels.tofile(directory / "labels")
        arguments = [peer, split.outcome_name, len(split.training.values), seed, directory]
        script = Path(__file__).with_suffix(".R")
        subprocess.run(["Rscript", script, *map(str, arguments)], check=True)
        output = np.fromfile(directory / "scores")
    return TimedScores(output[0], output[1:].reshape(-1, len(split.test.labels)).T)


def run_peer(peer: str, split: TaskSplit, seed: int) -> TimedScores:
    """The results of the R peers are cached."""
    return _run_ridge(split) if peer == "RidgeCV" else _run_r_peer(peer, split, seed)


def time_glmnet(split: TaskSplit, seed: int) -> float:
    """Return the CPU seconds of a new fit."""
    return _run_r_peer.func("cv.glmnet", split, seed).seconds
