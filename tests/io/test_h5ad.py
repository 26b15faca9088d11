"""The files in h5ad/ were written by anndata 0.14, from VALUES and a small `obs`."""

from pathlib import Path

import numpy as np
import pyfive
import pytest

from biomm.data.config import CohortConfig
from biomm.data.samples import read_sample_table
from biomm.io import store as store_module
from biomm.io.matrices.ingest import ingest_matrix
from biomm.utils.errors import InputError

VALUES = np.random.default_rng(0).poisson(1, (5, 40)).astype(np.float32)
GENES = [f"g{index}" for index in range(40)]
IDS = ["007", "b", "c", "d", "e"]
FILES = Path(__file__).parent / "h5ad"


@pytest.mark.parametrize("name", ["dense", "csr", "csc"])
@pytest.mark.parametrize("ids", [[], IDS, list("ABCDÉ")], ids=range(3))
def test_ingest_matrix_h5ad(tmp_path, monkeypatch, name, ids):
    monkeypatch.setattr(store_module, "BLOCK_VALUE_COUNT", 90)
    store = ingest_matrix(FILES / f"{name}.h5ad", tmp_path / "store", ids)
    assert store.samples == (ids or IDS)
    assert store.features == GENES
    np.testing.assert_array_equal(store.values, VALUES.T)


def test_read_sample_table_h5ad():
    path = FILES / "dense.h5ad"
    table = read_sample_table(path, CohortConfig(matrix=str(path)), ["Age"])
    assert list(table.index) == IDS
    assert table.loc["007", ["status", "Age", "visits"]].tolist() == ["case", "40.1", "1"]
    assert table["smoker"].nunique() == 2
    assert table.loc["b", ["status", "Age", "visits"]].isna().all()


def test_ingest_matrix_rejects_h5ad_without_x(tmp_path):
    path = FILES / "no_x.h5ad"
    with pytest.raises(InputError, match=r"no matrix X.*'counts'"):
        ingest_matrix(path, tmp_path / "store")


def test_truncated_h5ad_is_reported(tmp_path):
    path = (FILES / "dense.h5ad").copy_into(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="truncated or corrupt"):
        ingest_matrix(path, tmp_path / "store")
    with pytest.raises(InputError, match="truncated or corrupt"):
        read_sample_table(path, CohortConfig())


def test_ingest_matrix_rejects_damaged_h5ad_chunk(tmp_path):
    path = (FILES / "dense.h5ad").copy_into(tmp_path)
    offset = pyfive.File(str(path))["X"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as stream:
        stream.seek(offset + 10)
        stream.write(bytes(20))
    with pytest.raises(InputError, match="truncated or corrupt"):
        ingest_matrix(path, tmp_path / "store")
