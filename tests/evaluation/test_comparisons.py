import numpy as np
import pytest
from evaluation_helpers import (
    BIOMM,
    CONVENTIONAL,
    create_cohort,
    create_result,
    simulate_drug_scores,
)
from sklearn.metrics import roc_auc_score

from biomm.evaluation.comparisons import build_comparisons_table
from biomm.simulation.samples import simulate_samples


def test_build_comparisons_table_detects_the_better_predictor():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 400)
    informative = simulate_drug_scores(table, rng)
    noise = rng.random(400)
    results = {BIOMM: create_result(informative), CONVENTIONAL: create_result(noise)}
    tests = build_comparisons_table(results, [create_cohort(table)]).set_index("measure")
    expected = roc_auc_score(table["label"], informative) - roc_auc_score(table["label"], noise)
    assert tests["difference"]["auc"] == pytest.approx(expected)
    assert (tests["p_value"] < 0.001).all()
