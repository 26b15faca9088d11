"""What learners lose by fitting martingale residuals in place of a survival objective.

The figure is held-out Harrell's C on the real survival tasks: of one fit on all features, and the
mean of one fit on each of a random subset of the categories. ranger fits only the former.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.common import show
from benchmarks.real_data.metrics import compute_metric
from benchmarks.real_data.peers import run_peer
from benchmarks.real_data.tasks import TaskSplit, iter_splits, load_task, read_definitions
from biomm.learners import create_learner
from biomm.stats.cox import compute_martingale_residuals
from biomm.stats.loss import Loss
from biomm.stats.resampling import Resamples

FITS = {
    "forest, residuals": ("forest", Loss.SQUARED),
    "svm, residuals": ("svm", Loss.SQUARED),
    "elastic_net, residuals": ("elastic_net", Loss.SQUARED),
    "elastic_net, Cox": ("elastic_net", Loss.COX),
    "lasso, Cox": ("lasso", Loss.COX),
    "logit, Cox": ("logit", Loss.COX),
}
TREE_COUNT = 500  # as for ranger


def measure_fits(split: TaskSplit, rows: np.ndarray | slice, seed: int) -> dict[str, float]:
    values, labels = split.training
    targets = {Loss.COX: labels, Loss.SQUARED: compute_martingale_residuals(labels)}
    resamples = Resamples(np.ones((1, len(labels)), np.int64), np.array([seed]))
    metrics = {}
    for title, (name, loss) in FITS.items():
        model = create_learner(name, TREE_COUNT).fit(values[rows], targets[loss], loss, resamples)
        metrics[title] = compute_metric(split, model.predict(split.test.values[rows]).T)
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--categories", type=int, default=15)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    rows = []
    for name in ("ovarian_survival", "glioblastoma_survival"):
        task = load_task(read_definitions()[name])
        for split in iter_splits(task, options.seed):
            metrics = measure_fits(split, slice(None), options.seed)
            ranger_scores = run_peer("ranger", split, options.seed).scores
            metrics["ranger, maxstat"] = compute_metric(split, ranger_scores)
            rows.append({"input": "all features", "task": name} | metrics)
            for index in rng.permutation(len(task.categories.ids))[: options.categories]:
                metrics = measure_fits(split, task.categories.get_rows(index), options.seed)
                rows.append({"input": "category", "task": name} | metrics)
    show("Held-out Harrell's C", pd.DataFrame(rows).groupby(["input", "task"]).mean().T)


if __name__ == "__main__":
    main()
