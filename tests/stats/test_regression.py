import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from biomm.stats.correlation import compute_correlations
from biomm.stats.regression import residualize_columns
from biomm.stats.scaling import Standardizer


@pytest.mark.parametrize("seed", range(5))
def test_residualize_columns_matches_scikit_learn_whatever_the_units(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(50, 3))
    covariates = rng.normal(size=(50, 4))
    weights = rng.exponential(size=50) * (np.arange(50) >= 5)
    expected = values - LinearRegression().fit(covariates, values, weights).predict(covariates)
    redundant = np.column_stack(
        [covariates * [1e-7, 1, 1e7, 1], covariates.sum(axis=1), np.ones(50)]
    )
    np.testing.assert_allclose(residualize_columns(values, redundant, weights), expected, atol=1e-8)


def test_standardizer_matches_scikit_learn_and_maps_a_constant_to_zero():
    values = np.random.default_rng(0).normal(5, 3, (4, 60)).astype(np.float32)
    values[0, :40] = 0.1
    standardizer, training = Standardizer.fit_transform(values[:, :40])
    expected = StandardScaler().fit(values[1:, :40].T).transform(values[1:].T).T
    np.testing.assert_allclose(standardizer.transform(values)[1:], expected, atol=1e-5)
    np.testing.assert_array_equal(standardizer.transform(values)[:, :40], training)
    assert not standardizer.transform(values)[0].any()


def test_compute_correlations_treats_counts_as_repeated_samples():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5, 30))
    target = rng.normal(size=30)
    counts = rng.integers(4, size=30)
    expected = np.corrcoef(np.vstack([target, values]).repeat(counts, axis=1))[0, 1:]
    np.testing.assert_allclose(compute_correlations(values, target, counts[None])[0], expected)
