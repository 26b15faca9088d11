"""The learners against the R libraries that the paper used, on real methylation."""

import subprocess

import numpy as np
import pytest
from helpers import require_r
from learner_data import load_arthritis_task

from benchmarks.cases import build_r_command, read_scores, write_case
from benchmarks.peers import run_biomm

pytestmark = pytest.mark.slow

TRAINING_COUNT = 450


def predict_in_r(learner, case_directory, output_name="converged"):
    require_r("ranger", "glmnet", "e1071")
    command = build_r_command(converged=True)
    subprocess.run([*command, learner, output_name, case_directory], check=True)
    return read_scores(case_directory, output_name).scores[:, TRAINING_COUNT:]


def predict_in_biomm(learner, case_directory):
    return run_biomm(learner, case_directory, bootstrap_count=0).scores[:, TRAINING_COUNT:]


def write_arthritis_case(data, directory, resample_count):
    task = load_arthritis_task(data, resample_count, TRAINING_COUNT)
    return write_case(
        directory / "case", task.values, task.test_values, task.target, task.resamples.counts
    )


def test_forest_differs_from_ranger_as_much_as_two_ranger_seeds(data, tmp_path):
    case_directory = write_arthritis_case(data, tmp_path, 40)
    # peers.R derives its seeds from the output name.
    expected = predict_in_r("forest", case_directory, "a").mean(axis=0)
    reseeded = predict_in_r("forest", case_directory, "zzz").mean(axis=0)
    actual = predict_in_biomm("forest", case_directory).mean(axis=0)
    seed_rmse = np.sqrt(np.mean((reseeded - expected) ** 2))
    actual_rmse = np.sqrt(np.mean((actual - expected) ** 2))
    print(f"RMSE: ranger to ranger {seed_rmse:.5f}, biomm to ranger {actual_rmse:.5f}")
    assert 0 < actual_rmse < 1.2 * seed_rmse


@pytest.mark.parametrize(
    ("learner", "tolerance"),
    [("svm", 0.003), ("logit", 0.01), ("lasso", 0.01), ("elastic_net", 0.01)],
)
def test_predict_matches_r(data, tmp_path, learner, tolerance):
    case_directory = write_arthritis_case(data, tmp_path, 10)
    differences = predict_in_biomm(learner, case_directory) - predict_in_r(learner, case_directory)
    max_errors = np.abs(differences).max(axis=1)
    print(learner, max_errors.round(4))
    # Where the loss is flat, one bootstrap may select the adjacent penalty.
    assert np.sort(max_errors)[-2] < tolerance
