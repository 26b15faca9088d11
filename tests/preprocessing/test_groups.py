import numpy as np
import pandas as pd
import pytest
from small_studies import create_small_biomm

from benchmarks.real_cohorts import read_real_cohort
from benchmarks.studies import prepare_splits
from biomm import InputError
from biomm.data.categories import Categories
from biomm.data.dataset import Dataset
from biomm.data.duplicates import find_duplicate_pairs
from biomm.data.matrix import ArrayMatrix
from biomm.methods.results import run_method
from biomm.methods.stacked.method import Stacked
from biomm.outcomes import BinaryOutcome
from biomm.preprocessing.config import CrossValidationConfig
from biomm.preprocessing.groups import CohortSamples, assign_sample_groups
from biomm.stats.auc import compute_auc
from biomm.utils.qc_log import QcLog


def create_cohort(name, values, **columns):
    index = [f"{name}{index}" for index in range(values.shape[1])]
    return CohortSamples(name, ArrayMatrix(values), pd.DataFrame(columns, index, dtype="string"))


def add_noise(values, relative_scale, rng):
    scales = relative_scale * np.nanstd(values, axis=1, keepdims=True)
    return values + scales * rng.normal(size=values.shape)


def test_declared_groups_and_duplicates_are_joined_within_each_cohort():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 300, 20))
    first[:, 2] = first[:, 1] + rng.normal(0, 0.2, 300)
    families = ["x", "X ", *[None] * 18]
    qc_log = QcLog()
    cohorts = [
        create_cohort("a", first, family=families),
        create_cohort("b", second, family=families),
    ]
    codes = assign_sample_groups(cohorts, "family", qc_log)
    assert codes.tolist() == [0, 0, 0, *range(1, 18), 18, *range(18, 37)]
    assert [record.item for record in qc_log.records] == ["near-duplicates", "a1 = a2"]


def test_a_near_duplicate_across_cohorts_is_rejected_despite_a_batch_shift():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 300, 40))
    second[:, 7] = first[:, 3] + rng.normal(0, 0.3, 300)
    second = 2 * second + rng.normal(0, 3, (300, 1))
    with pytest.raises(InputError, match="in both cohorts, a and b: 'a3 = b7'"):
        assign_sample_groups([create_cohort("a", first), create_cohort("b", second)], None, QcLog())


@pytest.mark.parametrize("seed", range(10))
def test_distinct_simulated_samples_are_not_duplicates(seed):
    rng = np.random.default_rng(seed)
    feature_count = rng.integers(20, 200)
    sample_count = rng.integers(15, 300)
    structure = rng.normal(size=(feature_count, 3)) @ rng.normal(size=(3, sample_count))
    values = structure + rng.normal(size=structure.shape)
    assert not len(find_duplicate_pairs([ArrayMatrix(values)]))


@pytest.mark.parametrize(
    "names",
    [
        ["arthritis"],
        ["brain/plate244", "brain/plates289_315"],
        ["breast/scanb", "breast/tcga"],
        ["ancestry/hapmap3", "ancestry/kg_phase1"],
    ],
)
def test_distinct_real_people_are_not_duplicates_but_remeasured_ones_are(data, names):
    frames = [read_real_cohort(name)[0] for name in names]
    features = frames[0].index.intersection(frames[-1].index)
    matrices = [frame.loc[features].to_numpy() for frame in frames]
    assert not len(find_duplicate_pairs(list(map(ArrayMatrix, matrices))))
    repeated = add_noise(np.tile(matrices[0][:, :60], 2), 0.5, np.random.default_rng(0))
    pairs = find_duplicate_pairs([ArrayMatrix(repeated)]).tolist()
    assert all([index, index + 60] in pairs for index in range(60))


@pytest.mark.parametrize(
    "method", [create_small_biomm("forest"), Stacked()], ids=["biomm", "stacked"]
)
def test_people_measured_twice_stay_at_chance_in_every_fold_and_bootstrap(method):
    aucs = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        values = add_noise(np.tile(rng.normal(size=(300, 60)), 2), 0.3, rng)
        labels = np.tile(rng.permutation(60) % 2, 2).astype(float)
        groups = assign_sample_groups([create_cohort("a", values)], None, QcLog())
        folds = CrossValidationConfig(folds=3, repeats=1)
        splits = prepare_splits(
            [Dataset.from_matrix(values)],
            BinaryOutcome(labels),
            cross_validation=folds,
            sample_groups=groups,
        )
        categories = Categories.from_mapping({"a": range(150), "b": range(150, 300)})
        _, result = run_method(method, splits, categories, seed)
        scores = (result.predictions, result.diagnostics.category_scores[0])
        aucs.append([compute_auc(column[:, 0], labels) for column in scores])
    assert np.mean(aucs, axis=0) == pytest.approx([0.5, 0.5], abs=0.12)
