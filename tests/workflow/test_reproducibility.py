"""One small study, run in several ways that must all give the same scores."""

import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import (
    BIOMM,
    edit_table,
    prepare_workflow,
    read_result,
    run_command,
    run_workflow,
    write_study,
)

from biomm import BioMMClassifier
from biomm.study.config import resolve_config

SCORES = "results/study/work/scores/biomm.forest.npz"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("first run")
    config = write_study(directory, adjust={"standardize": False}, seed=0) | {"seed": 7}
    edit_table(
        directory / "b_samples.csv",
        lambda table: table.assign(label=table["label"].mask(np.arange(100) < 3)),
    )
    run_workflow(directory, config, "--cores", "2")
    return directory, config


def test_results_keep_the_contract(first_run):
    directory, config = first_run
    metrics, predictions, categories = (
        read_result(directory, name) for name in ("metrics", "predictions", "categories")
    )
    assert list(metrics["method"]) == ["biomm", "stacked"]
    assert (metrics["n"] == 97).all()
    assert (
        (metrics["auc_low"] > 0.7)
        & (metrics["auc"] > metrics["auc_low"])
        & (metrics["auc"] == metrics["balanced_auc"])
    ).all()
    assert list(predictions) == ["method", "learner", "cohort", "sample", "label", "score"]
    assert (len(predictions), predictions["label"].isna().sum()) == (200, 6)
    assert set(categories.query("rank <= 3")["category"]) == {"SIM:0001", "SIM:0002", "SIM:0003"}
    effective = yaml.safe_load((directory / "results/study/config.yaml").read_text())
    assert resolve_config(effective).to_dict() == effective == resolve_config(config).to_dict()
    assert len(json.loads((directory / "results/study/provenance.json").read_text())["inputs"]) == 5


def test_the_estimator_gives_the_workflows_scores(first_run):
    directory, _ = first_run
    training, test = (
        pd.read_table(directory / f"{name}.tsv", index_col=0).T.sort_index() for name in "ab"
    )
    labels = pd.read_csv(directory / "a_samples.csv", index_col=0)["label"][training.index]
    groups = pd.read_table(directory / "results/study/category_features.tsv.gz")
    model = BioMMClassifier(
        groups.groupby("category")["feature"].agg(list).to_dict(),
        bootstraps=12,
        trees=20,
        stage2_trees=50,
        stage2_repeats=4,
        random_state=7,
    )
    scores = model.fit(training.iloc[:, ::-1], labels).predict_proba(test.iloc[:, ::-1])[:, 1]
    assert scores == pytest.approx(
        read_result(directory, "predictions").query("method == 'biomm'")["score"].to_numpy(),
        abs=1e-6,
    )


@pytest.mark.slow
def test_scores_ignore_interruption_cores_batching_order_and_test_labels(first_run, tmp_path):
    directory, config = first_run
    for file in directory.glob("*.*[vt]"):
        shutil.copy(file, tmp_path)
    edit_table(
        tmp_path / "b_samples.csv",
        lambda table: table.assign(label=table["label"].to_numpy()[::-1]),
    )
    edit_table(tmp_path / "a.tsv", lambda table: table.iloc[::-1, ::-1])
    config = config | {"stage1": config["stage1"] | {"categories_per_job": 1}}
    process = subprocess.Popen(
        prepare_workflow(tmp_path, config, "--cores", "2"),
        cwd=tmp_path,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    jobs, logs = tmp_path / "results/study/work/stage1", tmp_path / "results/study/logs/stage1"
    while process.poll() is None and not (
        len(list(logs.glob("*"))) > len(list(jobs.glob("[0-9]*"))) >= 2
    ):
        time.sleep(0.002)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert len(list(jobs.glob("[0-9]*"))) < 8
    run_workflow(tmp_path, config, "--unlock")
    run_workflow(tmp_path, config, "--cores", "1")
    resumed, before = read_result(tmp_path, "predictions"), read_result(directory, "predictions")
    assert resumed["score"].equals(before["score"])
    assert not resumed["label"].equals(before["label"])
    assert read_result(tmp_path, "categories").equals(read_result(directory, "categories"))


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        ({"stage2": {"trees": 60}}, "stage2"),
        ({"feasibility": {"epsilon": 0.1}}, "feasibility"),
        ({"batches": ["sex"]}, "evaluate"),
    ],
)
def test_later_settings_do_not_rerun_stage_1(first_run, change, reruns):
    directory, config = first_run
    planned = {
        line.split()[0]
        for line in run_workflow(directory, config | change, "--dry-run").splitlines()
        if line.split()[-1:] == ["1"]
    }
    assert {reruns, "report"} <= planned
    assert not planned & {"stage1", "adjust_training", "fit_method"}


def test_a_deleted_report_reruns_no_model(first_run):
    directory, config = first_run
    (directory / "results/study/report.html").unlink()
    before = (directory / SCORES).stat().st_mtime
    assert "Report: results/study/report.html" in run_workflow(directory, config)
    assert (directory / SCORES).stat().st_mtime == before


def test_check_prints_the_study_summary(first_run):
    directory, config = first_run
    prepare_workflow(directory, config)
    output = run_command([*BIOMM, "check", "study.yaml"], directory)
    for fact in (
        "a (training): 120 samples, 60 cases",
        "3 without an outcome",
        "900 features",
        "8 categories",
        "estimated run time",
    ):
        assert fact in output


@pytest.mark.parametrize(
    "change",
    [
        {"learners": ["forest", "logit"]},
        {"seed": 8},
        {"adjust": {"standardize": True}},
        {"outcome": {"column": "label", "case": 0}},
    ],
)
def test_earlier_settings_rerun_stage_1(first_run, change):
    directory, config = first_run
    planned = run_workflow(directory, config | change, "--dry-run")
    assert "\ngather " in planned
    assert "\nreport " in planned
