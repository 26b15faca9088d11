import numpy as np
import pytest
from evaluation_helpers import BIOMM
from scipy import stats

from benchmarks.scenarios import AllFeatures, prepare_scenario
from benchmarks.studies import DEFAULT_ADJUSTMENT, PAPER_ADJUSTMENT
from biomm.evaluation.confounding import build_confounding_table, compute_partial_association
from biomm.evaluation.metrics import build_metrics_table
from biomm.simulation.scenarios import simulate_study


def audit_forest(study, adjustment):
    scenario = prepare_scenario(study, adjustment)
    results = {BIOMM: scenario.run_method(AllFeatures("forest"))}
    cohorts = [scenario.test_cohort]
    (row,) = build_metrics_table(results, cohorts, permutation_count=0, seed=0).itertuples()
    return row.auc, row.balanced_auc, build_confounding_table(results, cohorts)["flagged"].any()


@pytest.mark.slow
def test_build_confounding_table_flags_the_residual_confounding_of_the_papers_adjustment():
    studies = [
        simulate_study(
            seed, "none", confounding=1, sample_counts=(600, 800), site_count=1500, set_count=4
        )
        for seed in range(4)
    ]
    paper_auc, paper_balanced_auc, flagged_fraction = np.mean(
        [audit_forest(study, PAPER_ADJUSTMENT) for study in studies], axis=0
    )
    default_auc, default_balanced_auc, _ = np.mean(
        [audit_forest(study, DEFAULT_ADJUSTMENT) for study in studies], axis=0
    )
    assert paper_auc > max(0.6, default_auc + 0.03)
    assert flagged_fraction == 1
    assert [paper_balanced_auc, default_balanced_auc] == pytest.approx([0.5, 0.5], abs=0.03)


def test_compute_partial_association_ignores_a_column_that_the_outcome_determines():
    rng = np.random.default_rng(0)
    labels = (np.arange(60) % 3 == 0).astype(float)
    covariate = rng.normal(size=60) + labels
    scores = rng.normal(size=60) - covariate
    residuals = [
        values - np.polyval(np.polyfit(labels, values, 1), labels) for values in (scores, covariate)
    ]
    expected = stats.pearsonr(*residuals).statistic
    t_statistic = expected * np.sqrt(57 / (1 - expected**2))
    correlations, p_values = compute_partial_association(
        np.array([scores, labels]), np.column_stack([covariate, 1 - labels]), labels[:, None]
    )
    assert correlations == pytest.approx([expected, 0])
    np.testing.assert_allclose(p_values, [2 * stats.t.sf(abs(t_statistic), 57), 1])
