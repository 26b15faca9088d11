"""Building blocks of the evaluators' paired tests and permutation tests."""

import numpy as np
from scipy import stats

from biomm.evaluation.base import PairedTest
from biomm.stats.regression import residualize_columns
from biomm.stats.variance import Sampling, Uncertainty

TIE_TOLERANCE = 1e-9


def compute_paired_test(difference: float, uncertainty: Uncertainty) -> PairedTest:
    """Return the two-sided Wald test of `difference`."""
    margin = uncertainty.critical_value * uncertainty.standard_error
    p_value = 2 * uncertainty.compute_p_value(abs(difference))
    return PairedTest(difference, difference - margin, difference + margin, p_value)


def estimate_mean_uncertainty(values: np.ndarray, sampling: Sampling) -> Uncertainty:
    return sampling.estimate_uncertainty((values - values.mean()) / len(values))


def compute_paired_mean_test(differences: np.ndarray, sampling: Sampling) -> PairedTest:
    """Return the Wald test of the mean of the samples' `differences`."""
    return compute_paired_test(differences.mean(), estimate_mean_uncertainty(differences, sampling))


def compare_error_rates(differences: np.ndarray, sampling: Sampling) -> PairedTest:
    """Apply McNemar's exact test to the `differences` of two classifiers' errors.

    It assumes independent samples, so for others its p-value is only a lower bound.
    """
    test = compute_paired_mean_test(differences, sampling)
    p_value = 1.0
    if discordant_count := int(np.count_nonzero(differences)):
        p_value = stats.binomtest(int((differences > 0).sum()), discordant_count).pvalue
    if estimate_mean_uncertainty(differences, sampling).inflation > 1:
        p_value = max(p_value, test.p_value)
    return test._replace(p_value=p_value)


def compute_rank_residuals(
    scores: np.ndarray, design: np.ndarray, sample_weight: np.ndarray | None = None
) -> np.ndarray:
    """Rank each row of `scores` on the unit interval, and regress `design` out of the ranks."""
    ranks = stats.rankdata(scores, axis=1) / scores.shape[1]
    return residualize_columns(ranks.T, design, sample_weight).T


def compute_tail_probabilities(
    observed: np.ndarray, permuted: np.ndarray, inflations: np.ndarray
) -> np.ndarray:
    """Return the upper-tail p-value of each `observed` statistic among its row of `permuted`.

    Each row's spread is multiplied by its entry of `inflations`, because permuting single samples
    understates the variance of dependent ones.
    """
    means = permuted.mean(axis=1, keepdims=True)
    widened = means + (permuted - means) * inflations[:, None]
    is_as_extreme = widened >= observed[:, None] - TIE_TOLERANCE
    return (is_as_extreme.sum(axis=1) + 1) / (permuted.shape[1] + 1)
