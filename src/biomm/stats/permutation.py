"""Permute class labels conditionally on covariates (Berrett et al. 2020)."""

import numpy as np

MIXING_ROUNDS = 50


def permute_labels_conditionally(
    labels: np.ndarray,
    propensity_scores: np.ndarray,
    permutation_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return samples x permutations. Random pairs swap labels according to their odds."""
    odds = propensity_scores / (1 - propensity_scores)
    pair_count = len(labels) // 2
    permuted = np.repeat(labels[:, None] == 1, permutation_count, axis=1)
    for _ in range(MIXING_ROUNDS):
        first, second = rng.permutation(len(labels))[: 2 * pair_count].reshape(2, pair_count)
        probability = odds[first] / (odds[first] + odds[second])
        first_is_case = (
            rng.random((pair_count, permutation_count), np.float32) < probability[:, None]
        )
        is_swapped = (permuted[first] != permuted[second]) & (permuted[first] != first_is_case)
        permuted[first] ^= is_swapped
        permuted[second] ^= is_swapped
    return permuted


def permute_classes_conditionally(
    codes: np.ndarray,
    propensity_scores: np.ndarray,
    permutation_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """As `permute_labels_conditionally`, for class indices and scores of samples x classes."""
    class_count = propensity_scores.shape[1]
    pair_count = len(codes) // 2
    offsets = np.arange(pair_count, dtype=np.int32)[:, None] * class_count**2
    permuted = np.repeat(codes[:, None].astype(np.int32), permutation_count, axis=1)
    for _ in range(MIXING_ROUNDS):
        first, second = rng.permutation(len(codes))[: 2 * pair_count].reshape(2, pair_count)
        likelihoods = propensity_scores[first, :, None] * propensity_scores[second, None, :]
        keep_probabilities = likelihoods / (likelihoods + likelihoods.swapaxes(1, 2))
        first_codes, second_codes = permuted[first], permuted[second]
        thresholds = keep_probabilities.astype(np.float32).take(
            offsets + first_codes * class_count + second_codes
        )
        is_swapped = rng.random(thresholds.shape, np.float32) >= thresholds
        changes = (second_codes - first_codes) * is_swapped
        permuted[first] = first_codes + changes
        permuted[second] = second_codes - changes
    return permuted
