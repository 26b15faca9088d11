import csv
import gzip
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import require_r

from biomm.io.identifiers import match_ids
from biomm.io.matrices import layout, text
from biomm.io.matrices.ingest import ingest_matrix
from biomm.utils.errors import InputError


def create_matrix(seed=0, feature_count=30, sample_count=6):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(feature_count, sample_count))
    values *= 10.0 ** rng.integers(-8, 3, (feature_count, 1))
    values[rng.random(values.shape) < 0.1] = np.nan
    return pd.DataFrame(
        values.astype(np.float32),
        [f"cg{index:03d}" for index in range(feature_count)],
        [f"0{index}-a" for index in range(sample_count)],
    )


def assert_ingested_equal(path, expected):
    ids = list(expected.columns)
    store = ingest_matrix(path, path.parent / "store", ids)
    columns = store.get_column_indices(match_ids(ids, store.samples)[ids])
    assert store.features == list(expected.index)
    np.testing.assert_allclose(store.values[:, columns], expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(120))
def test_ingest_matrix_text_dialects(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)

    def choose_option(*options):
        return options[rng.integers(len(options))]

    monkeypatch.setattr(text, "CHUNK_BYTES", choose_option(200, 2**20))
    monkeypatch.setattr(text, "BLOCK_BYTES", 2500)
    monkeypatch.setattr(text, "MIN_CHUNK_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(text, "MAX_ARROW_COLUMNS", choose_option(2, 20_000))
    expected = create_matrix(seed, choose_option(4, 30, 130), choose_option(3, 9))
    r_names = "X" + expected.columns.str.replace("-", ".")
    table = choose_option(expected, expected.set_axis(r_names, axis=1))
    delimiter = choose_option(",", "\t", ";")
    newline = choose_option("\n", "\r\n")
    content = choose_option(table, table.T).to_csv(
        sep=delimiter,
        decimal=choose_option(".", ",") if delimiter != "," else ".",
        na_rep=choose_option("", "NA", "NaN", "null", "nan", "#N/A"),
        quoting=choose_option(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
        index_label=choose_option("", "ID_REF", False),
        lineterminator=newline,
    )
    content = content.removesuffix(newline) + choose_option("", newline, newline * 3)
    encoded = content.encode(choose_option("utf-8", "utf-8-sig", "utf-16"))
    (tmp_path / "matrix").write_bytes(choose_option(bytes, gzip.compress)(encoded))
    assert_ingested_equal(tmp_path / "matrix", expected)


@pytest.mark.parametrize(
    "transform",
    [
        lambda table: table,
        lambda table: table.T,
        lambda table: table.reset_index(),
        lambda table: table.reset_index().iloc[:, ::-1],
    ],
    ids=["indexed", "transposed", "names_first", "names_last"],
)
def test_ingest_matrix_parquet(tmp_path, transform):
    transform(create_matrix()).to_parquet(tmp_path / "matrix.parquet")
    assert_ingested_equal(tmp_path / "matrix.parquet", create_matrix())


@pytest.mark.slow
@pytest.mark.parametrize(
    "statement",
    [
        "saveRDS(as.matrix(values), path)",
        "saveRDS(values, path)",
        "saveRDS(t(values), path, compress='xz')",
        "write.table(values, path)",
        "write.csv2(t(values), path)",
        "write.table(values, path, sep='\\t', quote=FALSE)",
    ],
)
def test_ingest_matrix_written_by_r(tmp_path, statement):
    require_r()
    name = "matrix.rds" if "RDS" in statement else "matrix.txt"
    create_matrix().to_csv(tmp_path / "input.csv")
    script = f"values <- read.csv('input.csv', row.names=1); path <- '{name}'; {statement}"
    subprocess.run(["Rscript", "-e", script], cwd=tmp_path, check=True)
    assert_ingested_equal(tmp_path / name, create_matrix())


def test_ingest_matrix_single_sample(tmp_path):
    expected = create_matrix(sample_count=1)
    expected.to_csv(tmp_path / "matrix.csv")
    assert_ingested_equal(tmp_path / "matrix.csv", expected)


def test_ingest_matrix_keeps_genes_named_like_p_values(tmp_path):
    names = {"cg001": "PVALB", "cg005": "odour detection", "cg007": "Zoë"}
    expected = create_matrix().rename(index=names)
    expected.T.to_csv(tmp_path / "matrix.csv", encoding="cp1252")
    assert_ingested_equal(tmp_path / "matrix.csv", expected)


def test_ingest_matrix_masks_undetected_and_infinite_values(tmp_path):
    (tmp_path / "matrix").write_text(
        "ID,a,Detection Pval,b,Detection Pval\ncg1,0.5,0.2,0.25,0\ncg2,0.75,0.001,Inf,0\n"
    )
    store = ingest_matrix(tmp_path / "matrix", tmp_path / "store")
    np.testing.assert_equal(store.values, [[np.nan, 0.25], [0.75, np.nan]])


@pytest.mark.parametrize("delimiter", [", ", " ,", " ; "])
def test_ingest_matrix_padded_missing_values(tmp_path, delimiter):
    rows = [["id", "a", "b", "c"], ["x", "0.5", "NA", "1"], ["y", "0.25", "", "2"]]
    (tmp_path / "matrix.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows))
    store = ingest_matrix(tmp_path / "matrix.csv", tmp_path / "store")
    np.testing.assert_array_equal(store.values, [[0.5, np.nan, 1], [0.25, np.nan, 2]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b",a,b\nx,1,2\ny,1,low\n", "'low' is not a number .row 'y', column 'b'"),
        (b",a,b\nx,1,2\ny,1\nz,1,2\n", "row 'y' has 2 fields"),
        (b",a,a\nx,1,2\n", "duplicate column 'a'"),
        (b",a,b\nx,1,2\nx,1,2\n", "duplicate row 'x'"),
        (b",a,b\nx,1,2\n,1,2\n", "without a name"),
        (b",a,b\n", "no rows"),
        (b"", "no rows"),
        (gzip.compress(b",a,b\n" + b"x,1,2\n" * 9000)[:-9], "truncated or corrupt"),
        (b"\x89PNG\xff\xfe\x00", "not a table|no rows"),
    ],
    ids=range(9),
)
def test_ingest_matrix_rejects_invalid_content(tmp_path, content, message):
    (tmp_path / "matrix").write_bytes(content)
    with pytest.raises(InputError, match=message):
        ingest_matrix(tmp_path / "matrix", tmp_path / "store")


def test_ingest_matrix_rejects_long_line(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "MAX_LINE_BYTES", 1000)
    (tmp_path / "matrix").write_text("a," * 1000)
    with pytest.raises(InputError, match="longer than the limit"):
        ingest_matrix(tmp_path / "matrix", tmp_path / "store")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rebuilt/GSE84727_normalisedBetas.first100.csv.gz", {}),
        ("formats/GSE50660_matrix_processed_cut.csv.gz", {"sep": "\t"}),
        ("formats/GSE158089_series_matrix_cut.txt.gz", {"sep": "\t", "comment": "!"}),
        ("formats/GSE41169_series_matrix_cut_edited.txt.gz", {"sep": "\t", "comment": "!"}),
    ],
)
def test_ingest_matrix_matches_pandas_on_geo_files(data, tmp_path, name, options):
    store = ingest_matrix(data / "geo" / name, tmp_path, detection_p=1)
    expected = pd.read_csv(data / "geo" / name, index_col=0, **options)
    expected = expected.loc[:, ~expected.columns.str.contains("detection", case=False)]
    assert store.samples == list(expected.columns)
    assert store.features == list(expected.index)
    assert store.values == pytest.approx(expected.to_numpy(), abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GSE72354_signals_cut.csv.gz", "intensities"),
        ("GSE87571_series_matrix.txt.gz", "Name the file of betas"),
    ],
)
def test_ingest_matrix_rejects_geo_files_without_betas(data, tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        ingest_matrix(data / "geo/formats" / name, tmp_path)
