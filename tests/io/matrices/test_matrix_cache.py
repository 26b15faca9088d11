import errno
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from biomm.io.matrices import cache
from biomm.utils.errors import InputError

CONTENT = "id,a,Detection Pval,b,Detection Pval\ncg1,0.5,0.02,0.25,0\n"
EXPECTED = [[np.nan, 0.25]]


@pytest.fixture
def parser(monkeypatch):
    spy = Mock(wraps=cache.ingest_matrix)
    monkeypatch.setattr(cache, "ingest_matrix", spy)
    return spy


def ingest_study(tmp_path, name, content=CONTENT, **options):
    path = tmp_path / f"{name}.csv"
    path.write_text(content)
    return cache.ingest_cached(path, tmp_path / name, tmp_path / "cache", **options)


def test_ingest_cached_parses_same_content_once(tmp_path, parser):
    first = ingest_study(tmp_path, "first")
    second = ingest_study(tmp_path, "second")
    assert parser.call_count == 1
    assert second.metadata == first.metadata | {"source": str(tmp_path / "second.csv")}
    assert (second.directory / "values.f32").samefile(first.directory / "values.f32")
    np.testing.assert_array_equal(second.values, EXPECTED)


def test_ingest_cached_follows_content_and_settings(tmp_path):
    first = ingest_study(tmp_path, "study")
    assert ingest_study(tmp_path, "other", detection_p=0.05).values[0, 0] == 0.5
    assert ingest_study(tmp_path, "other", sample_ids=["cg1"]).samples == ["cg1"]
    assert ingest_study(tmp_path, "other", CONTENT.replace("0.25", "0.75")).values[0, 1] == 0.75
    np.testing.assert_array_equal(first.values, EXPECTED)


@pytest.mark.parametrize("name", ["values.f32", "features.json", "entry.json"])
@pytest.mark.parametrize("content", [None, b"", b"12345678", b"[]"])
def test_ingest_cached_replaces_damaged_entry(tmp_path, parser, name, content):
    ingest_study(tmp_path, "first")
    (path,) = (tmp_path / "cache").rglob(name)
    path.unlink()
    if content is not None:
        path.write_bytes(content)
    for study in ("second", "third"):
        store = ingest_study(tmp_path, study)
        assert store.features == ["cg1"]
        np.testing.assert_array_equal(store.values, EXPECTED)
    assert parser.call_count == 2


def test_ingest_cached_with_unwritable_cache(tmp_path):
    (tmp_path / "cache").write_text("a file")
    np.testing.assert_array_equal(ingest_study(tmp_path, "study").values, EXPECTED)


def test_ingest_cached_without_hard_links(tmp_path, monkeypatch, parser):
    monkeypatch.setattr(Path, "hardlink_to", Mock(side_effect=OSError(errno.EXDEV, "no link")))
    ingest_study(tmp_path, "first")
    np.testing.assert_array_equal(ingest_study(tmp_path, "second").values, EXPECTED)
    assert parser.call_count == 1


def test_ingest_cached_concurrently(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(lambda name: ingest_study(tmp_path, name), "abcdef"))
    np.testing.assert_array_equal([store.values for store in stores], [EXPECTED] * 6)
    assert len(list((tmp_path / "cache/matrices").iterdir())) == 1


def test_ingest_cached_rejects_absent_file(tmp_path):
    with pytest.raises(InputError, match="missing"):
        cache.ingest_cached(tmp_path / "absent.csv", tmp_path / "store", tmp_path / "cache")
