from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biomm.inference.inputs import score_files, score_frame
from biomm.inference.model_file import read_bundle
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

FORMAT_1 = Path(__file__).parents[1] / "formats/format1"
BUNDLE = read_bundle(FORMAT_1 / "model.npz")
PROBES = {name: f"cg{index:08d}" for index, name in enumerate(BUNDLE.features)}
MATRIX = pd.read_table(FORMAT_1 / "matrix.tsv.gz", index_col=0).loc[BUNDLE.features]
BETAS = MATRIX.rename(index=PROBES)
PROBE_BUNDLE = replace(BUNDLE, features=list(PROBES.values()))
SAMPLE_TABLE = pd.read_csv(FORMAT_1 / "samples.csv", index_col=0)


@pytest.fixture(params=["file", "frame"])
def compute_scores(request, tmp_path):
    def score_matrix(bundle, matrix):
        if request.param == "frame":
            table = score_frame(bundle, matrix.T, SAMPLE_TABLE, "frozen", QcLog())
            return table["score"].sort_index().to_numpy()
        matrix.to_csv(tmp_path / "matrix.csv")
        paths = {"main": tmp_path / "matrix.csv"}
        table = score_files(bundle, paths, FORMAT_1 / "samples.csv", "frozen", QcLog())
        return table["score"].to_numpy()

    return score_matrix


def test_suffixes_replicates_and_scales_give_the_plain_scores(compute_scores):
    betas = BETAS.clip(0.01, 0.99)
    expected = compute_scores(PROBE_BUNDLE, betas)
    replicates = pd.concat(
        [(betas - 0.01).add_suffix("_TC21", axis=0), (betas + 0.01).add_suffix("_BC110", axis=0)]
    )
    for matrix in (replicates, np.log2(betas / (1 - betas)), 100 * replicates):
        np.testing.assert_allclose(compute_scores(PROBE_BUNDLE, matrix), expected, atol=1e-4)
    with pytest.raises(InputError, match="not on the training cohort's scale"):
        compute_scores(PROBE_BUNDLE, 20_000 * betas)


def test_a_model_with_unnormalized_features_scores(compute_scores):
    expected = compute_scores(PROBE_BUNDLE, BETAS)
    names = [f"cg{index // 2:08d}_TC{index % 2 + 21}" for index in range(len(BETAS))]
    actual = compute_scores(replace(BUNDLE, features=names), BETAS.set_axis(names))
    np.testing.assert_array_equal(actual, expected)
    suffixed_bundle = replace(BUNDLE, features=[f"{name}_TC21" for name in BETAS.index])
    np.testing.assert_array_equal(compute_scores(suffixed_bundle, BETAS), expected)


@pytest.mark.parametrize("is_trained_on_log_cpm", [True, False])
def test_counts_take_the_model_scale(compute_scores, is_trained_on_log_cpm):
    genes = [f"GENE{index}" for index in range(len(MATRIX) + 50)]
    counts = np.random.default_rng(0).poisson(300, (len(genes), MATRIX.shape[1]))
    counts = pd.DataFrame(counts, genes, MATRIX.columns)
    # The offset makes these values non-integers, which are never normalized.
    values = np.log2(counts / counts.sum() * 1e6 + 1) if is_trained_on_log_cpm else counts + 1e-3
    scales = values[:-50].to_numpy().std() * np.ones(len(MATRIX))
    adjustment = BUNDLE.adjustment._replace(
        means=values[:-50].mean(axis=1).to_numpy(), standard_deviations=scales, factors=1 / scales
    )
    bundle = replace(BUNDLE, features=genes[:-50], adjustment=adjustment)
    expected = compute_scores(bundle, values)
    assert np.ptp(expected) > 0.01
    np.testing.assert_allclose(compute_scores(bundle, counts), expected, atol=1e-3)
