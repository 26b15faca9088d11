import bz2
import gzip
import lzma
from compression import zstd

import numpy as np
import pandas as pd
import pytest

from biomm.io import encoding
from biomm.io.matrices import text
from biomm.io.matrices.ingest import ingest_matrix
from biomm.utils.errors import InputError

ROW_COUNT = 200


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 500)
    monkeypatch.setattr(text, "MIN_CHUNK_BYTES_PER_COLUMN", 1)
    monkeypatch.setattr(encoding, "ENCODING_SAMPLE_BYTES", 200)


def ingest_rows(tmp_path, rows, header="id\ta\tb", codec="utf-8"):
    (tmp_path / "matrix").write_text("\n".join([header, *rows]) + "\n", codec)
    return ingest_matrix(tmp_path / "matrix", tmp_path / "store", ["a", "b"])


def create_rows(fields):
    return [f"g{index}\t{fields}" for index in range(ROW_COUNT)]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1\t2", "0,5\t1,234", [[1, 2], [0.5, 1.234]]),
        ("1\t2", "0.5\t1.234", [[1, 2], [0.5, 1.234]]),
        ("1,234\t7", "0,5\t3", [[1.234, 7], [0.5, 3]]),
        ("1,234\t7", "1,234,567\t3", [[1234, 7], [1234567, 3]]),
        ("1.234\t2.500", "1.234.567\t999", [[1234, 2500], [1234567, 999]]),
        ("1.234\t2.500", "0.25\t998", [[1.234, 2.5], [0.25, 998]]),
        ("0.5\t7", "1,234.5\t2,000", [[0.5, 7], [1234.5, 2000]]),
        ("0.5\t7", "\N{MINUS SIGN}2.5\t#DIV/0!", [[0.5, 7], [-2.5, np.nan]]),
    ],
)
def test_ingest_matrix_number_format_shown_late(tmp_path, early, late, expected):
    store = ingest_rows(tmp_path, [*create_rows(early), f"last\t{late}"])
    np.testing.assert_allclose(store.values[[0, -1]], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("1,234\t999", "1\t2"),
        ("12\t999", "1,234\t2"),
        ("1.234\t2.500", "998\t2"),
        ("0.5\t1", "1,234\t2"),
    ],
)
def test_ingest_matrix_rejects_ambiguous_separator(tmp_path, early, late):
    with pytest.raises(InputError, match="thousands separator"):
        ingest_rows(tmp_path, [*create_rows(early), f"last\t{late}"])


@pytest.mark.parametrize("codec", ["utf-8", "cp1252", "utf-16"])
def test_ingest_matrix_late_accent(tmp_path, codec):
    store = ingest_rows(tmp_path, [*create_rows("1\t2"), "Zoë\t3\t4"], codec=codec)
    assert store.features[-1] == "Zoë"


@pytest.mark.parametrize("quoted_rows", [[3], [120], [120, 122], [ROW_COUNT - 1]])
def test_ingest_matrix_open_quote_loses_no_row(tmp_path, quoted_rows):
    rows = create_rows("1\t2\tnone")
    for index in quoted_rows:
        rows[index] = rows[index].replace("none", '"see')
    store = ingest_rows(tmp_path, rows, header="id\ta\tb\tremark")
    np.testing.assert_array_equal(store.values, [[1, 2]] * ROW_COUNT)


def test_ingest_matrix_spaces_and_decimal_commas(tmp_path):
    store = ingest_rows(tmp_path, ['"x" 0,5 1,25', '"y" 2 3,5', '"z" 4,5 1'], header='"a" "b"')
    np.testing.assert_array_equal(store.values, [[0.5, 1.25], [2, 3.5], [4.5, 1]])


@pytest.mark.parametrize("feature_count", [15_000, 60_000])
def test_ingest_matrix_wide_rows(tmp_path, feature_count):
    expected = np.random.default_rng(0).integers(0, 8000, (2, feature_count)) / 8
    features = [f"cg{index:08d}" for index in range(feature_count)]
    rows = [",".join([name, *map(str, row)]) for name, row in zip("ab", expected, strict=True)]
    store = ingest_rows(tmp_path, rows, header=",".join(["", *features]))
    assert store.features == features
    np.testing.assert_array_equal(store.values, expected.T)


def test_ingest_matrix_names_platform_for_soft_file(tmp_path):
    with pytest.raises(InputError, match="`platform`"):
        ingest_rows(tmp_path, ["!Sample_title = a"], header="^SAMPLE = GSM1")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd, None], ids=str)
def test_ingest_matrix_damaged_file(tmp_path, codec, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((300, 2)), columns=["a", "b"]).rename(index="g{}".format)
    if codec is None:
        path = tmp_path / "matrix.parquet"
        content = bytearray(table.to_parquet(write_page_checksum=True))
    else:
        path = tmp_path / "matrix.csv"
        options = {zstd.CompressionParameter.checksum_flag: 1}
        keywords = {"options": options} if codec is zstd else {}
        content = bytearray(codec.compress(table.to_csv().encode(), **keywords))
    start = rng.integers(100, len(content) // 2)
    content[start : start + 40] = rng.bytes(40)
    path.write_bytes(content if seed else content[:start])
    with pytest.raises(InputError, match=path.name):
        ingest_matrix(path, tmp_path / "store")
