import numpy as np
import pandas as pd
import pytest

from biomm.data.cohort import Cohort
from biomm.data.covariates.betas import read_betas
from biomm.data.harmonization import harmonize_store, read_training_scale
from biomm.io.matrices.ingest import ingest_matrix
from biomm.io.store import VALUES_FILE, write_store
from biomm.utils.errors import InputError
from biomm.utils.qc_log import QcLog

SAMPLES = [f"s{index}" for index in range(30)]
PROBES = [f"cg{index:08d}" for index in range(200)]
GENES = [f"GENE{index}" for index in range(200)]
ENCODERS = {
    "betas": lambda betas: betas,
    "percentages": lambda betas: 100 * betas,
    "m_values": lambda betas: np.log2(betas / (1 - betas)),
}


def simulate_betas(seed):
    means = np.random.default_rng(0).choice([-2.5, 0.3, 2.5], (200, 1))
    logits = means + np.random.default_rng(seed).normal(0, 0.4, (200, 30))
    return pd.DataFrame(1 / (1 + np.exp(-logits)), PROBES, SAMPLES)


def simulate_counts(seed):
    rng = np.random.default_rng(seed)
    means = np.random.default_rng(0).lognormal(5, 1.5, (200, 1)) * rng.uniform(0.3, 3, 30)
    return pd.DataFrame(rng.poisson(means), GENES, SAMPLES)


def standardize(frame):
    return frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1), axis=0)


def write_frame_store(directory, frame):
    return write_store(directory, list(frame), [(list(frame.index), frame.to_numpy())], source="x")


def harmonize_frames(directory, *frames, **options):
    """Harmonize a training cohort and its test cohorts. Return the last, and the QC codes."""
    qc_log = QcLog()
    stores = []
    for index, frame in enumerate(frames):
        parsed = write_frame_store(directory / f"parsed{index}", frame)
        training = read_training_scale(stores[0], parsed) if stores else None
        stores.append(harmonize_store(parsed, directory / str(index), qc_log, training, **options))
    actual = pd.DataFrame(stores[-1].values, stores[-1].features, stores[-1].samples, dtype=float)
    return actual, [record.code for record in qc_log.records]


@pytest.mark.parametrize("seed", range(3))
def test_replicates_are_averaged_as_by_groupby(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("biomm.io.store.BLOCK_VALUE_COUNT", 30 * 7)
    rng = np.random.default_rng(seed)
    sites = rng.choice(PROBES[:90], 200)
    frame = simulate_betas(seed).mask(rng.random((200, 30)) < 0.3)
    frame.index = [f"{site}_TC{index + 11}" for index, site in enumerate(sites)]
    actual, codes = harmonize_frames(tmp_path, frame)
    pd.testing.assert_frame_equal(actual, frame.groupby(sites, sort=False).mean(), atol=1e-6)
    assert codes == ["replicates_averaged"] * (pd.Series(sites).value_counts() > 1).sum()


def test_replicates_are_masked_before_averaging(tmp_path):
    (tmp_path / "betas.csv").write_text(
        "ID_REF,a,a Detection Pval,b,b Detection Pval\n"
        "cg00000001_TC21,0.2,0,0.2,0\ncg00000001_BC21,0.8,0.5,0.4,0\n"
    )
    parsed = ingest_matrix(tmp_path / "betas.csv", tmp_path / "parsed", ["a", "b"])
    store = harmonize_store(parsed, tmp_path / "harmonized", QcLog())
    np.testing.assert_allclose(store.values, [[0.2, 0.3]], atol=1e-6)


def test_renaming_copies_no_values_and_merges_no_gene_versions(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5, 3.5, 4.5]}, ["ENSG1.4", "ENSG2.1", "ENSG2.2", "5001.0"])
    actual, _ = harmonize_frames(tmp_path, frame)
    assert actual["a"].to_dict() == {"ENSG1": 1.5, "ENSG2.1": 2.5, "ENSG2.2": 3.5, "5001": 4.5}
    assert (tmp_path / "0" / VALUES_FILE).samefile(tmp_path / "parsed0" / VALUES_FILE)


@pytest.mark.parametrize("source", ENCODERS)
@pytest.mark.parametrize("target", ENCODERS)
def test_methylation_takes_the_training_scale(tmp_path, source, target):
    training = ENCODERS[target](simulate_betas(1))
    actual, codes = harmonize_frames(tmp_path, training, ENCODERS[source](simulate_betas(2)))
    pd.testing.assert_frame_equal(actual, ENCODERS[target](simulate_betas(2)), atol=1e-4)
    assert codes == ([] if source == target else ["scale_converted"])


@pytest.mark.parametrize("scale", ENCODERS)
def test_read_betas(tmp_path, scale):
    betas = simulate_betas(1)
    store = write_frame_store(tmp_path, ENCODERS[scale](betas))
    cohort = Cohort("", store, SAMPLES, np.arange(30), PROBES)
    pd.testing.assert_frame_equal(read_betas(cohort, PROBES[:3]), betas[:3], atol=1e-6)


def test_counts_become_log_cpm(tmp_path):
    counts = simulate_counts(2)
    expected = np.log2(counts / counts.sum() * 1e6 + 1)
    counts.loc["__no_feature"] = 10**6
    actual, codes = harmonize_frames(tmp_path, simulate_counts(1)[:100], counts)
    pd.testing.assert_frame_equal(actual.loc[GENES], expected, atol=1e-5)
    assert codes[:2] == ["counts_normalized"] * 2


@pytest.mark.parametrize(
    ("training", "test"),
    [
        (simulate_betas(1), standardize(simulate_betas(2))),
        (standardize(simulate_betas(1)), simulate_betas(2)),
        (standardize(simulate_betas(1)), ENCODERS["m_values"](simulate_betas(2))),
        (ENCODERS["m_values"](simulate_betas(1)), standardize(simulate_betas(2))),
        (simulate_betas(1), ENCODERS["m_values"](simulate_betas(2)) + 6),
        (simulate_betas(1), 20_000 * simulate_betas(2)),
        (simulate_counts(1), simulate_counts(2) / 1.37),
        (simulate_counts(1) / 1.37, simulate_counts(2)),
        (np.log2(simulate_counts(1) + 1), simulate_counts(2) / 1.37),
        (simulate_betas(1).set_axis(GENES), 100 * simulate_betas(2).set_axis(GENES)),
    ],
)
def test_ambiguous_scales_are_rejected_unless_conversion_is_off(tmp_path, training, test):
    with pytest.raises(InputError, match="not on the training cohort's scale"):
        harmonize_frames(tmp_path, training, test)
    actual, _ = harmonize_frames(tmp_path, training, test, convert_scale=False)
    np.testing.assert_allclose(actual, test, rtol=1e-6)


def test_one_sample_of_standardized_methylation_is_unchanged(tmp_path):
    sample = standardize(simulate_betas(2))[["s0"]]
    actual, _ = harmonize_frames(tmp_path, standardize(simulate_betas(1)), sample)
    pd.testing.assert_frame_equal(actual, sample, atol=1e-6)


def test_two_scales_in_one_matrix_are_rejected(tmp_path):
    frame = simulate_betas(1)
    frame["s3"] = ENCODERS["m_values"](frame["s3"])
    with pytest.raises(InputError, match=r"mixes scales.*'s3' have"):
        harmonize_frames(tmp_path, frame)


@pytest.mark.parametrize(
    "names",
    [
        ("breast/scanb", "breast/tcga"),
        ("ancestry/hapmap3", "ancestry/kg_phase1"),
        ("benchmark/bladder_invasion/gse32894", "benchmark/bladder_invasion/gse13507"),
        ("benchmark/ovarian_survival/gse9891", "benchmark/ovarian_survival/gse32062"),
        ("benchmark/blood_age/hannum", "benchmark/blood_age/mesa_cd4"),
    ],
)
def test_real_cohorts_are_unchanged(data, tmp_path, names):
    frames = [
        pd.read_table(data / name / "matrix.tsv.gz", index_col=0, nrows=600) for name in names
    ]
    actual, codes = harmonize_frames(tmp_path, *frames)
    np.testing.assert_array_equal(actual, frames[1].to_numpy(np.float32))
    assert set(codes) <= {"scale_differs"}
