import numpy as np
import pandas as pd
import pytest
from evaluation_helpers import BIOMM, create_cohort, create_labels

from biomm.data.categories import Categories
from biomm.evaluation.cohort import EvaluationCohort
from biomm.evaluation.competitive import build_groupings_table
from biomm.evaluation.ranking import build_replication_table, find_near_copies, rank_categories
from biomm.io.frames import write_result
from biomm.methods import Predictor
from biomm.methods.base import FitDiagnostics
from biomm.methods.results import MethodResult


def test_find_near_copies_returns_the_higher_ranked_category():
    categories = Categories.from_mapping({"a": range(10), "b": range(4, 12), "c": range(11, 30)})
    near_copies = find_near_copies(categories, order=np.array([0, 1, 2]))
    assert near_copies.original_indices.tolist() == [-1, 0, -1]


def test_rank_categories_uses_the_best_output():
    diagnostics = FitDiagnostics(ranking_scores=np.array([[2, 2], [0, 3], [1, 0]]))
    assert rank_categories(diagnostics).tolist() == [1, 0, 2]


@pytest.mark.parametrize("outcome_name", ["binary", "continuous"])
def test_build_replication_table_writes_no_zero_p_value(outcome_name, tmp_path):
    labels = np.arange(4000.0) % (2 if outcome_name == "binary" else 100)
    samples = pd.DataFrame(index=range(len(labels)))
    cohort = EvaluationCohort.create("test", samples, samples, labels, outcome_name)
    scores = np.array([labels, -labels])[..., None]
    result = MethodResult(scores[0], FitDiagnostics(ranking_scores=np.ones((2, 1))), scores)
    categories = Categories.from_mapping({"perfect": [0], "inverted": [1]})
    table = build_replication_table({Predictor("biomm", "forest"): result}, categories, [cohort])
    write_result(tmp_path / "replication.tsv", table)
    perfect = pd.read_table(tmp_path / "replication.tsv").iloc[0]
    assert 0 < perfect["p_value"] <= perfect["fdr"] < 1e-100
    assert perfect["replicated_fraction"] == 0.5


@pytest.mark.parametrize("outcome_name", ["binary", "continuous"])
def test_a_batch_effect_neither_replicates_nor_lifts_the_real_grouping(outcome_name):
    rng = np.random.default_rng(0)
    plates = np.arange(200) % 2
    liability = 1.5 * plates - 0.75 + rng.normal(size=200)
    table = pd.DataFrame({"plate": plates, "label": create_labels(liability, outcome_name)})
    cohort = create_cohort(table, outcome_name=outcome_name)
    scores = (3 * plates + rng.normal(size=(2, 200)))[..., None]
    result = MethodResult(scores[0], FitDiagnostics(ranking_scores=np.ones((2, 1))), scores)
    arguments = ({BIOMM: result}, Categories.from_mapping({"a": [0], "b": [1]}), [cohort])
    assert build_replication_table(*arguments)["fdr"].max() < 1e-4
    assert build_replication_table(*arguments, ["plate"])["fdr"].min() > 0.05
    null_value = cohort.evaluator.adjusted_metric.null_value
    assert build_groupings_table(scores, [cohort])["real"].item() > null_value + 0.2
    actual = build_groupings_table(scores, [cohort], ["plate"])["real"].item()
    assert actual == pytest.approx(null_value, abs=0.12)


def test_replication_is_undefined_if_the_batch_determines_the_outcome():
    labels = np.arange(40) % 2
    cohort = create_cohort(pd.DataFrame({"plate": labels, "label": labels}))
    scores = labels[None, :, None]
    result = MethodResult(scores[0], FitDiagnostics(ranking_scores=np.ones((1, 1))), scores)
    categories = Categories.from_mapping({"a": [0]})
    table = build_replication_table({BIOMM: result}, categories, [cohort], ["plate"])
    assert table[["p_value", "fdr", "replicated_fraction"]].isna().all(axis=None)
