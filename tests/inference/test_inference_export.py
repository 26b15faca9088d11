import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run_command
from saved_models import (
    DEFAULT_ADJUSTMENT,
    FEATURES,
    FORMATS,
    OUTCOME_CONFIGS,
    run_cli,
    save_model,
    simulate_cohort,
)
from scipy.special import expit, logit

from biomm import load_model
from biomm.data.cohort import Cohort
from biomm.inference.inputs import score_frame
from biomm.io.store import write_store
from biomm.methods.external.config import ExternalScoreConfig, get_companion_paths
from biomm.methods.external.study import ScoringInputs, run_external_scores
from biomm.methods.external.terms import UnadjustedCohort
from biomm.preprocessing.config import AdjustmentConfig
from biomm.utils.qc_log import QcLog

INVERSE_LINKS = {
    "identity": lambda sums: sums,
    "logit": expit,
    "cloglog": lambda sums: 1 - np.exp(-np.exp(sums)),
}
BIOLEARN_VERSION = "0.9.1"
BIOLEARN_PROGRAM = Path(__file__).with_name("apply_with_biolearn.py")


def drop_products(arrays):
    counts = {"projections": 1, "offsets": 1, "product_weights": 0}
    return {key: array[: counts[key.partition("/")[2]]] for key, array in arrays.items()}


def add_product(arrays):
    arrays = drop_products(arrays)
    return {
        "0/projections": np.vstack([arrays["0/projections"], np.eye(2, 60, dtype=np.float32)]),
        "0/offsets": np.append(arrays["0/offsets"], [0, 0]),
        "0/product_weights": np.array([2.0]),
    }


def run_export(model_path, directory, *options):
    return run_cli("export", "--model", model_path, "-o", directory / "weights.csv", *options)


def compute_sums(directory, frame):
    """Apply the exported files to samples x columns, with pandas alone."""
    weights = pd.read_csv(directory / "weights.csv", index_col="CpGmarker")
    means = pd.read_csv(directory / "weights.means.csv", index_col="CpGmarker")["mean"]
    values = pd.get_dummies(frame, prefix_sep="=", dtype=float).reindex(columns=means.index)
    return values.fillna(means).astype(float) @ weights.loc[means.index] + weights.loc["intercept"]


def read_metadata(directory):
    return json.loads((directory / "weights.metadata.json").read_text())


@pytest.mark.filterwarnings("ignore:.*imputed")
@pytest.mark.parametrize(
    ("outcome_name", "config"),
    [
        *((name, DEFAULT_ADJUSTMENT) for name in OUTCOME_CONFIGS),
        ("binary", AdjustmentConfig(("age",), pcs=3, standardize=False)),
        ("binary", AdjustmentConfig(standardize=False)),
    ],
)
def test_the_table_applied_by_hand_reproduces_predict(tmp_path, outcome_name, config):
    save_model(tmp_path / "model.npz", config, outcome_name, drop_products)
    assert "The table reproduces" in run_export(tmp_path / "model.npz", tmp_path)
    frame = simulate_cohort(1).drop(columns="g40")
    frame.loc[3, ["g41", "age"]] = np.nan
    actual = INVERSE_LINKS[read_metadata(tmp_path)["link"]](compute_sums(tmp_path, frame))
    expected = pd.DataFrame(load_model(tmp_path / "model.npz").predict(frame, adjust="frozen"))
    if outcome_name == "multiclass":
        assert list(actual) == [f"CoefficientTraining:{name}" for name in ("low", "mid", "high")]
        actual = actual.div(actual.sum(axis=1), axis=0)
    expected = expected.filter(regex="^probability" if outcome_name == "multiclass" else "^score")
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_the_exported_baseline_hazard_reproduces_survival(tmp_path):
    save_model(tmp_path / "model.npz", DEFAULT_ADJUSTMENT, "survival", drop_products)
    run_export(tmp_path / "model.npz", tmp_path)
    frame = simulate_cohort(1)
    baseline = read_metadata(tmp_path)["baseline_hazard"]
    ratio = np.interp(7.3, baseline["times"], baseline["ratios"])
    actual = np.exp(-np.exp(compute_sums(tmp_path, frame)["CoefficientTraining"]) * ratio)
    expected = load_model(tmp_path / "model.npz").predict(frame, adjust="frozen", times=[7.3])
    assert actual.to_numpy() == pytest.approx(expected["survival_7.3"].to_numpy(), abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*imputed")
def test_without_covariates_fixes_them_at_their_means(tmp_path):
    save_model(tmp_path / "model.npz", DEFAULT_ADJUSTMENT, "continuous", drop_products)
    assert "mean covariates" in run_export(tmp_path / "model.npz", tmp_path, "--without-covariates")
    assert list(pd.read_csv(tmp_path / "weights.csv")["CpGmarker"]) == ["intercept", *FEATURES]
    frame = simulate_cohort(1).assign(age=np.nan, site=None)
    expected = load_model(tmp_path / "model.npz").predict(frame, adjust="frozen")
    actual = compute_sums(tmp_path, frame[FEATURES])["CoefficientTraining"]
    assert actual.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_export_states_the_agreement_of_a_model_with_products(tmp_path):
    save_model(tmp_path / "model.npz", DEFAULT_ADJUSTMENT, "continuous", add_product)
    output = run_export(tmp_path / "model.npz", tmp_path)
    frame = simulate_cohort(0)
    linear = compute_sums(tmp_path, frame)["CoefficientTraining"]
    complete = load_model(tmp_path / "model.npz").predict(frame, adjust="frozen")
    assert linear.mean() == pytest.approx(complete.mean())
    assert read_metadata(tmp_path)["agreement"] == {
        "correlation": [pytest.approx(linear.corr(complete), abs=1e-5)],
        "rmse": [pytest.approx(np.std(linear - complete), rel=1e-4)],
    }
    assert "omits the model's 1 product" in output
    assert f"correlation of {np.floor(1e4 * linear.corr(complete)) / 1e4:.4f}" in output


def test_export_reads_models_of_earlier_releases(tmp_path):
    directory = FORMATS / "format1"
    assert "The table reproduces" in run_export(directory / "model.npz", tmp_path)
    frame = pd.read_table(directory / "matrix.tsv.gz", index_col=0).T
    frame = frame.join(pd.read_csv(directory / "samples.csv", index_col=0))
    expected = logit(pd.read_table(directory / "scores.tsv")["score"].to_numpy())
    assert compute_sums(tmp_path, frame).to_numpy()[:, 0] == pytest.approx(expected, abs=1e-3)
    output = run_export(FORMATS / "format1_level/model.npz", tmp_path)
    assert "omits the model's 4 product" in output
    assert "predates the record of their agreement" in output


@pytest.mark.parametrize("outcome_name", OUTCOME_CONFIGS)
def test_an_export_round_trips_as_an_external_score(tmp_path, outcome_name):
    bundle = save_model(tmp_path / "model.npz", DEFAULT_ADJUSTMENT, outcome_name, drop_products)[0]
    run_export(tmp_path / "model.npz", tmp_path)
    frame = simulate_cohort(1).rename(index=str).drop(columns="g40")
    frame.loc["3", ["g41", "age", "site"]] = np.nan
    expected = score_frame(bundle, frame, None, "frozen", QcLog())
    matrix = frame.filter(regex=r"^g\d")
    names = list(frame.index)
    store = write_store(tmp_path / "store", names, [(list(matrix), matrix.T)], source="matrix")
    samples = frame[["age", "site"]].astype("string")
    samples.attrs["source"] = "samples"
    cohort = Cohort("a", store, names, np.arange(len(names)), store.features)
    pairs = pd.DataFrame({"category": ["a"], "feature": "g0", "name": "A", "n_features": 1})
    inputs = ScoringInputs(
        [UnadjustedCohort(cohort, samples, frame[[]])],
        OUTCOME_CONFIGS[outcome_name],
        [],
        pairs,
        pairs,
        len(FEATURES),
    )
    path = tmp_path / "weights.csv"
    files = {"id": {"weights": path, **get_companion_paths(path)}}
    results, _ = run_external_scores({"id": ExternalScoreConfig(str(path))}, files, inputs, QcLog())
    (result,) = results.values()
    assert result.diagnostics.remark == "as published"
    expected = expected.filter(regex="^probability" if outcome_name == "multiclass" else "^score")
    assert result.predictions == pytest.approx(expected.to_numpy(), abs=1e-4)


def test_export_does_not_overwrite_the_model(tmp_path):
    path = shutil.copy(FORMATS / "format1/model.npz", tmp_path)
    assert "would overwrite" in run_cli("export", "--model", path, "-o", path, fails=True)


@pytest.mark.slow
def test_biolearn_reproduces_predict(tmp_path):
    python = tmp_path / "venv/bin/python"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    run_command([sys.executable, "-m", "venv", "--without-pip", "venv"], tmp_path)
    run_command([*install, "--no-deps", f"biolearn=={BIOLEARN_VERSION}"], tmp_path)
    run_command([*install, "appdirs", "pandas", "pyyaml", "requests"], tmp_path)
    frame = simulate_cohort(1).rename(index="s{}".format)
    values = pd.get_dummies(frame[[*FEATURES, "age", "site"]], prefix_sep="=", dtype=float)
    values.T.to_csv(tmp_path / "matrix.csv")
    tables = {}
    expected = {}
    for name in OUTCOME_CONFIGS:
        directory = tmp_path / name
        config = AdjustmentConfig(pcs=2) if name == "continuous" else DEFAULT_ADJUSTMENT
        save_model(directory / "model.npz", config, name, drop_products)
        run_export(directory / "model.npz", directory)
        tables[name] = sorted(directory.glob("weights.class*.csv")) or [directory / "weights.csv"]
        expected[name] = load_model(directory / "model.npz").predict(frame, adjust="frozen")
    paths = [path for paths in tables.values() for path in paths]
    run_command([python, "-I", BIOLEARN_PROGRAM, "matrix.csv", *paths], tmp_path)
    sums = {
        name: pd.concat((pd.read_csv(f"{path}.out", index_col=0) for path in paths), axis=1)
        for name, paths in tables.items()
    }
    assert list(sums["binary"].index) == list(frame.index)
    probabilities = expit(sums["multiclass"].to_numpy())
    for actual, reference in [
        (expit(sums["binary"]), expected["binary"]),
        (sums["continuous"], expected["continuous"]),
        (sums["survival"], expected["survival"]["risk_score"]),
        (
            probabilities / probabilities.sum(axis=1, keepdims=True),
            expected["multiclass"].filter(like="probability"),
        ),
    ]:
        assert np.ravel(actual) == pytest.approx(np.ravel(reference), abs=1e-4)
