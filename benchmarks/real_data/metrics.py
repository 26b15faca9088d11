"""The figure of a task, computed without biomm's own statistics."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.real_data.tasks import TaskSplit


def compute_metric(split: TaskSplit, scores: np.ndarray) -> float:
    """Return the AUC, macro AUC, Pearson's r or Harrell's C of `scores`, test samples x outputs."""
    labels = split.test.labels
    if split.outcome_name == "continuous":
        return float(np.corrcoef(scores[:, 0], labels)[0, 1]) if np.ptp(scores) else 0.0
    if split.outcome_name == "survival":
        times, events = labels.T
        earlier, later = np.nonzero((times[:, None] < times) & (events[:, None] == 1))
        return float(np.sign(scores[earlier, 0] - scores[later, 0]).mean() + 1) / 2
    if split.outcome_name == "multiclass":
        return float(roc_auc_score(labels[:, None] == np.arange(scores.shape[1]), scores))
    return float(roc_auc_score(labels, scores[:, 0]))
