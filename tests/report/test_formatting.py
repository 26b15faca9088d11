import numpy as np
import pytest

from biomm.report.formatting import (
    MISSING_TEXT,
    format_estimate,
    format_exact_p_value,
    format_number,
    format_p_value,
    format_significant,
    join_words,
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (-0.001, "0.00"),
        (-0.5, "\N{MINUS SIGN}0.50"),
        (np.int64(1234), "1,234.00"),
        (np.inf, "∞"),
        (None, MISSING_TEXT),
    ],
)
def test_format_number(value, expected):
    assert format_number(value) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0, "< 0.0001"), (0.00123, "0.0012"), (0.5, "0.50"), (np.nan, MISSING_TEXT)],
)
def test_format_p_value(value, expected):
    assert format_p_value(value) == expected


def test_format_estimate():
    assert format_estimate({"r": 0.5}, "r") == "0.50"
    assert format_estimate({"r": 0.5, "r_low": 0.4, "r_high": 0.6}, "r") == "0.50 (0.40 to 0.60)"


@pytest.mark.parametrize(
    ("value", "expected"), [(12345.6, "12,346"), (4.5, "4.50"), (0.012345, "0.0123"), (0, "0")]
)
def test_format_significant(value, expected):
    assert format_significant(value) == expected


def test_format_exact_p_value():
    assert format_exact_p_value(1.24e-30) == "1.2 \N{MULTIPLICATION SIGN} 10⁻³⁰"
    assert format_exact_p_value(0.03) == "0.03"


def test_join_words():
    assert [join_words("abc"[:count]) for count in range(4)] == ["", "a", "a and b", "a, b and c"]
