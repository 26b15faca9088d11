"""docs/tutorial.md as it is written, and its exported table as an external score."""

import shlex
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import BIOMM, extract_code_blocks, read_result, run_command, run_workflow

pytestmark = pytest.mark.slow

SETUP_PROGRAM, SCORING_PROGRAM = extract_code_blocks("tutorial.md", "python")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tutorial")
    with chdir(directory):
        exec(SETUP_PROGRAM, {})
    for block in extract_code_blocks("tutorial.md", "sh"):
        for line in block.replace("\\\n", "").splitlines():
            command, *arguments = shlex.split(line)
            assert command == "biomm"
            run_command([*BIOMM, *arguments], directory)
    return directory


def read_scores(directory):
    return pd.read_table(directory / "scores.tsv", index_col="sample")["score"]


def read_config(directory):
    return yaml.safe_load((directory / "tutorial.yaml").read_text())


def test_the_exported_table_gives_the_scores_of_predict(directory, monkeypatch):
    monkeypatch.chdir(directory)
    namespace = {}
    exec(SCORING_PROGRAM, namespace)
    expected = read_scores(directory)
    assert dict(namespace["probabilities"]) == pytest.approx(dict(expected), abs=1e-5)
    assert (
        read_result(directory, "metrics", "tutorial")
        .query("method == 'stacked'")["significant"]
        .item()
    )


def test_a_study_of_external_scores_alone_trains_nothing(directory):
    config = read_config(directory)
    del config["train"]
    config |= {
        "name": "external",
        "cohorts": {"replication": list(config["cohorts"].values())[1]},
        "methods": [],
        "external_scores": {"exported-1.0": "weights.csv"},
    }
    output = run_workflow(directory, config, "--cores=2")
    predictions = read_result(directory, "predictions", "external").set_index("sample")
    assert dict(predictions["score"]) == pytest.approx(dict(read_scores(directory)), abs=1e-5)
    (row,) = read_result(directory, "metrics", "external").itertuples()
    assert (row.method, row.learner, row.tested_by) == ("external", "exported-1.0", "test cohort")
    assert row.significant
    assert row.remark == "as published"
    assert "exported-1.0" in output
    assert not (directory / "results/external/work/splits.npz").exists()
    assert (directory / "results/external/report.html").exists()


def test_external_scores_are_audited_beside_the_trained_methods(directory):
    weights = pd.read_csv(directory / "weights.csv", index_col=0).filter(like="gene", axis=0)
    (-weights).to_csv(directory / "reversed.csv")
    shuffled = weights.set_axis(np.random.default_rng(0).permutation(weights.index))
    shuffled.to_csv(directory / "shuffled.csv")
    config = read_config(directory) | {
        "methods": ["stacked"],
        "external_scores": {
            "reversed": {"weights": "reversed.csv", "reverse": True},
            "shuffled": "shuffled.csv",
        },
    }
    run_workflow(directory, config, "results/tutorial/added_value.tsv", "--cores=2")
    metrics = read_result(directory, "metrics", "tutorial").set_index("learner")
    assert metrics.loc["reversed", "remark"] == "recalibrated in training"
    assert list(metrics.loc[["reversed", "shuffled"], "significant"]) == [True, False]
    added = read_result(directory, "added_value", "tutorial").query("significant")
    assert set(zip(added["learner"], added["given"], strict=True)) >= {
        ("reversed", "covariates"),
        ("ridge", "covariates and External score, shuffled"),
    }
    assert "shuffled" not in set(added["learner"])
    assert {"reversed", "shuffled"} <= set(read_result(directory, "leaks", "tutorial")["learner"])
