"""A test cohort's predictions keep their level, on real cohorts."""

import pytest

from benchmarks.level import TASKS, measure_error

pytestmark = pytest.mark.usefixtures("data")


@pytest.mark.parametrize(
    ("name", "max_error"),
    [
        ("brain age", 3.5),
        ("brain age, with sex", 3.5),
        ("brain age, over 55", 3.5),
        ("ER, 12% cases", 0.1),
    ],
)
def test_a_shifted_outcome_keeps_its_level(name, max_error):
    error, is_flagged = measure_error(TASKS[name])
    assert error < max_error
    assert not is_flagged


@pytest.mark.parametrize("name", ["ER, to TCGA", "bladder", "bladder, reversed"])
def test_a_platform_shift_is_still_removed_and_is_flagged(name):
    error, is_flagged = measure_error(TASKS[name])
    assert error <= measure_error(TASKS[name], keep_level=False)[0] + 0.03
    assert is_flagged
