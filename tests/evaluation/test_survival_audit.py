"""The audit's generic tables, on labels of two columns."""

import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import BIOMM, create_result

from biomm.evaluation.batches import build_batches_table, condition_on_batches
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.confounding import ALL_COVARIATES, build_confounding_table
from biomm.evaluation.description import build_covariates_table, describe_cohort
from biomm.evaluation.subsets import build_subsets_table
from biomm.outcomes.survival import SurvivalOutcome
from biomm.stats.cox import fit_cox

SAMPLE_COUNT = 400
LOG_HAZARD_RATIO = 0.7  # of age, and of the latent risk


@pytest.fixture(scope="module")
def study():
    """Return a cohort and its latent risks. The plate "late" has almost no follow-up."""
    rng = np.random.default_rng(0)
    ages, risks = rng.normal(size=(2, SAMPLE_COUNT))
    times = rng.exponential(np.exp(-LOG_HAZARD_RATIO * (ages + risks)))
    plates = np.where(np.arange(SAMPLE_COUNT) < 20, "late", rng.choice(["a", "b"], SAMPLE_COUNT))
    limits = np.where(plates == "late", 1e-6, rng.exponential(2, SAMPLE_COUNT))
    labels = np.column_stack([np.minimum(times, limits), times <= limits])
    samples = pd.DataFrame({"plate": plates, "site": risks > 0}).astype("string")
    reference = SurvivalOutcome(labels, horizon=0.5)
    covariates = pd.DataFrame({"age": ages})
    return EvaluationCohort.create("test", samples, covariates, labels, reference), risks


def test_only_a_batch_with_another_hazard_is_flagged(study):
    table = build_batches_table([study[0]], ["plate", "site"], seed=0)
    assert table["flagged"].tolist() == [False, True]
    assert table["one_class_levels"].tolist() == [1, 0]


def test_a_level_without_events_is_left_out(study):
    cohort, risks = study
    is_labeled = condition_on_batches(cohort, ["plate"]).is_labeled
    np.testing.assert_equal(is_labeled, (cohort.samples["plate"] != "late").to_numpy(bool))
    subsets = build_subsets_table({BIOMM: create_result(risks)}, [cohort], ["plate"])
    assert subsets["level"].tolist() == ["a", "b"]
    assert (subsets["c_index_low"] > 0.5).all()


@pytest.mark.parametrize("age_weight", [0, 1])
def test_a_score_is_flagged_only_if_it_contains_the_covariate(study, age_weight):
    cohort, risks = study
    results = {BIOMM: create_result(risks + age_weight * cohort.covariates["age"])}
    leaks = build_confounding_table(results, [cohort]).set_index("covariate")
    assert leaks["flagged"][ALL_COVARIATES] == bool(age_weight)


def test_the_cohort_is_described_by_its_events_and_hazard_ratios(study):
    cohort, _ = study
    assert f", {cohort.outcome.labels[:, 1].sum():.0f} events, " in describe_cohort(cohort)
    (row,) = build_covariates_table([cohort]).to_dict("records")
    (slope,) = fit_cox(cohort.covariates.to_numpy(), cohort.outcome.labels).coefficients
    assert row["effect"] == pytest.approx(np.exp(slope * row["sd"]), rel=1e-3)
    assert 1 < row["effect_low"] < row["effect"] < row["effect_high"]
