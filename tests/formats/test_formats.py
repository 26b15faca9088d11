"""Files of a release must open in every later one. Never regenerate the stored files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from biomm.cli import main
from biomm.inference.model_file import read_bundle, write_bundle
from biomm.utils.errors import InputError

FORMAT_1 = Path(__file__).parent / "format1"
# With products of modules, principal components, a categorical covariate and a level reference.
FORMAT_1_LEVEL = Path(__file__).parent / "format1_level"
FORMAT_2 = Path(__file__).parent / "format2"
MODEL_PATH = FORMAT_1 / "model.npz"


def run_predict(model_path, output_path, directory=FORMAT_1, adjust="auto"):
    paths = {
        "model": model_path,
        "matrix": directory / "matrix.tsv.gz",
        "samples": directory / "samples.csv",
        "output": output_path,
    }
    options = [f"--{option}={path}" for option, path in paths.items()]
    return CliRunner().invoke(main, ["predict", *options, f"--adjust={adjust}"])


def test_predict_reproduces_the_scores_of_format_1(tmp_path):
    assert run_predict(MODEL_PATH, tmp_path / "scores.tsv").exit_code == 0
    expected = pd.read_table(FORMAT_1 / "scores.tsv")
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "scores.tsv"), expected, atol=1e-5)


@pytest.mark.parametrize("adjust", ["auto", "frozen", "cohort"])
def test_predict_reproduces_the_scores_of_a_model_with_a_level_reference(tmp_path, adjust):
    output_path = tmp_path / "scores.tsv"
    result = run_predict(FORMAT_1_LEVEL / "model.npz", output_path, FORMAT_1_LEVEL, adjust)
    assert result.exit_code == 0
    expected = pd.read_table(FORMAT_1_LEVEL / f"scores_{adjust}.tsv")
    pd.testing.assert_frame_equal(pd.read_table(output_path), expected, atol=1e-5)


@pytest.mark.parametrize("outcome_name", ["multiclass", "survival"])
def test_predict_reproduces_the_scores_of_format_2(tmp_path, outcome_name):
    output_path = tmp_path / "scores.tsv"
    assert run_predict(FORMAT_2 / f"{outcome_name}.npz", output_path, FORMAT_2).exit_code == 0
    expected = pd.read_table(FORMAT_2 / f"{outcome_name}.tsv")
    pd.testing.assert_frame_equal(pd.read_table(output_path), expected, atol=1e-5)


def test_write_bundle_reproduces_the_content_of_format_1(tmp_path):
    write_bundle(tmp_path / "model.npz", read_bundle(MODEL_PATH))
    actual = dict(np.load(tmp_path / "model.npz"))
    expected = dict(np.load(MODEL_PATH))
    document = json.loads(actual.pop("json").tobytes())
    assert document.pop("covariate_ranges") == {"age": [-1, 120]}
    assert document == json.loads(expected.pop("json").tobytes())
    assert actual.keys() == expected.keys()
    for key, array in expected.items():
        np.testing.assert_array_equal(actual[key], array, strict=True)


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"format": 3}, "Update biomm"),
        ({"means": np.zeros(3)}, "is damaged"),
        ({"loadings": np.zeros(900)}, "is damaged"),
        ({"offsets": np.array([np.nan])}, "is damaged"),
        ({"offsets": np.array(["text"])}, "is damaged"),
        ({"json": np.frombuffer(b"{}", np.uint8)}, "is damaged"),
        ({"json": np.frombuffer(b"[", np.uint8)}, "is damaged"),
    ],
)
def test_predict_rejects_invalid_content(tmp_path, replacements, message):
    np.savez(tmp_path / "model.npz", **dict(np.load(MODEL_PATH)) | replacements)
    assert message in run_predict(tmp_path / "model.npz", tmp_path / "scores.tsv").output
    assert not (tmp_path / "scores.tsv").exists()


def test_predict_rejects_a_truncated_model(tmp_path):
    (tmp_path / "model.npz").write_bytes(MODEL_PATH.read_bytes()[:-500])
    assert "is damaged" in run_predict(tmp_path / "model.npz", tmp_path / "scores.tsv").output
    assert not (tmp_path / "scores.tsv").exists()


def test_read_bundle_rejects_corrupt_bytes(tmp_path):
    content = MODEL_PATH.read_bytes()
    for start in range(0, len(content) - 200, 500):
        (tmp_path / "model.npz").write_bytes(
            content[:start] + b"\xff" * 200 + content[start + 200 :]
        )
        with pytest.raises(InputError, match=r"model\.npz"):
            read_bundle(tmp_path / "model.npz")
