import numpy as np
import pandas as pd
import pytest

from biomm.outcomes.config import OutcomeConfig
from biomm.outcomes.labels import build_label_table


@pytest.mark.parametrize(
    ("values", "config", "expected"),
    [
        (["1.0", "0", "1"], OutcomeConfig(case=1), [1, 0, 1]),
        (["Yes", "no", "YES"], OutcomeConfig(case=True), [1, 0, 1]),
        (["SCZ", "CON", "FEP"], OutcomeConfig(case="scz", exclude=("FEP",)), [1, 0, np.nan]),
        (["1,5", "?", "2"], OutcomeConfig(continuous=True, exclude="?"), [1.5, np.nan, 2]),
    ],
)
def test_build_label_table(values, config, expected):
    table = build_label_table(pd.Series(values), config, source="samples.csv")
    np.testing.assert_equal(table["label"].to_numpy(), expected)


def test_build_label_table_masks_a_missing_value_code_in_a_continuous_outcome():
    values = pd.Series(["41", "-999", "-9", "99"], dtype="string")
    labels = build_label_table(values, OutcomeConfig(continuous=True), "samples.csv")["label"]
    assert labels.dropna().tolist() == [41, -9, 99]
