"""Evidence that a feature or a category has an effect, from z-scores."""

import numpy as np

from biomm.data.categories import Categories

EFFECT_SCALE = 3  # the prior standard deviation of a true effect, in standard errors
EXPECTED_CATEGORY_COUNT = 2  # with a true effect, a priori
MAX_SELECTED_CATEGORIES = 30


def compute_enrichment_z(
    sums: np.ndarray, null_means: np.ndarray, null_variances: np.ndarray
) -> np.ndarray:
    """Convert sums of squared z-scores to z-scores, by the Wilson-Hilferty approximation."""
    degrees_of_freedom = 2 * np.square(null_means) / null_variances
    cube_roots = np.cbrt(sums / null_means)
    return (cube_roots - 1 + 2 / (9 * degrees_of_freedom)) * np.sqrt(4.5 * degrees_of_freedom)


def compute_effect_log_odds(z_scores: np.ndarray, candidate_count: float) -> np.ndarray:
    """Return the posterior log-odds of a true effect, if one in `candidate_count` has one."""
    variance = 1.0 + EFFECT_SCALE**2
    squares = np.square(z_scores, dtype=float)
    return (squares * (1 - 1 / variance) - np.log(variance)) / 2 - np.log(candidate_count)


def compute_category_log_odds(z_scores: np.ndarray) -> np.ndarray:
    """As `compute_effect_log_odds`, one-sided, for the enrichment z-scores of all categories."""
    candidate_count = len(z_scores) / EXPECTED_CATEGORY_COUNT
    log_odds = compute_effect_log_odds(np.maximum(z_scores, 0), candidate_count)
    return log_odds + np.minimum(z_scores, 0)


def broadcast_to_features(
    categories: Categories, values: np.ndarray, feature_count: int
) -> np.ndarray:
    """Return each feature's maximum of `values` over the top categories that contain it."""
    feature_values = np.zeros(feature_count)
    for category_index in np.argsort(-values, kind="stable")[:MAX_SELECTED_CATEGORIES][::-1]:
        feature_values[categories.get_rows(category_index)] = values[category_index]
    return feature_values


def compare_with_sign_flips(
    sums: np.ndarray, mean_squares: np.ndarray, sizes: np.ndarray, observed_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each category's enrichment z-score, and its mean square's excess over the null's.

    Parameters
    ----------
    sums : ndarray of shape (category_count, contrast_count)
        Of the features' squared z-scores. The contrasts after `observed_count` are sign flips.
    mean_squares : ndarray of shape (contrast_count,)
        Over all features.
    sizes : ndarray of shape (category_count, 1)
    observed_count : int
    """
    inflation = np.maximum(mean_squares[:observed_count], 1)
    null_sums = (sums / np.maximum(mean_squares, 1e-9))[:, observed_count:]
    null_means = null_sums.mean(axis=1, keepdims=True)
    null_means = np.where(null_means > 0, null_means, sizes)
    null_variances = np.maximum(null_sums.var(axis=1, keepdims=True), 2 * null_means**2 / sizes)
    observed_sums = sums[:, :observed_count] / inflation
    z_scores = compute_enrichment_z(observed_sums, null_means, null_variances)
    return z_scores, (observed_sums - null_means) / sizes * inflation
