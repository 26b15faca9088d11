import numpy as np
import pytest
from scipy import stats

from biomm.stats.variance import Sampling


def test_estimate_uncertainty_of_a_mean_matches_the_t_test():
    values = np.random.default_rng(0).normal(0.5, 1, 12)
    uncertainty = Sampling().estimate_uncertainty((values - values.mean()) / np.sqrt(12 * 11))
    expected = stats.ttest_1samp(values, 0, alternative="greater")
    assert uncertainty.compute_p_value(values.mean()) == pytest.approx(expected.pvalue)
    assert uncertainty.critical_value == pytest.approx(stats.t.ppf(0.975, 11))


def test_estimate_uncertainty_multiplies_both_sources_of_dependence():
    influence = np.random.default_rng(0).normal(size=50).repeat(3)
    sampling = Sampling(np.arange(50).repeat(3), variance_factor=2)
    assert sampling.estimate_uncertainty(influence).inflation ** 2 == pytest.approx(6 * 50 / 49)
