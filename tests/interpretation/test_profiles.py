import numpy as np
import pytest
from small_studies import get_labels, simulate_small_study

from benchmarks.scenarios import prepare_scenario
from biomm.evaluation.cohort import EvaluationCohort
from biomm.interpretation.profiles import build_profile_tables
from biomm.methods.stacked.method import Stacked


def build_tables_with_subgroups(seed, subgroup_count):
    """Shift each case in the categories 0 and 1, or with two subgroups in one of them."""
    study = simulate_small_study(seed, "none", sample_counts=(300, 300))
    scenario = prepare_scenario(study)
    labels = np.concatenate([get_labels(study, 0), get_labels(study, 1)])
    subgroups = np.random.default_rng(seed).integers(subgroup_count, size=600)
    for category_index in (0, 1):
        rows = study.categories.get_rows(category_index)[::2]
        shifts = np.where(subgroups == category_index % subgroup_count, 0.9 * labels, 0)
        for matrix, cohort_shifts in zip(
            scenario.split_data.features.parts, np.split(shifts, 2), strict=True
        ):
            matrix.values[rows] += cohort_shifts
    table = study.sample_tables[0]
    training = EvaluationCohort.create("train", table[[]], table[[]], table["label"], "binary")
    tables = build_profile_tables(
        scenario.run_method(Stacked()),
        study.categories,
        scenario.split_data,
        [training, scenario.test_cohort],
        seed=0,
    )
    return tables, study.categories.ids, subgroups[labels == 1]


@pytest.mark.parametrize("seed", range(3))
def test_build_profile_tables_finds_no_subgroup_among_homogeneous_cases(seed):
    tables, _, _ = build_tables_with_subgroups(seed, subgroup_count=1)
    assert tables["subgroups"].empty


@pytest.mark.parametrize("seed", range(3))
def test_build_profile_tables_recovers_planted_subgroups(seed):
    tables, category_ids, true_subgroups = build_tables_with_subgroups(seed, subgroup_count=2)
    subgroups = tables["subgroups"].query("cohort == 'test'")
    assert list(subgroups["subgroup"]) == ["A", "B"]
    assert sorted(subgroups["categories"]) == list(category_ids[:2])
    assert (subgroups["stability"] > 0.8).all()
    assert (subgroups["p_value"] < 0.01).all()
    assert tables["subgroups"].query("cohort == 'train'")["p_value"].isna().all()
    cases = tables["profiles"].drop_duplicates(["cohort", "sample"]).query("label == 1")
    assert abs(np.corrcoef(cases["subgroups"].str.contains("A"), true_subgroups)[0, 1]) > 0.8
