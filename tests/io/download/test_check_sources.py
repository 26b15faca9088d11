import pytest
from server import Response, serve_directory

from biomm.io.download.catalogue import Source
from biomm.io.download.check import check_sources
from biomm.utils.errors import InputError


def test_check_sources_names_unavailable_sources(tmp_path, caplog):
    for name in ("data", "page"):
        (tmp_path / name).write_text("a,b\n")
    faults = {"page": ["page"], "blocked": [Response(200, b"<html>reCAPTCHA</html>")]}
    with serve_directory(tmp_path, faults) as server:
        names = ("data", "absent", "page", "blocked")
        sources = {name: Source(name, (f"{server.url}/{name}",)) for name in names}
        with pytest.raises(InputError, match=r"unavailable: 'absent', 'page', 'blocked'\."):
            check_sources(sources, mirror=None, timeout=5)
    assert f"ok      data: {server.url}/data" in caplog.text
    assert "blocked: the server sent a bot check" in caplog.text


def test_check_sources_uses_local_files(tmp_path):
    (tmp_path / "mirrored").write_text("a,b\n")
    sources = {
        "mirrored": Source("mirrored", ()),
        "local": Source("local", (), path=str(tmp_path / "mirrored")),
        "missing": Source("missing", (), path=str(tmp_path / "missing")),
    }
    with pytest.raises(InputError, match=r"unavailable: 'missing'\."):
        check_sources(sources, mirror=str(tmp_path), timeout=5)
