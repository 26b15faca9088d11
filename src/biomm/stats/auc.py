"""The weighted AUC, and its variance from the influence function.

With equal weights and no sample groups, the variance is that of DeLong et al. (1988).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biomm.stats.balancing import compute_effective_sample_size
from biomm.stats.variance import INDEPENDENT, TAIL_PROBABILITY, Sampling

SEPARATION_TOLERANCE = 1e-12


class AucInfluence(NamedTuple):
    auc: float
    influence: np.ndarray  # (sample_count,): its sum of squares is the variance of `auc`
    shares: np.ndarray  # (sample_count,): each sample's share of its class's weight
    is_case: np.ndarray
    null_standard_error: float  # of a score without ties that is independent of the labels


def _compute_fraction_below(
    scores: np.ndarray, reference_scores: np.ndarray, reference_weight: np.ndarray
) -> np.ndarray:
    """Return the weighted fraction of `reference_scores` below each score. A tie counts half."""
    order = np.argsort(reference_scores)
    sorted_scores = reference_scores[order]
    cumulative = np.concatenate([[0], np.cumsum(reference_weight[order])])
    left = np.searchsorted(sorted_scores, scores, side="left")
    right = np.searchsorted(sorted_scores, scores, side="right")
    return (cumulative[left] + cumulative[right]) / (2 * cumulative[-1])


def _compute_placements(
    scores: np.ndarray, is_case: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's fraction of concordant pairs, and its share of its class's weight."""
    case_scores = scores[is_case]
    control_scores = scores[~is_case]
    placements = np.empty(len(scores))
    placements[is_case] = _compute_fraction_below(case_scores, control_scores, weights[~is_case])
    placements[~is_case] = 1 - _compute_fraction_below(
        control_scores, case_scores, weights[is_case]
    )
    return placements, weights / np.where(is_case, weights[is_case].sum(), weights[~is_case].sum())


def _order_by_stratum(scores: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return keys that sort by stratum and then by score, so that one search serves all strata."""
    return strata * len(scores) + np.searchsorted(np.sort(scores), scores)


def compute_auc_influence(
    scores: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> AucInfluence:
    """Return the AUC of `scores` for the label 1, and each sample's influence on it."""
    weights = np.ones(len(labels)) if sample_weight is None else sample_weight
    is_case = labels == 1
    placements, shares = _compute_placements(scores, is_case, weights)
    auc = float(np.average(placements[is_case], weights=weights[is_case]))
    class_sizes = np.where(is_case, is_case.sum(), (~is_case).sum())
    corrections = np.sqrt(class_sizes / np.maximum(class_sizes - 1, 1))  # Bessel's
    influence = (placements - auc) * shares * corrections
    return AucInfluence(auc, influence, shares, is_case, float(np.sqrt(shares @ shares / 12)))


def compute_stratified_auc_influence(
    scores: np.ndarray, labels: np.ndarray, sample_weight: np.ndarray, strata: np.ndarray
) -> AucInfluence:
    """As `compute_auc_influence`, from pairs within `strata`, each of which has both classes.

    The strata have the weights of Mantel and Haenszel.
    """
    is_case = labels == 1
    strata = np.unique(strata, return_inverse=True)[1]
    stratum_count = strata.max() + 1
    cells = 2 * strata + is_case
    totals = np.bincount(cells, sample_weight).reshape(-1, 2)
    shares = sample_weight / totals.flat[cells]
    # Each earlier stratum adds a weight of 1 below a sample.
    placements = _compute_placements(_order_by_stratum(scores, strata), is_case, shares)[0]
    placements *= stratum_count
    placements -= np.where(is_case, strata, stratum_count - 1 - strata)
    stratum_weights = totals.prod(axis=1) / totals.sum(axis=1)
    squares = np.bincount(cells, np.square(shares)).reshape(-1, 2)
    pair_variance = squares.prod(axis=1) @ np.square(stratum_weights)
    shares *= stratum_weights[strata]
    total_weight = shares[is_case].sum()
    shares /= total_weight
    pair_variance /= total_weight**2
    auc = float(placements[is_case] @ shares[is_case])
    null_variance = (shares @ shares + pair_variance) / 12
    # The influences count each pair's own variance twice, which matters in small strata.
    correction = np.sqrt(null_variance / (null_variance + pair_variance / 4))
    influence = (placements - auc) * shares * correction
    return AucInfluence(auc, influence, shares, is_case, float(np.sqrt(null_variance)))


def average_auc_influences(
    fits: Sequence[AucInfluence], masks: Sequence[np.ndarray]
) -> AucInfluence:
    """Return the mean of several AUCs, each from the samples of its entry of `masks`.

    `is_case` marks the smallest class, which bounds the interval of a perfect separation.
    """
    influences, shares, cases = np.zeros((3, len(fits), len(masks[0])))
    for index, (fit, mask) in enumerate(zip(fits, masks, strict=True)):
        influences[index, mask] = fit.influence
        shares[index, mask] = fit.shares
        cases[index, mask] = fit.is_case
    directions = influences / np.linalg.norm(influences, axis=1, keepdims=True).clip(1e-12)
    correlations = directions @ directions.T
    np.fill_diagonal(correlations, 1)
    null_errors = np.array([fit.null_standard_error for fit in fits]) / len(fits)
    return AucInfluence(
        float(np.mean([fit.auc for fit in fits])),
        influences.mean(axis=0),
        shares.mean(axis=0),
        cases[cases.sum(axis=1).argmin()] == 1,
        float(np.sqrt(max(null_errors @ correlations @ null_errors, 0))),
    )


def compute_auc(
    scores: np.ndarray,
    labels: np.ndarray,
    sample_weight: np.ndarray | None = None,
    strata: np.ndarray | None = None,
) -> float:
    """Return the AUC of `scores` for the label 1.

    With the codes `strata`, only pairs within a stratum count, and it is NaN if there is none.
    """
    weights = np.ones(len(labels)) if sample_weight is None else sample_weight
    is_case = labels == 1
    is_control = ~is_case
    if strata is None:
        below = _compute_fraction_below(scores[is_case], scores[is_control], weights[is_control])
        return float(below @ weights[is_case] / weights[is_case].sum())
    totals = np.bincount(strata, weights)
    control_totals = np.bincount(strata, weights * is_control)
    case_weights = weights[is_case] / totals[strata[is_case]]
    if not (pair_weight := case_weights @ control_totals[strata[is_case]]):
        return np.nan
    keys = _order_by_stratum(scores, strata)
    below = _compute_fraction_below(keys[is_case], keys[is_control], weights[is_control])
    below = (
        below * control_totals.sum() - (control_totals.cumsum() - control_totals)[strata[is_case]]
    )
    return float(below @ case_weights / pair_weight)


def compute_standard_error(influence: np.ndarray, sample_groups: np.ndarray | None = None) -> float:
    """Return the larger of the independent and the cluster-robust standard error."""
    return Sampling(sample_groups).estimate_uncertainty(influence).standard_error


def compute_auc_p_value(fit: AucInfluence, sampling: Sampling = INDEPENDENT) -> float:
    """Return the one-sided p-value against an AUC of 0.5."""
    uncertainty = sampling.estimate_uncertainty(fit.influence, fit.shares)
    return uncertainty.compute_p_value(fit.auc - 0.5, fit.null_standard_error)


def compute_auc_interval(
    fit: AucInfluence, sampling: Sampling = INDEPENDENT
) -> tuple[float, float, float]:
    """Return the AUC and its 95% interval, which is symmetric on the logit scale."""
    auc = fit.auc
    if min(auc, 1 - auc) < SEPARATION_TOLERANCE:
        # Perfect separation has no variance: use the exact binomial bound of the smaller class.
        class_size = min(
            compute_effective_sample_size(sampling.sum_groups(np.where(mask, fit.shares, 0)))
            for mask in (fit.is_case, ~fit.is_case)
        )
        bound = float(TAIL_PROBABILITY ** (1 / class_size))
        return (1.0, bound, 1.0) if auc > 0.5 else (0.0, 0.0, 1 - bound)
    uncertainty = sampling.estimate_uncertainty(fit.influence, fit.shares)
    logit_standard_error = max(
        uncertainty.standard_error / (auc * (1 - auc)),
        4 * fit.null_standard_error * uncertainty.inflation,  # its value at an AUC of 0.5
    )
    odds_factor = np.exp(uncertainty.critical_value * logit_standard_error)
    odds = auc / (1 - auc)
    return auc, float(odds / (odds + odds_factor)), float(odds / (odds + 1 / odds_factor))
