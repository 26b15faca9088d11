import numpy as np
import pandas as pd
import pytest

from biomm.data.covariates.measured import parse_covariate


def parse_texts(texts):
    return parse_covariate(pd.Series(texts, name="x", dtype="string"), categorical=False, source="")


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["Y", "yes", "TRUE"], "yes"),
        (["N", "No", "false"], "no"),
        (["Ex-smoker", "ex_smoker", "ex  smoker"], "ex smoker"),
        (["Köln", "Ko\N{COMBINING DIAERESIS}ln"], "köln"),
    ],
)
def test_parse_covariate_unifies_spellings(spellings, expected):
    assert [parse_texts([spelling]).item() for spelling in spellings] == [expected] * len(spellings)


def test_parse_covariate_keeps_distinct_levels():
    assert parse_texts(["A+", "A-", "A", "F", "N", "T", "T1-2", "T12"]).is_unique


def test_parse_covariate_masks_missing_code():
    np.testing.assert_array_equal(parse_texts(["22.5", "-999", "-9"]), [22.5, np.nan, -9])
