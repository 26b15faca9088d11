import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import create_cohort

from biomm.evaluation.batches import build_batches_table, condition_on_batches
from biomm.simulation.samples import simulate_samples


def test_build_batches_table_flags_only_a_batch_that_is_associated_with_the_outcome():
    table = simulate_samples(np.random.default_rng(0), 120)
    assert not build_batches_table([create_cohort(table)], [], seed=0)["flagged"].item()
    table["label"] = np.arange(120) // 12 % 2
    (row,) = build_batches_table([create_cohort(table)], [], seed=0).itertuples()
    assert (row.batch, row.one_class_levels, row.flagged) == ("Sentrix chip", 10, True)


def test_condition_on_batches_drops_constant_batches_and_pools_singletons():
    table = pd.DataFrame({"label": [0, 1, 1, 1, 0, 1], "slide": list("aabbcd")})
    cohort = condition_on_batches(create_cohort(table), ["slide"])
    assert cohort.is_labeled.tolist() == [True, True, False, False, True, True]
    assert pd.factorize(cohort.batch_codes[0, cohort.is_labeled])[0].tolist() == [0, 0, 1, 1]
    assert condition_on_batches(create_cohort(table), ["plate"]) is None


@pytest.mark.parametrize(
    ("cohort_name", "batch"), [("confounded_plates", "plate"), ("plate244", "slide")]
)
def test_build_batches_table_flags_real_confounded_batches(data, cohort_name, batch):
    table = pd.read_table(data / f"brain/{cohort_name}/samples.tsv", index_col=0)
    assert build_batches_table([create_cohort(table)], [batch], seed=0)["flagged"].item()
