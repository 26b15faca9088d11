import numpy as np
import pandas as pd
import pytest
from helpers import run_workflow, write_study

from biomm.methods.results import MethodResult


@pytest.mark.slow
def test_workflow_passes_feature_priors_to_stacked(tmp_path):
    config = write_study(tmp_path, effect="outside", cohorts=("a", "b"), methods=["stacked"])
    values = pd.read_table(tmp_path / "b.tsv", index_col=0)
    labels = pd.read_csv(tmp_path / "b_samples.csv", index_col=0)["label"]
    z_scores = values.corrwith(labels, axis=1) * np.sqrt(len(labels))
    z_scores[::-1].rename("z").to_csv(tmp_path / "priors.csv", index_label="feature")
    config["annotation"]["feature_priors"] = "priors.csv"
    run_workflow(tmp_path, config, "--until", "fit_method")

    (path,) = tmp_path.rglob("scores/stacked.ridge.npz")
    assert "(signed feature priors)" in MethodResult.read(path).diagnostics.remark
    (path,) = tmp_path.rglob("feature_priors.npz")
    assert np.load(path)["magnitudes"] == pytest.approx(z_scores.abs().to_numpy())
