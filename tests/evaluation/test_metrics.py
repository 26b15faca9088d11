from dataclasses import replace

import numpy as np
from evaluation_helpers import BIOMM, create_cohort, create_result

from biomm.evaluation.metrics import build_metrics_table, compute_refit_p_values
from biomm.methods.results import MethodResult
from biomm.simulation.samples import simulate_samples


def test_build_metrics_table_has_no_balanced_auc_without_covariate_overlap():
    table = simulate_samples(np.random.default_rng(0), 200)
    table["age"] = table["age"].clip(20, 49) + 40 * table["label"]
    results = {BIOMM: create_result(table["age"] / 100)}
    cohorts = [create_cohort(table, ["age"])]
    (row,) = build_metrics_table(results, cohorts, permutation_count=99, seed=0).itertuples()
    assert row.auc == 1
    assert np.isnan([row.balanced_auc, row.p_value]).all()


def test_compute_refit_p_values_scores_each_refit_against_its_own_outcome():
    rng = np.random.default_rng(0)
    cohort = replace(create_cohort(simulate_samples(rng, 100)), is_cross_validated=True)
    permuted_outcomes = cohort.outcome.draw_permutations(cohort.design, 3, rng)
    refits = rng.random((3, 100, 1))
    refits[1] = permuted_outcomes[1].compute_targets()  # the only refit above the observed AUC
    observed = cohort.outcome.compute_targets() + rng.normal(0, 0.5, (100, 1))
    results = {BIOMM: MethodResult(observed, permuted_predictions=refits)}
    assert compute_refit_p_values(results, cohort, permuted_outcomes).tolist() == [2 / 4]
    assert np.isnan(compute_refit_p_values(results, cohort, [])).all()
