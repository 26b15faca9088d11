import numpy as np
import pytest

from biomm.stats.regression import residualize_columns
from biomm.stats.terms import build_regression_terms, build_spline_terms


@pytest.mark.parametrize("level_count", [3, 4, 6])
def test_build_spline_terms_fits_any_function_of_a_few_values(level_count):
    stages = np.arange(120.0) % level_count
    terms = build_spline_terms(stages[:, None])
    assert residualize_columns(stages % 2, terms).std() < 0.3 * (stages % 2).std()


@pytest.mark.parametrize(("sample_count", "column_count"), [(6, 0), (6, 1), (40, 8), (300, 8)])
def test_build_regression_terms_leaves_degrees_of_freedom(sample_count, column_count):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(sample_count, column_count))
    terms = build_regression_terms(design, rng.normal(size=sample_count))
    rank = np.linalg.matrix_rank(np.column_stack([np.ones(sample_count), terms]))
    assert column_count < rank <= 1 + column_count + 0.2 * sample_count


def test_build_regression_terms_selects_a_product_among_many_covariates():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(300, 8))
    product = design[:, 2] * design[:, 5]
    terms = build_regression_terms(design, product + rng.normal(size=300))
    assert residualize_columns(product, terms).std() < 0.1
