"""Results follow the inputs' content and the config, whatever the dates and .snakemake/ say."""

import hashlib
import json
import os
import shutil

import pytest
from helpers import edit_table, read_result, run_workflow, write_study


@pytest.mark.slow
def test_results_follow_content_and_config(tmp_path):
    config = write_study(tmp_path, methods=["stacked"])
    # Snakemake would read the braces as wildcards.
    config["cohorts"]["b"]["matrix"] = (tmp_path / "b.tsv").rename(tmp_path / "b {1}.tsv").name
    gene_sets = (tmp_path / "sets.gmt").rename(tmp_path / "{sets}.gmt")
    config["annotation"]["gene_sets"] = gene_sets.name
    results = tmp_path / "results/study"
    run_workflow(tmp_path, config)
    (original_auc,) = read_result(tmp_path, "metrics")["auc"]
    assert original_auc > 0.9
    assert "Nothing to be done" in run_workflow(tmp_path, config)

    table = tmp_path / "b_samples.csv"
    edit_table(table, lambda samples: samples.assign(label=1 - samples["label"]))
    os.utime(table, (0, 0))
    run_workflow(tmp_path, config)
    assert read_result(tmp_path, "metrics")["auc"].item() == pytest.approx(1 - original_auc)
    inputs = json.loads((results / "provenance.json").read_text())["inputs"]
    assert hashlib.sha256(table.read_bytes()).hexdigest() in [file["sha256"] for file in inputs]

    shutil.rmtree(tmp_path / ".snakemake")
    assert (results / "model.npz").exists()
    run_workflow(tmp_path, config | {"methods": ["conventional"], "conventional": {"sizes": [5]}})
    assert list(read_result(tmp_path, "metrics")["method"]) == ["conventional"]
    assert not (results / "model.npz").exists()
