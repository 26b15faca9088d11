import os
from pathlib import Path

from biomm.study.stamps import Stamps


def create_stamp(directory, settings, paths=(), is_running=True):
    stamps = Stamps(str(directory / "stamps"))
    stamp = Path(stamps.create_stamp("job", settings, map(str, paths)))
    if is_running:
        stamps.start_run()
    return stamp


def test_a_stamp_follows_content_and_not_modification_time(tmp_path):
    path = tmp_path / "input.tsv"
    path.write_text("first")
    status = path.stat()
    first = create_stamp(tmp_path, 1, [path])
    os.utime(path, (0, 0))
    assert create_stamp(tmp_path, 1, [path]) == first
    replacement = tmp_path / "replacement.tsv"
    replacement.write_text("other")
    os.utime(replacement, ns=(status.st_atime_ns, status.st_mtime_ns))
    replacement.replace(path)
    assert create_stamp(tmp_path, 1, [path]) != first


def test_only_a_real_run_deletes_superseded_stamps(tmp_path):
    first = create_stamp(tmp_path, 1)
    second = create_stamp(tmp_path, 2, is_running=False)
    assert first.exists()
    assert create_stamp(tmp_path, 2) == second
    assert not first.exists()


def test_a_stamp_follows_the_code(tmp_path, monkeypatch):
    package = tmp_path / "src/biomm"
    (package / "methods").mkdir(parents=True)
    (package / "__init__.py").touch()
    monkeypatch.setattr("biomm.study.installation.PACKAGE_DIRECTORY", package)
    stamps = set()
    for source in ("x = 1", "x = 2"):
        (package / "methods/module.py").write_text(source)
        stamps.add(create_stamp(tmp_path, 1))
    assert len(stamps) == 2
