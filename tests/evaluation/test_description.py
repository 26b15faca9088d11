import pandas as pd
import pytest
from evaluation_helpers import create_cohort

from biomm.evaluation.description import describe_cohort


@pytest.mark.parametrize(
    ("outcome_name", "expected"),
    [
        ("binary", "4 samples, 2 cases, 1 controls, 1 without an outcome"),
        ("continuous", "4 samples, 1 without an outcome"),
    ],
)
def test_describe_cohort_counts_classes_and_missing_outcomes(outcome_name, expected):
    table = pd.DataFrame({"label": [1, None, 0, 1]})
    assert describe_cohort(create_cohort(table, outcome_name=outcome_name)) == expected
