import shutil
import sys

from helpers import ROOT, run_command


def write_old_python(path):
    """Write an executable that runs `-c` code as Python 3.11."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#!{sys.executable}\nimport sys\n"
        "sys.version_info, sys.version = (3, 11), '3.11.2'\nexec(sys.argv[2])\n"
    )
    path.chmod(0o755)


def test_install_names_a_wrong_python_and_replaces_its_environment(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs/requirements.txt").touch()
    (tmp_path / "pyproject.toml").touch()
    old_python = tmp_path / ".venv/bin/python"
    write_old_python(old_python)
    (tmp_path / ".venv/bin/pip").touch()

    output = run_command(["make", "install", f"PYTHON={old_python}"], tmp_path, fails=True)
    assert "biomm needs Python 3.15" in output
    assert "is 3.11.2" in output

    # An invalid requirement stops the install after the environment is rebuilt.
    (tmp_path / "envs/requirements.txt").write_text("===\n")
    run_command(["make", "install", f"PYTHON={sys.executable}"], tmp_path, fails=True)
    assert run_command([old_python, "-V"], tmp_path).startswith("Python 3.15")
