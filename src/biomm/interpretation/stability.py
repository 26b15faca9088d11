"""How stable the top categories and features are: their ranks in halves of the training samples.

Each half is ranked from scratch (Meinshausen and Bühlmann 2010), by statistics that need no model.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.methods.enrichment import compare_with_sign_flips
from biomm.methods.folds import InnerFold
from biomm.stats.resampling import assign_stratified_folds
from biomm.stats.scaling import Standardizer
from biomm.stats.sign_flips import draw_signs
from biomm.stats.variance import TAIL_PROBABILITY
from biomm.utils.rng import create_rng

HALVING_COUNT = 50  # each gives two complementary halves
PERMUTATION_COUNT = 200
LISTED_COUNT = 25
MAX_TOP_COUNT = 25
MAX_TOP_FRACTION = 0.1  # with few candidates, being among the top 25 would say nothing


def _draw_contrasts(training: TrainingSet, rng: np.random.Generator) -> np.ndarray:
    """Return the contrast of all samples, of each half, and of PERMUTATION_COUNT permutations."""
    groups = training.sample_groups
    contrasts = [InnerFold.fit(training).contrast]
    for _ in range(HALVING_COUNT):
        halves = assign_stratified_folds(training.target, 2, rng, groups)
        contrasts += [InnerFold.fit(training, halves == index).contrast for index in (0, 1)]
    signs = draw_signs(training.sample_count, PERMUTATION_COUNT, rng, groups)[1:]
    return np.vstack([contrasts, signs * contrasts[0]])


def _compute_statistics(
    training: TrainingSet, categories: Categories, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the categories' enrichment and the features' z², of all samples and of each half."""
    features = training.features
    contrasts = _draw_contrasts(training, rng).astype(np.float32)
    observed_count = len(contrasts) - PERMUTATION_COUNT
    membership = categories.build_membership_matrix(features.feature_count).tocsc()
    observed = np.empty((observed_count, features.feature_count), np.float32)
    sums = np.zeros((len(categories.ids), len(contrasts)))
    totals = np.zeros(len(contrasts))
    for rows, block in features.iter_blocks():
        squares = np.square(Standardizer.fit_transform(block)[1] @ contrasts.T)
        observed[:, rows] = squares[:, :observed_count].T
        sums += membership[:, rows] @ squares
        totals += squares.sum(axis=0)
    enrichment, _ = compare_with_sign_flips(
        sums, totals / features.feature_count, categories.sizes[:, None], observed_count
    )
    return enrichment.T, observed


def summarize_ranks(statistics: np.ndarray, required_indices: np.ndarray) -> pd.DataFrame:
    """Describe the top candidates, and those of `required_indices`, in a table indexed by them.

    `statistics` has a row for all samples, followed by one for each resample. Higher ranks first,
    and tied candidates share the worst of their ranks.
    """
    order = np.argsort(-statistics[0], kind="stable")
    indices = order[(np.arange(len(order)) < LISTED_COUNT) | np.isin(order, required_indices)]
    ranks = np.array([len(row) - np.searchsorted(np.sort(row), row[indices]) for row in statistics])
    top_count = int(np.clip(MAX_TOP_FRACTION * len(order), 1, MAX_TOP_COUNT))
    columns = {
        "rank": ranks[0],
        "selection_frequency": (ranks[1:] <= top_count).mean(axis=0),
        "rank_low": np.quantile(ranks[1:], TAIL_PROBABILITY, axis=0, method="lower"),
        "rank_high": np.quantile(ranks[1:], 1 - TAIL_PROBABILITY, axis=0, method="higher"),
        "top_count": top_count,
        "resamples": len(ranks) - 1,
    }
    return pd.DataFrame(columns, indices)


def build_stability_table(
    training: TrainingSet,
    categories: Categories,
    category_names: Sequence[str],
    features: pd.DataFrame,
    ranking_scores: np.ndarray,
    seed: int,
) -> pd.DataFrame:
    """Return stability.tsv, for each output's top categories and features.

    Parameters
    ----------
    training : TrainingSet
    categories : Categories
    category_names : sequence of str
    features : DataFrame
        With the columns `feature` and `genes`, along the rows of `training.features`.
    ranking_scores : ndarray of shape (category_count or 0, output_count)
        Of the primary predictor, whose top categories are listed too.
    seed : int
    """
    labels = {
        "category": pd.DataFrame({"id": categories.ids, "name": list(category_names)}),
        "feature": features[["feature", "genes"]].set_axis(["id", "name"], axis=1),
    }
    outputs = training.split_outputs()
    tables = []
    for output_index, output in enumerate(outputs):
        enrichment, squares = _compute_statistics(output, categories, create_rng(seed, "stability"))
        primary_top = np.argsort(-ranking_scores[:, output_index], kind="stable")[:LISTED_COUNT]
        summaries = {
            "category": summarize_ranks(enrichment, primary_top),
            "feature": summarize_ranks(squares, primary_top[:0]),
        }
        for kind, summary in summaries.items():
            keys = labels[kind].iloc[summary.index].set_axis(summary.index)
            if len(outputs) > 1:
                keys["class"] = training.outcome.output_names[output_index]
            tables.append(pd.DataFrame({"kind": kind, **keys, **summary}))
    return pd.concat(tables, ignore_index=True)
