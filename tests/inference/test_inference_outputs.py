"""Saved models of several classes and of survival."""

import numpy as np
import pandas as pd
import pytest
from saved_models import DEFAULT_ADJUSTMENT, FEATURES, run_cli, save_model, simulate_cohort
from scipy import stats

from biomm import load_model
from biomm.inference.inputs import score_frame
from biomm.inference.model_file import read_bundle
from biomm.utils.errors import InputError
from biomm.utils.files import read_arrays
from biomm.utils.qc_log import QcLog

PROBABILITY_COLUMNS = ["probability_low", "probability_mid", "probability_high"]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    for name in ("binary", "multiclass", "survival"):
        expected = save_model(directory / f"{name}.npz", DEFAULT_ADJUSTMENT, name)[2]
        np.save(directory / f"{name}.npy", expected)
    frame = simulate_cohort(1).rename(index="s{:02d}".format)
    frame[FEATURES].T.to_csv(directory / "matrix.csv")
    frame[["age", "site"]].to_csv(directory / "samples.csv", index_label="sample")
    return directory


def run_predict(directory, name, *options, fails=False):
    output = run_cli(
        "predict",
        f"--model={directory / name}.npz",
        f"--matrix={directory}/matrix.csv",
        f"--samples={directory}/samples.csv",
        f"--output={directory}/scores.tsv",
        *options,
        fails=fails,
    )
    return output if fails else pd.read_table(directory / "scores.tsv")


def test_predict_gives_the_workflow_probabilities_of_each_class(directory):
    table = run_predict(directory, "multiclass")
    expected = np.load(directory / "multiclass.npy")
    assert table[PROBABILITY_COLUMNS].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert table["score"].to_numpy() == pytest.approx(expected.max(axis=1), abs=1e-5)
    names = np.array(["low", "mid", "high"])
    assert list(table["predicted_class"]) == list(names[expected.argmax(axis=1)])


def test_predict_gives_the_workflow_risk_and_survival_at_stated_times(directory):
    table = run_predict(directory, "survival", "--times=0,2.5,5", "--times=10")
    risks = np.load(directory / "survival.npy")[:, 0]
    assert table["score"].to_numpy() == pytest.approx(risks, abs=1e-5)
    assert table["risk_score"].to_numpy() == pytest.approx(np.log(-np.log1p(-risks)), abs=1e-4)
    survival = table[["survival_0", "survival_2.5", "survival_5", "survival_10"]].to_numpy()
    assert survival[:, 0] == pytest.approx(1)
    assert survival[:, 2] == pytest.approx(1 - risks, abs=1e-5)
    assert (np.diff(survival) < 0).all()
    assert list(run_predict(directory, "survival").filter(like="survival")) == ["survival_5"]


def test_mean_survival_in_training_follows_kaplan_meier(directory):
    frame = simulate_cohort(0)
    table = load_model(directory / "survival.npz").predict(frame, times=[2, 5, 10])
    censored = stats.CensoredData.right_censored(frame["time"], ~frame["event"])
    expected = stats.ecdf(censored).sf.evaluate([2, 5, 10])
    assert table.filter(like="survival").mean().to_numpy() == pytest.approx(expected, abs=0.05)
    assert table.attrs["adjustment"] == "cohort"


@pytest.mark.parametrize(
    ("name", "times", "message"),
    [
        ("survival", "-1", "time -1 is outside"),
        ("survival", "5,900", "time 900 is outside"),
        ("survival", "nan", "time nan is outside"),
        ("survival", "5y", "'5y' is not a valid float"),
        ("binary", "5", "applies to a survival model"),
    ],
)
def test_predict_rejects_invalid_times(directory, name, times, message):
    assert message in run_predict(directory, name, f"--times={times}", fails=True)


def test_only_the_new_outcome_types_need_format_2(directory):
    read_arrays(directory / "binary.npz", max_version=1)
    for name in ("multiclass", "survival"):
        with pytest.raises(InputError, match=r"has format 2.*Update biomm"):
            read_arrays(directory / f"{name}.npz", max_version=1)


def test_a_survival_model_holds_no_follow_up_time(directory):
    times = read_bundle(directory / "survival.npz").baseline_hazard.times
    assert not np.isclose(times[:, None], simulate_cohort(0)["time"], atol=1e-6, rtol=0).any()


def test_a_survival_model_without_its_baseline_is_damaged(directory, tmp_path):
    arrays = dict(np.load(directory / "survival.npz"))
    del arrays["baseline_times"], arrays["baseline_ratios"]
    np.savez(tmp_path / "model.npz", **arrays)
    with pytest.raises(InputError, match="is damaged"):
        read_bundle(tmp_path / "model.npz")


def test_products_stay_with_their_class(tmp_path):
    def add_constant_product(arrays):
        """Add 2 x 1.5 x 0.5 to the log-odds of the second class, and take it off its offset."""
        projections = arrays["1/projections"]
        offsets = np.append(arrays["1/offsets"], [2, 1.5])
        offsets[0] -= 1.5
        return arrays | {
            "1/projections": np.vstack([projections, np.zeros((2, 60), np.float32)]),
            "1/offsets": offsets,
            "1/product_weights": np.append(arrays["1/product_weights"], 0.5),
        }

    bundle, _, expected = save_model(
        tmp_path / "model.npz", DEFAULT_ADJUSTMENT, "multiclass", add_constant_product
    )
    table = score_frame(bundle, simulate_cohort(1), None, "auto", QcLog())
    assert table[PROBABILITY_COLUMNS].to_numpy() == pytest.approx(expected, abs=1e-5)
