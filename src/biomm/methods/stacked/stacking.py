"""Weight the base models and their penalties by their out-of-fold predictions.

Picking the best of either is mostly noise at a few hundred samples. So both are averaged under a
prior, which the data outweigh as the samples grow.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from biomm.methods.stacked.ridge import PENALTIES, FoldBatch
from biomm.stats.correlation import compute_correlations

# The log-normal prior of the penalty, in decades.
PENALTY_PRIOR_MEAN = 0.15
PENALTY_PRIOR_SCALE = 0.5
SHRINKAGE = 10  # the precision of the stacking weights around their prior, in z-scores squared
MIN_GAIN = 5  # for out-of-fold predictions to count as more than chance, as a squared z-score
MAX_SQUARED_CORRELATION = 1 - 1e-6
MIN_RELATIVE_SCALE = 1e-6  # of predictions, relative to the target; less is rounding error


class Stack(NamedTuple):
    weights: np.ndarray  # models x penalties: of the paths' predictions, for all outputs
    fractions: np.ndarray  # of each model in the stack
    out_of_fold: np.ndarray  # outputs x samples, with weights from the other folds


def _invert_scales(variances: np.ndarray) -> np.ndarray:
    return np.where(variances > MIN_RELATIVE_SCALE**2, variances, np.inf) ** -0.5


def compute_penalty_weights(correlations: np.ndarray, effective_size: float) -> np.ndarray:
    """Return the posterior of the penalty, along the last axis of `correlations`."""
    squares = np.square(correlations.clip(0)).clip(max=MAX_SQUARED_CORRELATION)
    log_prior = -np.square((np.log10(PENALTIES) - PENALTY_PRIOR_MEAN) / PENALTY_PRIOR_SCALE) / 2
    return softmax(log_prior - effective_size / 2 * np.log1p(-squares), axis=-1)


def fit_stacking_weights(
    covariances: np.ndarray, correlations: np.ndarray, prior: np.ndarray, effective_size: float
) -> np.ndarray:
    """Return non-negative weights with sum 1, by least squares that is shrunk toward `prior`.

    `covariances` is that of the models' standardized predictions, and `correlations` are theirs
    with the target.
    """
    prior = prior / prior.sum()
    prior_scale = np.sqrt(prior @ covariances @ prior)
    if not prior_scale:
        return prior
    correlation = max(prior @ correlations / prior_scale, effective_size**-0.5)
    slope = correlation / prior_scale
    noise_variance = 1 - min(correlation**2, MAX_SQUARED_CORRELATION)
    precisions = SHRINKAGE * noise_variance / (effective_size * slope**2 * prior * len(prior))
    factor = np.linalg.cholesky(covariances + np.diag(precisions))
    right_side = np.linalg.solve(factor, correlations + precisions * slope * prior)
    weights = nnls(factor.T, right_side)[0]
    return weights / weights.sum() if weights.any() else prior


def _fit_path_weights(
    predictions: np.ndarray,
    targets: np.ndarray,
    sample_weight: np.ndarray,
    prior: np.ndarray,
    effective_size: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `Stack.weights`, for a stack of variance 1, and `Stack.fractions`."""
    fractions = sample_weight / sample_weight.sum()

    def weight_rows(values: np.ndarray) -> np.ndarray:
        centered = values - (values @ fractions)[..., None]
        return (centered * np.sqrt(fractions)).reshape(*values.shape[:-2], -1)

    target = weight_rows(targets)
    target_scale = np.linalg.norm(target) or 1
    paths = weight_rows(predictions) / target_scale
    target /= target_scale
    weights = _invert_scales(np.square(paths).sum(axis=-1))
    weights *= compute_penalty_weights(weights * (paths @ target), effective_size)
    models = np.vecmat(weights, paths)
    inverse_scales = _invert_scales(np.square(models).sum(axis=-1))[:, None]
    models *= inverse_scales
    model_weights = fit_stacking_weights(models @ models.T, models @ target, prior, effective_size)
    stack_scale = np.linalg.norm(model_weights @ models) or 1
    weights *= inverse_scales * model_weights[:, None] / stack_scale
    return weights, model_weights * (inverse_scales[:, 0] > 0)


def fit_stack(predictions: np.ndarray, prior: np.ndarray, folds: FoldBatch) -> Stack:
    """Stack the out-of-fold `predictions`, models x penalties x outputs x samples.

    The stack has the targets' variance. Its own out-of-fold predictions do not gain from the fit
    of the weights, which is repeated without each fold.
    """
    fits = [
        _fit_path_weights(predictions, folds.targets[-1], weight, prior, folds.effective_size)
        for weight in folds.sample_weight
    ]
    stacks = np.tensordot([weights for weights, _ in fits], predictions, 2)
    return Stack(*fits[-1], folds.select_held_out(stacks))


def fit_slope(scores: np.ndarray, target: np.ndarray, sample_weight: np.ndarray) -> float:
    """Return the least-squares slope of `target` on `scores`; 0 if these are constant."""
    weighted = sample_weight * (scores - np.average(scores, weights=sample_weight))
    return float(weighted @ target / (weighted @ scores or 1))


def fit_shrunken_slope(scores: np.ndarray, target: np.ndarray, folds: FoldBatch) -> float:
    """Return the slope of `target` on the out-of-fold `scores`; 0 unless they clearly predict.

    Folds share samples, so a chance gain recurs in all. The slope is shrunk to the excess.
    """
    sample_weight = folds.sample_weight[-1]
    correlation = compute_correlations(scores[None], target, sample_weight[None]).item()
    gain = folds.effective_size * max(correlation, 0) ** 2 / max(1 - correlation**2, 1e-12)
    if gain <= MIN_GAIN:
        return 0.0
    return fit_slope(scores, target, sample_weight) * (1 - MIN_GAIN / gain)
