import numpy as np
import pandas as pd
import pytest

from biomm.preprocessing.covariates import align_covariates
from biomm.utils.qc_log import QcLog

TRAINING = pd.DataFrame(
    {"age": np.linspace(20, 60, 40), "site": ["a", "b", "b", "b"] * 10, "plate": "p"}
)


def align(table):
    qc_log = QcLog()
    return align_covariates(table, TRAINING, qc_log), [record.item for record in qc_log.records]


def test_an_older_cohort_keeps_its_ages():
    encoded, flagged = align(TRAINING.assign(age=TRAINING["age"] + 30, plate="q"))
    np.testing.assert_allclose(encoded[:, 0], TRAINING["age"] + 30)
    assert flagged == []


def test_age_in_months_is_rescaled_and_flagged():
    encoded, flagged = align(TRAINING.assign(age=12 * TRAINING["age"]))
    np.testing.assert_allclose(encoded[:, 0], TRAINING["age"])
    assert flagged == ["age"]


def test_a_new_level_takes_the_training_frequencies_and_is_flagged():
    encoded, flagged = align(TRAINING.assign(site=["a", "c"] * 20))
    assert encoded[:2, 1:3] == pytest.approx(np.array([[1, 0], [0.25, 0.75]]))
    assert flagged == ["site"]
