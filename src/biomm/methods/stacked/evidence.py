"""The z-scores of each feature and category, in all inner folds at once."""

from typing import NamedTuple

import numpy as np

from biomm.data.categories import Categories
from biomm.data.dataset import TrainingSet
from biomm.methods.enrichment import compare_with_sign_flips
from biomm.methods.stacked.kernel import Components, Kernel
from biomm.methods.stacked.ridge import FoldBatch, fit_ridge_paths, normalize_rows
from biomm.stats.sign_flips import draw_signs

SIGN_FLIP_COUNT = 200
SCREENING_PENALTY = 3  # of the ridge regression whose coefficients are tested


class Evidence(NamedTuple):
    """What the outcome says about the features and categories.

    Attributes
    ----------
    z_scores : ndarray of shape (feature_count, fold_count, output_count)
        Of each feature by itself.
    ridge_squares : ndarray of shape (feature_count, fold_count)
        The squared z-scores of a ridge regression's coefficients, averaged over the outputs and
        scaled to mean 1. They discount what a feature shares with many others.
    category_z_scores : ndarray of shape (category_count, fold_count, output_count)
        Of the enrichment of `z_scores`, relative to all features.
    category_excess : ndarray of shape (category_count, fold_count, output_count)
        The mean of the squared `z_scores`, above that of all features.
    """

    z_scores: np.ndarray
    ridge_squares: np.ndarray
    category_z_scores: np.ndarray
    category_excess: np.ndarray


def _compute_coefficient_variances(
    projections: np.ndarray, components: Components, sample_count: int
) -> np.ndarray:
    """Return the null variance of each feature's ridge coefficient, up to a common factor.

    `projections` is features x components. All other eigenvalues are replaced by their mean, which
    is small beside the penalty.
    """
    eigenvalues = components.eigenvalues
    other_count = max(sample_count - len(eigenvalues), 1)
    other_eigenvalue = max(sample_count - eigenvalues.sum(), 0) / other_count
    squares = np.square(projections)
    other_squares = np.maximum(sample_count - squares.sum(axis=1), 0)
    return (
        squares @ (eigenvalues + SCREENING_PENALTY) ** -2
        + other_squares / (other_eigenvalue + SCREENING_PENALTY) ** 2
    )


def compute_evidence(
    training: TrainingSet,
    categories: Categories,
    kernel: Kernel,
    components: Components,
    folds: FoldBatch,
    rng: np.random.Generator,
) -> Evidence:
    """Make one pass over the features.

    Contrasts whose signs are flipped, by whole sample groups, estimate the null mean and variance
    of each category's sum, which grow where samples or features are correlated. The null hypothesis
    is competitive: a self-contained one would rank the large categories first under a signal that
    is spread over all features.
    """
    feature_count = training.features.feature_count
    fold_count, output_count, sample_count = folds.targets.shape
    observed_count = fold_count * output_count
    contrasts = folds.compute_contrasts()
    signs = draw_signs(sample_count, SIGN_FLIP_COUNT, rng, training.sample_groups)
    flipped = signs[1:] * contrasts[-1, np.arange(SIGN_FLIP_COUNT) % output_count]
    unit_folds = folds._replace(targets=normalize_rows(folds.targets))  # outputs count equally
    paths = fit_ridge_paths(kernel.multiply, unit_folds, [SCREENING_PENALTY])
    parts = [contrasts, flipped, paths.dual_coefficients, components.vectors]
    vectors = np.vstack([part.reshape(-1, sample_count) for part in parts], dtype=np.float32)
    contrast_count = observed_count + SIGN_FLIP_COUNT

    membership = categories.build_membership_matrix(feature_count).tocsc()
    z_scores = np.empty((feature_count, observed_count), np.float32)
    ridge_squares = np.empty((feature_count, fold_count), np.float32)
    category_sums = np.zeros((len(categories.ids), contrast_count))
    total_sums = np.zeros(contrast_count)
    for rows, block in training.features.iter_blocks():
        products = kernel.standardizer.transform(block, rows) @ vectors.T
        marginal, coefficients, projections = np.hsplit(
            products, [contrast_count, contrast_count + observed_count]
        )
        z_scores[rows] = marginal[:, :observed_count]
        squares = np.square(marginal)
        category_sums += membership[:, rows] @ squares
        total_sums += squares.sum(axis=0)
        pooled = np.square(coefficients).reshape(-1, fold_count, output_count).mean(axis=2)
        variances = _compute_coefficient_variances(projections, components, sample_count)
        ridge_squares[rows] = pooled / variances[:, None].clip(1e-12)
    ridge_squares /= (ridge_squares.sum(axis=0) / kernel.nonconstant_count).clip(1e-30)

    sizes = (membership @ kernel.is_nonconstant.astype(np.float32))[:, None].clip(1)
    mean_squares = total_sums / kernel.nonconstant_count
    enrichment, excess = compare_with_sign_flips(category_sums, mean_squares, sizes, observed_count)
    shape = (-1, fold_count, output_count)
    return Evidence(
        z_scores.reshape(shape), ridge_squares, enrichment.reshape(shape), excess.reshape(shape)
    )
