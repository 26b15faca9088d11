import numpy as np
import pandas as pd
import pytest

from biomm.io.numbers import find_missing_codes
from biomm.io.tables import parse_numbers
from biomm.utils.errors import InputError


def create_column(texts, delimiter=","):
    values = pd.Series(texts, name="dose", dtype="string")
    values.attrs["delimiter"] = delimiter
    return values


@pytest.mark.parametrize(
    ("texts", "delimiter", "expected"),
    [
        (["1,234", "0,5"], "\t", [1.234, 0.5]),
        (["1,234", "1,234,567", "999"], "\t", [1234, 1234567, 999]),
        (["1.234", "2.500,5"], ";", [1234, 2500.5]),
        (["1,234", "2,750"], ";", [1.234, 2.75]),
        (["1.234", "999"], ",", [1.234, 999]),
        (["1.234", "2.750"], "\t", [1.234, 2.75]),
        (["40,5", "33.5", "+2", "1e3"], "\t", [40.5, 33.5, 2, 1000]),
        (["1 234,5", "1'234", "\N{MINUS SIGN}2"], ";", [1234.5, 1234, -2]),
        (["low", None, "inf", "1,2,3", "."], ",", [np.nan] * 5),
        ([], ",", []),
    ],
)
def test_parse_numbers(texts, delimiter, expected):
    np.testing.assert_array_equal(parse_numbers(create_column(texts, delimiter)), expected)


@pytest.mark.parametrize(
    ("texts", "delimiter"),
    [
        (["1,234", "999"], "\t"),
        (["1,234", "999"], ";"),
        (["1,234", "0.5"], "\t"),
        (["1.234", "999"], "\t"),
        (["1.234", "43.152"], ";"),
        (["1.234", "0,5"], "\t"),
    ],
)
def test_parse_numbers_rejects_ambiguous_separator(texts, delimiter):
    with pytest.raises(InputError, match=rf"'dose'.*'{texts[0]}'.*thousands"):
        parse_numbers(create_column(texts, delimiter))


@pytest.mark.parametrize("seed", range(40))
def test_parse_numbers_inverts_formatting(seed):
    rng = np.random.default_rng(seed)
    decimal_count = rng.choice([1, 2, 3, 4])
    expected = np.round(rng.normal(size=30) * 10.0 ** rng.integers(-1, 8, 30), decimal_count)
    separators = [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")][seed % 6]
    translation = str.maketrans(dict(zip(",.", separators, strict=True)))
    texts = [f"{value:,.{decimal_count}f}".translate(translation) for value in expected]
    np.testing.assert_allclose(parse_numbers(create_column(texts, "\t")), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1, 0.9, -999, np.nan], [-999]),
        ([0, 1, 2, -9], [-9]),
        ([0, 50_000, 999, -999, -9999], [-9999, -999]),
        ([-6.2, 5.1, -9], []),
        ([0, 30, 99], []),
        ([0.2, 0.8, 9999], [9999]),
        ([999, 999], []),
    ],
)
def test_find_missing_codes(values, expected):
    assert find_missing_codes(np.array_split(np.array(values), 2)) == expected
