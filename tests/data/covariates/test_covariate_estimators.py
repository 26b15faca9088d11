import numpy as np
import pandas as pd
import pytest

from biomm.data.covariates.estimators import (
    ESTIMATORS,
    estimate_age,
    estimate_cell_proportions,
    estimate_smoking,
)
from biomm.data.covariates.references import read_references
from biomm.utils.errors import InputError

REFERENCE_FILES = {
    "smoking": "Illig_data.RData",
    "cells": "modelBloodCoef.rda",
    "clock": "13059_2013_3156_MOESM23_ESM.csv",
}
ORACLE_NAMES = {"smoking": "smoking_{}", "cells": "cells_{}_minfi600", "clock": "clocks_{}"}


def read_oracle(data, estimator):
    """Return the betas, the expected estimates and the reference table."""
    template = f"oracles/{ORACLE_NAMES[estimator]}.tsv.gz"
    betas = pd.read_table(data / template.format("betas"), index_col=0)
    expected = pd.read_table(data / template.format("expected"), index_col=0)
    references = read_references({estimator: data / "upstream" / REFERENCE_FILES[estimator]})
    return betas, expected.loc[betas.columns], references[estimator]


def test_estimate_smoking_matches_oracle(data):
    betas, expected, reference = read_oracle(data, "smoking")
    scores = estimate_smoking(betas, reference)["estimated_smoking"]
    assert scores.tolist() == pytest.approx(expected["score"].tolist(), abs=1e-10)


def test_estimate_cell_proportions_matches_oracle(data):
    betas, expected, reference = read_oracle(data, "cells")
    proportions = estimate_cell_proportions(betas, reference).to_numpy()
    assert proportions == pytest.approx(expected[reference.columns].to_numpy(), abs=1e-4)


def test_estimate_age_matches_oracle(data):
    betas, expected, reference = read_oracle(data, "clock")
    # The oracle counts a missing beta as 0, and rounds the intercept.
    ages = estimate_age(betas.reindex(reference.index).fillna(0), reference)["clock_age"]
    assert (ages + 0.0103).tolist() == pytest.approx(expected["horvath2013"].tolist(), abs=0.01)


@pytest.mark.parametrize("estimator", ORACLE_NAMES)
def test_estimators_reject_low_coverage_and_other_scales(data, estimator):
    betas, _, reference = read_oracle(data, estimator)
    for invalid_betas, message in [
        (betas[::2], "needs 80% of its"),
        (np.log2(betas.clip(0.01) / (1 - betas).clip(0.01)), "M-values"),
        (betas * 9000, "intensities"),
    ]:
        with pytest.raises(InputError, match=message):
            ESTIMATORS[estimator](invalid_betas, reference)
