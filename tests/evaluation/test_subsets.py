import numpy as np
import pytest
from evaluation_helpers import BIOMM, create_cohort, create_result, simulate_drug_scores

from biomm.evaluation.subsets import build_subsets_table
from biomm.simulation.samples import simulate_samples


def test_build_subsets_table_compares_a_level_of_cases_with_all_controls():
    rng = np.random.default_rng(0)
    table = simulate_samples(rng, 400)
    results = {BIOMM: create_result(simulate_drug_scores(table, rng))}
    subsets = build_subsets_table(results, [create_cohort(table)], ["drug"]).set_index("level")
    assert subsets["auc"].to_dict() == pytest.approx({"on": 1, "off": 0.5}, abs=0.08)
    assert set(subsets["compared"]) == {"against all controls"}
