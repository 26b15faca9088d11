import numpy as np
import pandas as pd
import pytest

from biomm.data.covariates.design import encode_covariates
from biomm.data.dataset import Dataset
from biomm.preprocessing.adjustment import adjust_cohort, build_design, fit_adjustment
from biomm.preprocessing.config import AdjustmentConfig
from biomm.preprocessing.residualization import Residualizer


@pytest.mark.parametrize(("pcs", "standardize"), [(0, False), (3, False), (3, True)])
def test_own_and_frozen_adjustments_match_least_squares(monkeypatch, pcs, standardize):
    monkeypatch.setattr("biomm.io.store.BLOCK_VALUE_COUNT", 1000)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"age": rng.normal(50, 9, 60), "site": rng.choice(list("abc"), 60), "constant": 1.0}
    )
    table["plate"] = "p"
    table["months"] = 12 * table["age"]
    values = rng.random((200, 60)) + rng.normal(size=(200, 3)) @ rng.normal(size=(3, 60))
    values[5, :4] = np.nan
    data = Dataset.from_matrix(values, encode_covariates(table))
    config = AdjustmentConfig(pcs=pcs, standardize=standardize)
    design = build_design(data, config, "cohort")

    values[5, :4] = values[5, 4:].mean()
    scores = np.linalg.svd(values - values.mean(axis=1, keepdims=True))[2][:pcs].T
    terms = np.column_stack(
        [np.ones(60), table["age"], table["site"] == "b", table["site"] == "c", scores]
    )
    expected = values - (terms @ np.linalg.lstsq(terms, values.T)[0]).T
    if standardize:
        expected /= expected.std(axis=1, keepdims=True)
    frozen = fit_adjustment(data, config, design).transform(data)
    for adjusted in (adjust_cohort(data, config, design), frozen):
        actual = np.vstack([block for _, block in adjusted.features.iter_blocks()])
        np.testing.assert_allclose(actual, expected, atol=3e-5)


def test_rounding_error_is_not_scaled_up_into_a_feature():
    design = np.random.default_rng(0).normal(size=(50, 2))
    values = np.array([np.full(50, 0.731), 0.5 + 0.01 * design[:, 0]], np.float32)
    assert not Residualizer.fit(design, 50, standardize=True).decompose(values).residuals.any()
