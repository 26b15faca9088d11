import numpy as np
import pandas as pd
import pytest

from biomm.io.matrices import binary, text
from biomm.io.matrices.ingest import ingest_matrix
from biomm.utils.errors import InputError

IDS = ["S1", "S2", "S3", "S4"]
FEATURES = [f"cg{index:03d}" for index in range(70)]
BETAS = pd.DataFrame(np.random.default_rng(0).random((70, 4)).round(4), FEATURES, IDS)
ANNOTATION = {
    "Chr": [str(1 + index % 22) for index in range(70)],
    "Start": range(100, 170),
    "Strand": "+;+",
    "Symbol": ["" if index % 3 else "ACTB" for index in range(70)],
    "remark": "a, b; c",
    "Entrez_ID": range(5000, 5070),
}


def ingest_text(tmp_path, content, ids=IDS, **options):
    (tmp_path / "matrix").write_text(content)
    return ingest_matrix(tmp_path / "matrix", tmp_path / "store", ids, **options)


def assert_store_equal(store, expected):
    assert store.features == list(expected.index)
    assert sorted(store.samples) == sorted(expected.columns)
    np.testing.assert_allclose(store.values, expected[store.samples], rtol=1e-6)


@pytest.mark.parametrize("seed", range(40))
def test_ingest_matrix_ignores_annotation_in_any_column(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(text, "MAX_ARROW_COLUMNS", rng.choice([2, 20_000]))
    annotation = {name: values for name, values in ANNOTATION.items() if rng.random() < 0.6}
    table = BETAS.assign(**annotation, probe_id=FEATURES)
    table = table[list(rng.permutation(table.columns))].reset_index(drop=True)
    ids = IDS if seed % 3 else []
    if seed % 4:
        content = table.to_csv(sep=rng.choice(["\t", ","]), index=bool(rng.integers(2)))
        store = ingest_text(tmp_path, content, ids)
    else:
        table.to_parquet(tmp_path / "matrix.parquet")
        store = ingest_matrix(tmp_path / "matrix.parquet", tmp_path / "store", ids)
    assert_store_equal(store, BETAS)
    assert set(store.metadata["ignored_names"]) == set(annotation)


@pytest.mark.parametrize("sample_count", [1, 4])
@pytest.mark.parametrize(
    "preamble",
    [
        '# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "a,b.gtf"\n',
        "#1.2\n70\t4\n",
        "[Header]\nGSGX Version\t1.9.0\n[Sample Methylation Profile]\n",
        "".join(f"#S{index} = a sample\n" for index in range(80)),
    ],
    ids=["featurecounts", "gct", "genomestudio", "geo"],
)
def test_ingest_matrix_skips_preamble(tmp_path, preamble, sample_count):
    expected = BETAS.iloc[:, :sample_count]
    table = expected.assign(Description="na")[["Description", *expected]]
    content = preamble + table.to_csv(sep="\t", index_label="Name")
    assert_store_equal(ingest_text(tmp_path, content, ids=[]), expected)


def test_ingest_matrix_samples_in_rows_with_text_columns(tmp_path):
    table = BETAS.T.rename_axis("subject").reset_index()
    table.insert(0, "barcode", ["w", "x", "y", "z"])
    content = table.assign(diagnosis="case").to_csv(index=False)
    assert_store_equal(ingest_text(tmp_path, content), BETAS)


def test_ingest_matrix_reports_text_in_a_sample(tmp_path):
    with pytest.raises(InputError, match=r"'failed' is not a number .*column 'S2'"):
        ingest_text(tmp_path, BETAS.assign(S2="failed").to_csv())


def test_ingest_matrix_ignores_annotation_that_starts_late(tmp_path):
    content = BETAS.assign(flag=[""] * 65 + ["SNP"] * 5).to_csv()
    assert_store_equal(ingest_text(tmp_path, content), BETAS)


def create_p_values(rng):
    p_values = pd.DataFrame(rng.choice([0, 0.5], BETAS.shape, p=[0.8, 0.2]), FEATURES, IDS)
    return p_values, BETAS.mask(p_values > 0.01)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("value_template", "p_template", "other_templates"),
    [
        ("{}", "{} Detection Pval", []),
        ("{}", "Detection_P_{}", []),
        ("{}", "{}.pval", []),
        ("{}.AVG_Beta", "{}.Detection Pval", ["{}.Intensity", "{}.Signal_A", "{}.Signal_B"]),
        ("{}.AVG_Signal", "{}.Detection Pval", ["{}.BEAD_STDERR", "{}.Avg_NBEADS"]),
        ("{} Beta", "{} Detection Pval", ["{} Methylated Signal", "{} Unmethylated Signal"]),
    ],
)
def test_ingest_matrix_pairs_p_values_by_name(
    tmp_path, seed, value_template, p_template, other_templates
):
    rng = np.random.default_rng(seed)
    p_values, expected = create_p_values(rng)
    parts = [
        BETAS.rename(columns=value_template.format),
        p_values.rename(columns=p_template.format),
        *((BETAS + 9000).rename(columns=template.format) for template in other_templates),
    ]
    table = pd.concat(parts, axis=1)
    content = table[list(rng.permutation(table.columns))].to_csv(sep="\t", index_label="TargetID")
    assert_store_equal(ingest_text(tmp_path, content), expected)


@pytest.mark.parametrize(
    "order", [[0, 4, 1, 5, 2, 6, 3, 7], [4, 0, 5, 1, 6, 2, 7, 3], [0, 1, 2, 3, 4, 5, 6, 7]]
)
def test_ingest_matrix_pairs_numbered_p_values_by_position(tmp_path, order):
    p_values, expected = create_p_values(np.random.default_rng(0))
    ids = ["1", "2", "3", "4"]
    names = [*ids, "Detection.Pval", "Detection.Pval.1", "Detection.Pval.2", "Detection.Pval.3"]
    table = pd.concat([BETAS, p_values], axis=1).set_axis(names, axis=1)
    store = ingest_text(tmp_path, table.iloc[:, order].to_csv(), ids)
    assert_store_equal(store, expected.set_axis(ids, axis=1))


def test_ingest_matrix_rejects_unassignable_p_values(tmp_path):
    with pytest.raises(InputError, match="belong to no column"):
        ingest_text(tmp_path, "id,S1,S2,S3,Detection Pval,Detection Pval\ncg1,1,1,1,0,0\n")


@pytest.mark.parametrize("transpose", [False, True])
def test_ingest_matrix_drops_totals_and_masks_codes(tmp_path, transpose):
    expected = BETAS.mask(BETAS < 0.05)
    table = expected.assign(Mean=expected.mean(axis=1))
    table.loc["Total"] = table.sum()
    store = ingest_text(tmp_path, (table.T if transpose else table).to_csv(na_rep="-999"))
    assert_store_equal(store, expected)
    assert sorted(store.metadata["ignored_names"]) == ["Mean", "Total"]
    assert store.metadata["missing_codes"] == [-999]


@pytest.mark.parametrize("name", ["entrez", "my ids"])
@pytest.mark.parametrize("dtype", [float, int])
@pytest.mark.parametrize("index", [False, True])
def test_ingest_matrix_parquet_integer_ids(tmp_path, name, dtype, index):
    expected = (BETAS * 5000).astype(dtype).set_axis(pd.Index(np.arange(70) ** 2, name=name))
    (expected if index else expected.reset_index()).to_parquet(tmp_path / "matrix.parquet")
    store = ingest_matrix(tmp_path / "matrix.parquet", tmp_path / "store", IDS)
    assert_store_equal(store, expected.rename(index=str))


def test_ingest_matrix_rejects_parquet_without_row_names(tmp_path):
    (BETAS * 100).astype(int).to_parquet(tmp_path / "matrix.parquet", index=False)
    with pytest.raises(InputError, match="no column of row names"):
        ingest_matrix(tmp_path / "matrix.parquet", tmp_path / "store", IDS)


def test_ingest_matrix_reads_wide_parquet_by_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "MAX_BATCH_COLUMNS", 10)
    monkeypatch.setattr(binary, "MIN_BATCH_ROWS", 2**17)
    BETAS.T.to_parquet(tmp_path / "matrix.parquet")
    assert_store_equal(ingest_matrix(tmp_path / "matrix.parquet", tmp_path / "store", IDS), BETAS)


def test_ingest_matrix_workbook(tmp_path):
    BETAS.to_excel(tmp_path / "matrix.xlsx", startrow=1, startcol=1)
    assert_store_equal(ingest_matrix(tmp_path / "matrix.xlsx", tmp_path / "store", IDS), BETAS)


def test_ingest_matrix_orientation_from_sample_pattern(tmp_path):
    content = BETAS.add_prefix("lane:").T.to_csv()
    store = ingest_text(tmp_path, content, sample_pattern=r":(.+)")
    assert_store_equal(store, BETAS.add_prefix("lane:"))
