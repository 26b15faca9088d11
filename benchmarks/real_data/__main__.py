"""`stacked` beside RidgeCV, cv.glmnet and ranger on real prediction tasks.

The tasks and the R peers' results are cached in BIOMM_BENCHMARK_CACHE, or else in the user's cache
directory. The first run takes about 15 minutes, mostly for cv.glmnet's Cox models.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.stats import ttest_1samp
from threadpoolctl import threadpool_limits

from benchmarks.common import show
from benchmarks.real_data.metrics import compute_metric
from benchmarks.real_data.peers import PEERS, run_peer, time_glmnet
from benchmarks.real_data.stacked import create_training_set, run_stacked
from benchmarks.real_data.tasks import (
    Cohort,
    Task,
    iter_splits,
    load_task,
    read_definitions,
    standardize_cohort,
)
from biomm.data.categories import Categories
from biomm.data.feature_priors import FeaturePriors
from biomm.stats.correlation import compute_correlations

type Row = dict[str, float]

PRIOR_FOLD_COUNT = 2
SLOPE = "calibration slope"


def measure_accuracy(task: Task, seed: int, peers: Sequence[str]) -> Iterator[Row]:
    for split in iter_splits(task, seed):
        result = run_stacked(split, task.categories, seed)
        # Two cohorts have the same splits under every seed, so the peers are not fitted again.
        peer_seed = seed if len(task.cohorts) == 1 else 0
        yield {
            "stacked": result.metric,
            **{
                peer: compute_metric(split, run_peer(peer, split, peer_seed).scores)
                for peer in peers
            },
            "linear part": result.linear_metric,
            SLOPE: result.calibration_slope,
        }


def measure_gene_sets(task: Task, seed: int, peers: Sequence[str]) -> Iterator[Row]:
    one_set = Categories.from_mapping({"all": np.arange(len(task.features))})
    for split in iter_splits(task, seed):
        yield {
            "stacked": run_stacked(split, task.categories, seed).metric,
            "without gene sets": run_stacked(split, one_set, seed).metric,
        }


def _compute_t_statistics(outcome_name: str, cohort: Cohort) -> np.ndarray:
    """Return each feature's marginal association; for several classes, with the last one."""
    target = create_training_set(outcome_name, cohort).outcome.compute_targets()[:, -1]
    weights = np.ones((1, len(target)))
    (correlations,) = compute_correlations(standardize_cohort(cohort).values, target, weights)
    return correlations * np.sqrt((len(target) - 2) / (1 - np.square(correlations)))


def measure_priors(task: Task, seed: int, peers: Sequence[str]) -> Iterator[Row]:
    """Cross-validate within each of two cohorts, with evidence from the other one."""
    if len(task.cohorts) != 2:
        return
    rng = np.random.default_rng(seed)
    for cohort, other in (task.cohorts, task.cohorts[::-1]):
        z_scores = _compute_t_statistics(task.outcome_name, other)
        for split in iter_splits(task._replace(cohorts=[cohort]), seed, PRIOR_FOLD_COUNT):
            priors = {
                "stacked": None,
                "signed evidence": FeaturePriors.from_z_scores(z_scores, is_signed=True),
                "unsigned evidence": FeaturePriors.from_z_scores(z_scores, is_signed=False),
                "shuffled evidence": FeaturePriors.from_z_scores(rng.permutation(z_scores), True),
            }
            yield {
                name: run_stacked(split, task.categories, seed, evidence).metric
                for name, evidence in priors.items()
            }


def measure_time(task: Task, seed: int, peers: Sequence[str]) -> Iterator[Row]:
    """Give the CPU seconds of one fit on each cohort, without the cache."""
    for split in list(iter_splits(task, seed))[: len(task.cohorts)]:
        seconds = run_stacked(split, task.categories, seed).seconds
        peer_seconds = time_glmnet(split, seed)
        yield {"seconds": seconds, "cv.glmnet": peer_seconds, "ratio": seconds / peer_seconds}


EXPERIMENTS: dict[str, Callable[[Task, int, Sequence[str]], Iterator[Row]]] = {
    "accuracy": measure_accuracy,
    "gene_sets": measure_gene_sets,
    "priors": measure_priors,
    "time": measure_time,
}


def compare_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Return `stacked` minus each other column, with the paired 95% interval over tasks."""
    differences = table.drop(columns="stacked").rsub(table["stacked"], axis=0)
    low, high = ttest_1samp(differences, 0).confidence_interval()
    return pd.DataFrame(
        {"mean": differences.mean(), "low": low, "high": high, "worst task": differences.min()}
    )


def main() -> None:
    definitions = read_definitions()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="?", choices=EXPERIMENTS, default="accuracy")
    parser.add_argument("--tasks", nargs="+", choices=definitions, default=list(definitions))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="of the folds and fits")
    options = parser.parse_args()
    measure = EXPERIMENTS[options.experiment]
    with threadpool_limits(1):
        rows = pd.DataFrame(
            {"task": name, **row}
            for name in options.tasks
            for seed in options.seeds
            for row in measure(load_task(definitions[name]), seed, options.peers)
        )
    if rows.empty:
        parser.error(f"{options.experiment} needs a task with two cohorts.")
    groups = rows.groupby("task", sort=False)
    table = groups.mean().drop(columns=SLOPE, errors="ignore")
    show("Means over the splits", pd.concat([table, table.mean().to_frame("mean").T]).round(4))
    if "stacked" in table and len(table) > 1:
        if peers := [peer for peer in PEERS if peer in table]:
            table["best peer"] = table[peers].max(axis=1)
        show("stacked minus each", compare_columns(table).round(4))
    if SLOPE in rows:
        slopes = groups[SLOPE].median()
        show(f"Median {SLOPE} over the tasks: {slopes.median():.2f}", slopes.to_frame().round(2))


if __name__ == "__main__":
    main()
