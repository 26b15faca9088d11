import numpy as np
import pytest

from biomm.stats.meta_analysis import fit_random_effects

# The BCG vaccine trials of Colditz et al. (1994): cases and non-cases, vaccinated and not.
BCG_COUNTS = np.array(
    [
        [4, 6, 3, 62, 33, 180, 8, 505, 29, 17, 186, 5, 27],
        [119, 300, 228, 13536, 5036, 1361, 2537, 87886, 7470, 1699, 50448, 2493, 16886],
        [11, 29, 11, 248, 47, 372, 10, 499, 45, 65, 141, 3, 29],
        [128, 274, 209, 12619, 5761, 1079, 619, 87892, 7232, 1600, 27197, 2338, 17825],
    ]
)


def test_bcg_trials_agree_with_metafor():
    cases = BCG_COUNTS[::2]
    totals = cases + BCG_COUNTS[1::2]
    log_risk_ratios = np.subtract(*np.log(cases / totals))
    actual = fit_random_effects(log_risk_ratios, (1 / cases - 1 / totals).sum(axis=0))
    # metafor 3.8-1: rma(yi, vi, test = "adhoc"), and its predict().
    expected = {
        "estimate": -0.714532342,
        "low": -1.10844371,
        "high": -0.320620971,
        "prediction_low": -1.99601683,
        "prediction_high": 0.56695215,
        "p_value": 0.0019200151,
        "tau2": 0.313243258,
        "i2": 0.922213845,
        "q": 152.233008,
        "q_p_value": 1.99676459e-26,
    }
    assert actual._asdict() == pytest.approx(expected, rel=1e-6, abs=0)


def test_equal_estimates_keep_the_common_effect_variance():
    actual = fit_random_effects(np.full(2, 0.3), np.full(2, 0.02))
    assert (actual.tau2, actual.i2, actual.q_p_value) == pytest.approx((0, 0, 1))
    assert actual.high == pytest.approx(0.3 + 12.7062 * 0.1, abs=1e-4)
    assert np.isnan(actual.prediction_low)


def test_dependent_studies_hold_the_level():
    """Under the null hypothesis, k cohorts that train each other correlate at 1 / (k - 1)."""
    count = 20
    covariance = np.eye(count) + (1 - np.eye(count)) / (count - 1)
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(count), covariance, 150)
    rates = [
        np.mean([fit_random_effects(row, np.ones(count), mask).p_value < 0.05 for row in draws])
        for mask in (np.ones(count, bool), None)
    ]
    assert rates[0] <= 0.06 < rates[1]
