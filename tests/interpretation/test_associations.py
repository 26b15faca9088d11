import numpy as np
import pandas as pd
import pytest
from scipy import stats

from biomm.evaluation.cohort import EvaluationCohort
from biomm.interpretation.associations import UnadjustedCohort, build_association_tables
from biomm.outcomes.multiclass import MulticlassOutcome
from biomm.preprocessing.cohorts import RawCohort
from biomm.preprocessing.config import AdjustmentConfig

FEATURES = pd.DataFrame({"feature": [f"cg{index}" for index in range(200)]})
SAMPLE_COUNT = 160
CONFIG = AdjustmentConfig(covariates=("age",))


def simulate_cohort(seed, effects):
    """Features 10 to 29 follow age, and 30 to 49 the plate. Both are higher in cases."""
    rng = np.random.default_rng(seed)
    labels = np.arange(SAMPLE_COUNT) % 2.0
    samples = pd.DataFrame(
        {
            "age": rng.normal(50 + 8 * labels, 10),
            "plate": (rng.random(SAMPLE_COUNT) < 0.25 + 0.5 * labels).astype(int),
        },
        [f"{seed}-{index}" for index in range(SAMPLE_COUNT)],
    )
    values = rng.normal(0.5, 0.02, (len(FEATURES), SAMPLE_COUNT))
    values[: len(effects)] += np.outer(effects, labels)
    values[10:30] += 0.003 * samples["age"].to_numpy()
    values[30:50] += 0.06 * samples["plate"].to_numpy()
    return values, samples, labels


def create_cohort(name, *parts, reference="binary"):
    members = [
        RawCohort.create(values, list(FEATURES["feature"]), samples[["age"]], name)
        for values, samples, _ in parts
    ]
    cohorts = [
        EvaluationCohort.create(
            member_name, samples.astype("string"), samples[["age"]], labels, reference
        )
        for member_name, (_, samples, labels) in zip(name.split("+"), parts, strict=True)
    ]
    return UnadjustedCohort.create(EvaluationCohort.pool(cohorts), members, CONFIG)


def test_only_true_effects_are_significant_and_only_shared_ones_replicate():
    cohorts = [
        create_cohort("a", simulate_cohort(0, [0.03, -0.03, 0.03, 0.03])),
        create_cohort("b", simulate_cohort(1, [0.03, -0.03, -0.03, 0])),
        create_cohort("c", (*simulate_cohort(2, [])[:2], np.full(SAMPLE_COUNT, np.nan))),
    ]
    tables = build_association_tables(cohorts, FEATURES, ["plate"])
    table = tables["associations"]
    assert table["effect"][:2].tolist() == pytest.approx([0.03, -0.03], abs=0.008)
    assert (table["fdr"][30:50] < 0.05).all()
    assert np.flatnonzero(table["significant"]).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(table["replicated_b"]).tolist() == [0, 1]
    assert "effect_c" not in table
    inflation = tables["inflation"].set_index("cohort")
    assert inflation["replicated_count"]["b"] == 2
    assert inflation["controlled_inflation"]["a"] == pytest.approx(1, abs=0.3)


def test_an_outcome_that_the_batch_determines_has_no_finding():
    values, samples, labels = simulate_cohort(0, [0.03])
    cohort = create_cohort("a", (values, samples.assign(plate=labels), labels))
    assert not build_association_tables([cohort], FEATURES, ["plate"])["associations"][
        "significant"
    ].any()


def test_an_outlier_in_a_rare_class_is_no_finding():
    values, samples, _ = simulate_cohort(0, [])
    labels = (np.arange(SAMPLE_COUNT) < 8).astype(float)
    values[100, :2] += 0.5
    cohort = create_cohort("a", (values, samples, labels))
    row = build_association_tables([cohort], FEATURES, [])["associations"].iloc[100]
    assert row["fdr"] < 0.001
    assert not row["significant"]


def test_pooled_effects_are_on_the_first_scale_and_ignore_the_cohorts_case_shares():
    first = simulate_cohort(0, [0.03])
    values, samples, labels = simulate_cohort(1, [0.03])
    is_kept = (labels == 1) | (np.arange(SAMPLE_COUNT) < 40)
    second = (100 * values[:, is_kept] + 7, samples[is_kept], labels[is_kept])
    table = build_association_tables([create_cohort("a+b", first, second)], FEATURES, ["plate"])
    assert table["associations"]["effect"][0] == pytest.approx(0.03, abs=0.006)
    assert stats.kstest(table["associations"]["p_value"][50:], "uniform").pvalue > 0.01


def test_several_classes_name_the_most_distinct_one():
    values, samples, _ = simulate_cohort(0, [])
    labels = np.arange(SAMPLE_COUNT) % 3.0
    values[0] -= 0.04 * (labels == 2)
    reference = MulticlassOutcome(labels, ["low", "mid", "high"])
    cohort = create_cohort("a", (values, samples, labels), reference=reference)
    row = build_association_tables([cohort], FEATURES, [])["associations"].iloc[0]
    assert (row["class"], row["significant"]) == ("high", True)
    assert row["effect"] == pytest.approx(-0.04, abs=0.008)
