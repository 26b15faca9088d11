"""The linear base models: a ridge path for each prior, in every inner fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from biomm.data.matrix import FeatureMatrix
from biomm.methods.stacked.kernel import Kernel
from biomm.methods.stacked.priors import NamedPrior
from biomm.methods.stacked.ridge import (
    FoldBatch,
    RidgePaths,
    fit_ridge_paths,
    multiply_rows,
    normalize_rows,
)

SCORE_MODEL_WEIGHT = 1


class LinearTerms(NamedTuple):
    """Coefficients of the standardized features, as `direct` + features @ `dual`."""

    direct: np.ndarray  # outputs x features
    dual: np.ndarray  # outputs x samples


class BaseModel(NamedTuple):
    name: str
    weight: float  # toward which its stacking weight is shrunk
    paths: RidgePaths
    # Adds all folds' fits to LinearTerms, given dual coefficients of folds x outputs x samples.
    add_terms: Callable[[LinearTerms, np.ndarray], None]


def fit_prior_model(
    features: FeatureMatrix, kernel: Kernel, folds: FoldBatch, named_prior: NamedPrior
) -> BaseModel:
    """Fit a ridge regression on all features, with the variances of `named_prior`."""
    name, weight, (rows, variances, common_fractions) = named_prior

    def read_values() -> np.ndarray:
        if not len(rows):
            return np.empty((0, features.sample_count), np.float32)
        return kernel.standardizer.transform(features.read(rows), rows)

    def multiply(vectors: np.ndarray) -> np.ndarray:
        product = common_fractions[:, None, None] * kernel.multiply(vectors)
        if len(rows):
            product += multiply_rows(multiply_rows(vectors, values.T) * variances[:, None], values)
        return product

    def add_terms(terms: LinearTerms, dual_coefficients: np.ndarray) -> None:
        # Read again, so that only one model's features are in memory at a time.
        products = multiply_rows(dual_coefficients, read_values().T)
        terms.direct[:, rows] += (products * variances[:, None]).sum(axis=0)
        terms.dual[:] += (
            np.tensordot(common_fractions, dual_coefficients, 1) / kernel.nonconstant_count
        )

    values = read_values()
    return BaseModel(name, weight, fit_ridge_paths(multiply, folds), add_terms)


def fit_score_model(
    features: FeatureMatrix, kernel: Kernel, folds: FoldBatch, score_weights: np.ndarray
) -> BaseModel:
    """Fit a ridge regression on a few fixed scores. `score_weights` is scores x features."""
    scores = np.zeros((len(score_weights), features.sample_count))
    for rows, block in features.iter_blocks():
        values = kernel.standardizer.transform(block, rows)
        scores += multiply_rows(score_weights[:, rows], values)
    norms = np.linalg.norm(scores, axis=1, keepdims=True)
    scale = np.sqrt(features.sample_count / len(scores))
    weights = scale * score_weights / np.where(norms > 0, norms, np.inf)
    scores = scale * normalize_rows(scores)

    def add_terms(terms: LinearTerms, dual_coefficients: np.ndarray) -> None:
        terms.direct[:] += dual_coefficients.sum(axis=0) @ scores.T @ weights

    paths = fit_ridge_paths(lambda vectors: vectors @ scores.T @ scores, folds)
    return BaseModel("signed feature priors", SCORE_MODEL_WEIGHT, paths, add_terms)
