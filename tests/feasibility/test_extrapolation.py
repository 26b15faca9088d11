import numpy as np
import pytest

from biomm.evaluation import EVALUATORS, get_evaluator
from biomm.feasibility.extrapolation import CURVE_SHAPES, evaluate_curve, extrapolate_curves


@pytest.mark.parametrize("shape", CURVE_SHAPES.values())
def test_extrapolate_curves_recovers_known_curve(shape):
    sample_counts = np.array([50, 100, 200, 400.0])
    new_counts = np.array([1600.0])
    values = evaluate_curve(sample_counts, 2.0, 500, shape)
    (actual,) = extrapolate_curves(sample_counts, values[None], new_counts, shape)
    assert actual == pytest.approx(evaluate_curve(new_counts, 2.0, 500, shape), abs=0.015)


@pytest.mark.parametrize("outcome_name", EVALUATORS)
def test_evaluate_curve_starts_at_null_value(outcome_name):
    null_value = get_evaluator(outcome_name).discrimination_metric.null_value
    assert evaluate_curve(np.zeros(1), 2.0, 500, CURVE_SHAPES[null_value]) == [null_value]
