import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from biomm.evaluation import get_evaluator
from biomm.evaluation.meta_analysis import build_meta_analysis_table


def summarize(column, intervals, outcome_name="binary", tested_by="test cohort"):
    metrics = pd.DataFrame(intervals, columns=[column, f"{column}_low", f"{column}_high"])
    metrics = metrics.assign(method="stacked", learner="ridge", tested_by=tested_by)
    return build_meta_analysis_table(metrics, get_evaluator(outcome_name))


@pytest.mark.parametrize(
    ("outcome_name", "column", "invert"),
    [
        ("binary", "auc", expit),
        ("binary", "odds_ratio_per_sd", np.exp),
        ("multiclass", "balanced_auc", expit),
        ("survival", "c_index", expit),
        ("continuous", "r", np.tanh),
        ("continuous", "effect_per_sd", np.positive),
    ],
)
def test_estimates_are_averaged_on_the_metrics_scale(outcome_name, column, invert):
    intervals = invert(np.array([[0.5], [1.0], [2.1]]) + np.array([0, -0.2, 0.2]))
    (row,) = summarize(column, intervals, outcome_name).itertuples()
    assert (row.metric, row.cohorts) == (column, 3)
    assert row.estimate == pytest.approx(invert(1.2))
    # With equal variances, REML subtracts them from the estimates' sample variance.
    assert row.tau2 == pytest.approx(0.67 - (0.2 / 1.959964) ** 2)


def test_cohorts_that_train_each_other_double_the_variance():
    intervals = [[0.7, 0.6, 0.8]] * 3
    margins = [
        logit(summarize("auc", intervals, tested_by=name)["high"].item()) - logit(0.7)
        for name in ("held-out cohort", "test cohort")
    ]
    assert margins[0] / margins[1] == pytest.approx(np.sqrt(2))


def test_a_perfect_auc_counts_and_a_missing_one_does_not():
    (row,) = summarize("auc", [[1, 0.8, 1], [0.9, 0.8, 0.95], [np.nan] * 3]).itertuples()
    assert row.cohorts == 2
    assert 0.9 < row.estimate < 1
    assert summarize("auc", [[1, 0.8, 1], [0.999, 0.9, 0.9999]])[
        "estimate"
    ].item() == pytest.approx(0.999)
    assert summarize("auc", [[0.9, 0.8, 0.95], [np.nan] * 3]).empty
