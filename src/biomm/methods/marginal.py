"""A cheap proxy of the pathway methods, for checks that need hundreds of fits.

It sums the features of the enriched categories, each weighted by its z-score.
"""

import numpy as np

from biomm.data.categories import Categories
from biomm.data.matrix import FeatureMatrix
from biomm.methods.enrichment import (
    broadcast_to_features,
    compute_category_log_odds,
    compute_enrichment_z,
)
from biomm.stats.logistic import compute_sigmoid
from biomm.stats.scaling import Standardizer


def compute_z_scores(
    features: FeatureMatrix, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return z-scores of contrasts x features, and each feature's inverse standard deviation."""
    z_scores = np.empty((len(contrasts), features.feature_count), np.float32)
    inverse_scales = np.empty(features.feature_count, np.float32)
    contrasts = contrasts.astype(np.float32)
    for rows, block in features.iter_blocks():
        standardizer, values = Standardizer.fit_transform(block)
        inverse_scales[rows] = 1 / standardizer.scales
        z_scores[:, rows] = contrasts @ values.T
    return z_scores, inverse_scales


def sum_by_category(values: np.ndarray, categories: Categories) -> np.ndarray:
    return np.add.reduceat(values[categories.members], categories.offsets[:-1], dtype=float)


def compute_marginal_weights(z_scores: np.ndarray, categories: Categories) -> np.ndarray:
    """Return each standardized feature's weight."""
    squares = np.square(z_scores)
    sizes = categories.sizes
    inflation = max(float(squares.mean()), 1.0)
    sums = sum_by_category(squares, categories) / inflation
    enrichment = compute_enrichment_z(sums, sizes, 2 * sizes)
    probabilities = compute_sigmoid(compute_category_log_odds(enrichment))
    expected_excess = probabilities * np.maximum(sums / sizes - 1, 0)
    weights = z_scores * broadcast_to_features(categories, expected_excess, len(z_scores))
    return weights.astype(np.float32)


def compute_linear_scores(
    features: FeatureMatrix, weights: np.ndarray, training_count: int
) -> np.ndarray:
    """Return `weights` @ `features`, standardized over the first `training_count` samples."""
    scores = np.zeros((len(weights), features.sample_count))
    for rows, block in features.iter_blocks():
        scores += weights[:, rows] @ block
    training = scores[:, :training_count]
    scales = training.std(axis=1, keepdims=True).clip(1e-30)
    return (scores - training.mean(axis=1, keepdims=True)) / scales
