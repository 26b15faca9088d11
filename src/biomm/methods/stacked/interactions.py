"""Products of two modules that predict what the linear stack leaves."""

from typing import NamedTuple

import numpy as np

from biomm.methods.enrichment import compute_effect_log_odds
from biomm.methods.stacked.modules import MODULES_PER_CATEGORY, Modules
from biomm.methods.stacked.ridge import FoldBatch, fit_ridge_paths
from biomm.methods.stacked.stacking import fit_shrunken_slope
from biomm.stats.logistic import compute_sigmoid

MAX_CROSSED_CATEGORIES = 2000  # whose first modules are tested in all pairs
BLOCK_ROW_COUNT = 128
MAX_INTERACTIONS = 20
MIN_LOG_ODDS = -1  # of the top pair in all samples; below it, the folds are not searched
MIN_RELATIVE_VARIANCE = 0.05
PRODUCT_PENALTY = 10


class Interactions(NamedTuple):
    pairs: np.ndarray  # (pair_count, 2): indices of modules, counted over all categories
    log_odds: np.ndarray  # of a true effect of each pair's product, in descending order


class ProductModel(NamedTuple):
    pairs: np.ndarray
    weights: np.ndarray  # of each pair's product
    out_of_fold: np.ndarray  # (sample_count,)


def _compute_product_z_scores(
    first: np.ndarray, second: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """Return the z-score of the centered product of each row of `first` with each of `second`."""
    squared_contrast = np.square(contrast)
    means = first @ second.mT / len(contrast)
    variances = (np.square(first) * squared_contrast) @ np.square(second).mT
    variances += means * (means - 2 * (first * squared_contrast) @ second.mT)
    return (first * contrast) @ second.mT / np.sqrt(np.maximum(variances, 1e-6))


def _test_within_categories(scores: np.ndarray, contrast: np.ndarray, scale: float) -> Interactions:
    """Test all pairs of one category's modules, and their squares."""
    first, second = np.triu_indices(MODULES_PER_CATEGORY)
    z_scores = _compute_product_z_scores(scores, scores, contrast)[:, first, second].ravel()
    offsets = MODULES_PER_CATEGORY * np.arange(len(scores))[:, None]
    pairs = np.column_stack([(offsets + first).ravel(), (offsets + second).ravel()])
    return Interactions(pairs, compute_effect_log_odds(z_scores / scale, len(z_scores)))


def _test_across_categories(modules: Modules, contrast: np.ndarray, scale: float) -> Interactions:
    """Test pairs of first modules, and return each one's best partner among the earlier ones."""
    crossed = np.argsort(-modules.variance_fractions, kind="stable")[:MAX_CROSSED_CATEGORIES]
    scores = modules.scores[crossed, 0]
    partners = np.zeros(len(scores), int)
    z_scores = np.zeros(len(scores))
    for start in range(0, len(scores), BLOCK_ROW_COUNT):
        rows = slice(start, start + BLOCK_ROW_COUNT)
        block = np.abs(_compute_product_z_scores(scores[rows], scores[: rows.stop], contrast))
        block[:, start:] = np.tril(block[:, start:], -1)
        partners[rows], z_scores[rows] = block.argmax(axis=1), block.max(axis=1)
    pairs = MODULES_PER_CATEGORY * np.column_stack([crossed[partners], crossed])
    pair_count = max(len(scores) * (len(scores) - 1) // 2, 1)
    return Interactions(pairs[1:], compute_effect_log_odds(z_scores[1:] / scale, pair_count))


def find_interactions(
    modules: Modules, contrast: np.ndarray, sample_groups: np.ndarray
) -> Interactions:
    """Return the pairs of modules whose products are most strongly associated with `contrast`."""
    # The null standard deviation of a z-score, if a product is constant within sample groups.
    scale = max(float(np.linalg.norm(np.bincount(sample_groups, contrast))), 1)
    contrast = contrast.astype(np.float32)
    within = _test_within_categories(modules.scores, contrast, scale)
    across = _test_across_categories(modules, contrast, scale)
    log_odds = np.concatenate([within.log_odds, across.log_odds])
    top = np.argsort(-log_odds, kind="stable")[:MAX_INTERACTIONS]
    return Interactions(np.vstack([within.pairs, across.pairs])[top], log_odds[top])


def fit_product_model(modules: Modules, folds: FoldBatch) -> tuple[Interactions, ProductModel]:
    """Predict the one target of `folds` from products, which each fold selects again.

    Returns the top pairs in all samples, and a model that is empty unless it clearly predicts.
    """
    contrasts = folds.compute_contrasts()[:, 0]
    sample_count = contrasts.shape[1]
    interactions = find_interactions(modules, contrasts[-1], folds.sample_groups)
    empty = ProductModel(np.empty((0, 2), int), np.empty(0), np.zeros(sample_count))
    if interactions.log_odds[0] < MIN_LOG_ODDS:
        return interactions, empty

    selections = [find_interactions(modules, row, folds.sample_groups) for row in contrasts[:-1]]
    pairs, log_odds = map(np.array, zip(*selections, interactions, strict=True))
    variances = compute_sigmoid(log_odds)
    variances[variances < MIN_RELATIVE_VARIANCE * variances[:, :1]] = 0
    variances = (variances / variances.sum(axis=1, keepdims=True))[:, None]
    products = modules.scores.reshape(-1, sample_count)[pairs].prod(axis=2, dtype=float)
    paths = fit_ridge_paths(
        lambda vectors: (vectors @ products.mT * variances) @ products, folds, [PRODUCT_PENALTY]
    )
    out_of_fold = paths.out_of_fold[0, 0]
    slope = fit_shrunken_slope(out_of_fold, folds.targets[-1, 0], folds)
    if not slope:
        return interactions, empty
    weights = slope * variances[-1, 0] * (products[-1] @ paths.dual_coefficients[-1, 0, 0])
    is_used = weights != 0
    return interactions, ProductModel(pairs[-1, is_used], weights[is_used], slope * out_of_fold)
