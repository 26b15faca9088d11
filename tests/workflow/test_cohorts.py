import numpy as np
import pandas as pd
import pytest
from helpers import BIOMM, edit_table, read_result, run_command, run_workflow, write_study

pytestmark = pytest.mark.slow


@pytest.fixture
def config(tmp_path):
    """Two training cohorts on different scales, and a test cohort that is a half of the second."""
    config = write_study(tmp_path, sample_counts=(120, 200), methods=["stacked"])
    samples = pd.read_csv(tmp_path / "b_samples.csv", index_col=0)
    samples[::2].to_csv(tmp_path / "b_samples.csv")
    samples[1::2].to_csv(tmp_path / "c_samples.csv")
    (tmp_path / "c.tsv").write_bytes((tmp_path / "b.tsv").read_bytes())
    edit_table(tmp_path / "b.tsv", lambda table: 500 * table + 40)
    config["cohorts"]["c"] = {"matrix": "c.tsv", "samples": "c_samples.csv"}
    return config | {
        "train": ["a", "b"],
        "adjust": {"covariates": ["age"], "pcs": 1},
        "cross_validation": {"leave_cohort_out": True},
        "competitive": {"groupings": 5},
    }


def test_held_out_cohorts_a_test_cohort_and_the_saved_model(tmp_path, config):
    run_workflow(tmp_path, config)
    metrics = read_result(tmp_path, "metrics").query("method == 'stacked'")
    assert list(metrics["cohort"]) == ["a", "b", "c"]
    assert metrics["significant"].all()
    summary = read_result(tmp_path, "meta_analysis").set_index(["method", "metric"])
    assert summary["cohorts"]["stacked", "auc"] == 3
    assert metrics["auc"].min() <= summary["estimate"]["stacked", "auc"] <= metrics["auc"].max()

    expected = read_result(tmp_path, "predictions").query("method == 'stacked' and cohort == 'c'")
    pd.read_csv(tmp_path / "c_samples.csv")[:1].to_csv(tmp_path / "one.csv", index=False)
    command = [*BIOMM, "predict", "--model", "results/study/model.npz", "--matrix", "c.tsv"]
    scores = []
    for samples in ("c_samples.csv", "one.csv"):
        run_command([*command, "--samples", samples, "-o", "scores.tsv"], tmp_path)
        scores.append(pd.read_table(tmp_path / "scores.tsv", index_col="sample")["score"])
    np.testing.assert_allclose(scores[0][expected["sample"]], expected["score"], atol=1e-4)
    assert len(scores[1].dropna()) == 1
