"""What smaller stage-1 forests lose against 100 bootstraps of 100 trees, on the real tasks.

Each category is fitted once at that size, in blocks of trees. A smaller design averages a subset of
those bootstraps and blocks, and goes through stage 2. Fewer categories average out less noise, so
a random subset of them tends to overstate the loss.

A measured `loss` has a standard error near the size of interest. `fitted_loss` is more precise: it
takes the loss to be proportional to the Monte Carlo variance that a design adds to the scores.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.common import show
from benchmarks.real_data.metrics import compute_metric
from benchmarks.real_data.stacked import create_training_set
from benchmarks.real_data.tasks import TaskSplit, iter_splits, load_task, memory, read_definitions
from biomm.data.dataset import TrainingSet
from biomm.learners.forest import RandomForest
from biomm.methods.biomm.config import Stage2Config
from biomm.methods.biomm.stage2 import compute_category_discrimination, fit_stage2
from biomm.methods.final import fit_learner
from biomm.stats.resampling import Resamples, draw_bootstraps
from biomm.utils.rng import SeedKey


class Design(NamedTuple):
    bootstraps: int
    trees: int


REFERENCE = Design(100, 100)
SMALLER_SIZES = [(100, 20), (100, 10), (100, 5), (50, 10), (20, 100), (20, 20), (20, 5), (10, 5)]
DESIGNS = [REFERENCE, *map(Design._make, SMALLER_SIZES)]
BLOCK_SIZES = np.array([5] * 8 + [60])
REPLICATE_COUNT = 8  # of each design, as disjoint as the fit allows, each with its own stage 2
STAGE2 = Stage2Config(repeats=1)


def average_design(
    block_scores: np.ndarray, counts: np.ndarray, design: Design, replicate: int
) -> np.ndarray:
    """Return out-of-bag and then test scores. `block_scores` is blocks x bootstraps x samples."""
    block_count = np.searchsorted(BLOCK_SIZES.cumsum(), design.trees) + 1
    subset_count = max((len(BLOCK_SIZES) - 1) // block_count, 1)
    shift, subset = divmod(replicate, subset_count)
    blocks = subset * block_count + np.arange(block_count)
    order = np.roll(np.arange(len(counts)), -shift * design.bootstraps)
    # As in stage 1, bootstraps are added until every sample has been out of bag.
    required_count = (counts[order] == 0).argmax(axis=0).max() + 1
    bootstraps = order[: max(design.bootstraps, required_count)]
    scores = np.average(block_scores[np.ix_(blocks, bootstraps)], 0, BLOCK_SIZES[blocks])
    training_scores, test_scores = np.hsplit(scores, [counts.shape[1]])
    out_of_bag = np.average(training_scores, axis=0, weights=counts[bootstraps] == 0)
    return np.append(out_of_bag, test_scores.mean(axis=0))


@memory.cache
def score_category(
    values: np.ndarray, training: TrainingSet, seed: tuple[int, ...], designs: list[Design]
) -> np.ndarray:
    """Return designs x replicates x samples. `values` has the training samples first."""
    rng = np.random.default_rng(seed)
    counts = draw_bootstraps(training.sample_weight, REFERENCE.bootstraps, rng).counts
    training_values = values[:, : training.sample_count]
    block_scores = np.array(
        [
            fit_learner(
                RandomForest(size), training_values, training, Resamples.from_counts(counts, rng)
            ).predict(values)
            for size in BLOCK_SIZES.tolist()
        ]
    )
    replicates = range(REPLICATE_COUNT)
    return np.array(
        [[average_design(block_scores, counts, d, r) for r in replicates] for d in designs], "f4"
    )


def measure_split(
    split: TaskSplit, category_rows: dict[int, np.ndarray], seed: int
) -> Iterator[dict[str, float]]:
    values = np.hstack([split.training.values, split.test.values])
    # Without the matrix, a training set is cheap to hash for the cache.
    labels_only = split.training._replace(values=split.training.values[:1])
    outputs = create_training_set(split.outcome_name, labels_only).split_outputs()
    sample_count = len(split.training.labels)
    scores = np.array(
        [
            [
                score_category(values[rows], output, (seed, index), DESIGNS)
                for index, rows in category_rows.items()
            ]
            for output in outputs
        ]
    ).transpose(2, 3, 0, 1, 4)  # designs x replicates x outputs x categories x samples
    reference = scores[0, 0, :, :, :sample_count]
    reference_ranking = compute_category_discrimination(reference[0], outputs[0])
    for design, design_scores in zip(DESIGNS, scores, strict=True):
        for replicate, output_scores in enumerate(design_scores):
            out_of_bag, test = np.split(output_scores, [sample_count], axis=2)
            predictions = [
                fit_stage2(out_of_bag[index], output, STAGE2, SeedKey(replicate)).predict(
                    test[index]
                )
                for index, output in enumerate(outputs)
            ]
            ranking = compute_category_discrimination(out_of_bag[0], outputs[0])
            yield design._asdict() | {
                "metric": compute_metric(split, np.column_stack(predictions)),
                "added_variance": np.mean((out_of_bag - reference).var(2) / reference.var(2)),
                "ranking_correlation": spearmanr(ranking, reference_ranking).statistic,
                "ranking_error": np.sqrt(np.mean((ranking - reference_ranking) ** 2)),
            }


def fit_loss_slope(means: pd.DataFrame) -> pd.Series:
    """Return each split's slope of the loss on the designs' mean added variance."""
    losses = means["loss"].unstack(["task", "split"])
    variances = means["added_variance"].unstack(["task", "split"]).mean(axis=1)
    return losses.apply(lambda column: np.polyfit(variances, column, 1)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(read_definitions()))
    parser.add_argument("--categories", type=int, default=24, help="drawn anew for each split")
    parser.add_argument("--splits", type=int, default=1, help="of each task")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows = []
    for name in options.tasks:
        task = load_task(read_definitions()[name])
        for index, split in enumerate(islice(iter_splits(task, options.seed), options.splits)):
            rng = np.random.default_rng([options.seed, index])
            selected = rng.permutation(len(task.categories.ids))[: options.categories].tolist()
            category_rows = {category: task.categories.get_rows(category) for category in selected}
            results = measure_split(split, category_rows, options.seed)
            rows += [{"task": name, "split": index} | result for result in results]
    keys = list(Design._fields)
    means = pd.DataFrame(rows).groupby([*keys, "task", "split"], sort=False).mean()
    means["loss"] = -means["metric"].sub(means["metric"].xs(REFERENCE, level=keys))
    show("Loss by task", means["loss"].groupby(["task", *keys]).mean().unstack(keys).round(3))
    by_design = means.groupby(keys, sort=False)
    table = by_design.mean().assign(loss_standard_error=by_design["loss"].sem())
    slopes = fit_loss_slope(means)
    table["fitted_loss"] = slopes.mean() * table["added_variance"]
    table["fitted_standard_error"] = slopes.sem() * table["added_variance"]
    show("Means over the splits. Categories are ranked by out-of-bag discrimination.", table)


if __name__ == "__main__":
    main()
