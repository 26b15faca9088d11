from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from biomm.evaluation.added_value import build_added_value_table
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.config import EvaluationConfig
from biomm.evaluation.tables import evaluate_predictions
from biomm.methods import Predictor
from biomm.methods.results import MethodResult
from biomm.outcomes import OUTCOME_TYPES

SAMPLE_COUNT = 300
STACKED = Predictor("stacked", "ridge")
EXTERNAL = Predictor("external", "id")
CONFIG = EvaluationConfig(permutations=0)
AGE, FIRST, SECOND, NOISE, ERROR = np.random.default_rng(0).normal(size=(5, SAMPLE_COUNT))
LIABILITY = AGE + FIRST + SECOND + ERROR
OUTCOMES = {
    "binary": OUTCOME_TYPES["binary"]((LIABILITY > 0).astype(float)),
    "continuous": OUTCOME_TYPES["continuous"](LIABILITY),
    "multiclass": OUTCOME_TYPES["multiclass"](1.0 * np.digitize(LIABILITY, [-1, 1]), list("abc")),
    "survival": OUTCOME_TYPES["survival"](
        np.column_stack([np.exp(-LIABILITY), np.arange(SAMPLE_COUNT) % 4 > 0])
    ),
}


def create_cohort(outcome):
    covariates = pd.DataFrame({"age": AGE})
    cohort = EvaluationCohort.create("a", covariates[[]], covariates, outcome.labels, outcome)
    return replace(cohort, has_training=False)


def create_result(outcome, scores, **fields):
    slopes = [-1, 0.2, 1] if outcome.name == "multiclass" else [1]
    predictions = outcome.apply_inverse_link(np.outer(scores, slopes))
    return MethodResult(outcome.merge_outputs(predictions), **fields)


def compute_added_value(outcome, external_scores):
    cohorts = [create_cohort(outcome)]
    results = {
        STACKED: create_result(outcome, FIRST),
        EXTERNAL: create_result(outcome, external_scores),
    }
    tables = evaluate_predictions(results, cohorts, CONFIG, seed=0)
    table = build_added_value_table(results, cohorts, STACKED, tables["metrics"], tables["batches"])
    return table.set_index(["method", "given"])


@pytest.mark.parametrize("outcome_name", OUTCOME_TYPES)
def test_a_noisy_copy_of_the_primary_score_adds_nothing_to_it(outcome_name):
    outcome = OUTCOMES[outcome_name]
    table = compute_added_value(outcome, FIRST + NOISE)
    assert list(table["significant"]) == [True, False, True]
    assert abs(table.loc[("external", "covariates and Stacked"), "gain"]) < 0.02
    table = compute_added_value(outcome, SECOND)
    assert table["significant"].all()
    assert (table["gain"] > 0.03).all()


def test_the_gain_is_that_of_nested_logistic_regressions():
    labels = OUTCOMES["binary"].labels
    row = compute_added_value(OUTCOMES["binary"], SECOND).loc["external", "covariates and Stacked"]
    for column, terms in {
        "without_score": [AGE, FIRST],
        "with_score": [AGE, FIRST, SECOND],
    }.items():
        design = np.column_stack(terms)
        scores = LogisticRegression(alpha=0).fit(design, labels).decision_function(design)
        assert row[column] == pytest.approx(roc_auc_score(labels, scores), abs=1e-3)


@pytest.mark.parametrize("outcome_name", ["binary", "continuous", "survival"])
def test_what_remains_of_an_uncalibrated_score_ignores_its_scale(outcome_name):
    outcome = OUTCOMES[outcome_name]
    first, second = (
        evaluate_predictions(
            {
                STACKED: create_result(outcome, FIRST),
                EXTERNAL: create_result(outcome, scores, is_calibrated=False),
            },
            [create_cohort(outcome)],
            CONFIG,
            seed=0,
        )
        for scores in (SECOND, SECOND / 2 - 1)
    )
    for name in ("metrics", "comparisons"):
        pd.testing.assert_frame_equal(first[name], second[name], atol=1e-3, rtol=1e-3)
    error_column = create_cohort(outcome).evaluator.error_metric.column
    assert list(first["metrics"][error_column].isna()) == [False, True]
