import numpy as np
import pytest

from biomm.feasibility.config import FeasibilityConfig
from biomm.feasibility.problem import EXAMPLES
from biomm.feasibility.tables import build_bound_curves, build_feasibility_table


def test_build_bound_curves_growth_rates():
    table = build_bound_curves(EXAMPLES["breast-cancer"])
    curves = table.query("side == 'sufficient'").groupby("against")["samples"]
    assert np.ptp(np.diff(curves.get_group("irrelevant features"))[2:]) < 50  # logarithmic
    assert np.ptp(np.diff(curves.get_group("hidden subclasses"))) < 1e-6  # linear
    noise_factors = (1 - np.arange(1, 19) / 20) ** 2
    assert np.ptp(curves.get_group("Bayes error from hidden features") * noise_factors) < 1e-6


@pytest.mark.parametrize(
    ("sample_count", "expected"),
    [(100, "below necessary"), (2000, "between"), (10**6, "above sufficient")],
)
def test_build_feasibility_table_classifies_sample_count(sample_count, expected):
    table = build_feasibility_table(sample_count, 400_000, np.full(2000, 800), FeasibilityConfig())
    assert list(table["features"]) == [400_000, 800, 2000]
    assert list(table["verdict"]) == [expected] * 3


def test_build_feasibility_table_splits_delta_among_the_classes():
    arguments = (500, 400_000, np.full(2000, 800))
    actual = build_feasibility_table(*arguments, FeasibilityConfig(delta=0.04), output_count=4)
    for column, delta in {"sufficient": 0.01, "necessary": 0.04}.items():
        expected = build_feasibility_table(*arguments, FeasibilityConfig(delta=delta))
        assert actual[column].equals(expected[column])
