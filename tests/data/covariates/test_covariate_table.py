import numpy as np
import pandas as pd
import pytest

from biomm.data.covariates.measured import mask_impossible_ages
from biomm.data.covariates.table import impute_ages
from biomm.utils.qc_log import QcLog


def test_impute_ages_calibrates_clock():
    expected = pd.Series(np.linspace(20, 80, 30))
    recorded = expected.mask(expected.index == 0, 891).mask(expected.index == 9)
    qc_log = QcLog()

    ages = impute_ages(mask_impossible_ages(recorded, qc_log), 5 + 0.8 * expected, qc_log)

    assert ages.tolist() == pytest.approx(expected.tolist())
    assert [(record.item, record.action, record.code) for record in qc_log.records] == [
        ("0", "flagged", ""),
        ("0", "imputed", "age_from_clock"),
        ("9", "imputed", "age_from_clock"),
    ]
