"""The demo on a cluster, in conda, as a module, and from an installed package."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from helpers import (
    BIOMM,
    ROOT,
    SNAKEMAKE,
    read_result,
    require,
    run_command,
)
from slurm import start_cluster, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def local_scores(tmp_path_factory):
    directory = tmp_path_factory.mktemp("local")
    run_command([*SNAKEMAKE, "--cores", "2"], directory)
    return read_result(directory, "predictions", "demo")["score"].to_numpy()


def assert_same_scores(directory, local_scores):
    assert read_result(directory, "predictions", "demo")["score"].to_numpy() == pytest.approx(
        local_scores, abs=1e-6
    )


def test_slurm_gives_the_local_scores_and_retries_a_cancelled_job(local_scores, tmp_path):
    options = [
        "--slurm-status-command",
        "squeue",
        "--slurm-no-account",
        "--slurm-init-seconds-before-status-checks",
        "1",
        "--seconds-between-status-checks",
        "1",
    ]
    with start_cluster() as namespace_prefix, (tmp_path / "log").open("w") as log:
        process = subprocess.Popen(
            [*namespace_prefix, *BIOMM, "run", "--profile", "slurm", *options],
            cwd=tmp_path,
            stdout=log,
            stderr=log,
        )

        def find_stage1_job():
            assert process.poll() is None, (tmp_path / "log").read_text()[-3000:]
            lines = run_command(
                [*namespace_prefix, "squeue", "-h", "-t", "RUNNING", "-o", "%i %k"], tmp_path
            ).splitlines()
            return next((line.split()[0] for line in lines if "stage1" in line), None)

        try:
            run_command([*namespace_prefix, "scancel", wait_until(find_stage1_job, 600)], tmp_path)
            assert process.wait(900) == 0, (tmp_path / "log").read_text()[-3000:]
        finally:
            process.kill()
    assert "Trying to restart job" in (tmp_path / "log").read_text()
    assert_same_scores(tmp_path, local_scores)


def test_conda(local_scores, tmp_path):
    require(shutil.which("conda"), "conda")
    pins = yaml.safe_load((ROOT / "envs/biomm.yaml").read_text())["dependencies"][-1]["pip"]
    assert pins == (ROOT / "envs/requirements.txt").read_text().splitlines()
    output = run_command([*SNAKEMAKE, "--cores", "2", "--sdm", "conda"], tmp_path)
    assert "Activating conda environment" in output
    assert_same_scores(tmp_path, local_scores)


def test_as_a_module(local_scores, tmp_path):
    (tmp_path / "Snakefile").write_text(
        f'configfile: "{ROOT}/config/config.yaml"\n\n'
        f'module biomm:\n    snakefile: "{ROOT}/workflow/Snakefile"\n    config: config\n\n'
        "use rule * from biomm as biomm_*\n"
    )
    run_command([sys.executable, "-m", "snakemake", "--cores", "2"], tmp_path)
    assert_same_scores(tmp_path, local_scores)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_read_only_under_a_path_with_spaces(local_scores, tmp_path, source):
    environment, directory = tmp_path / "my environment", tmp_path / "my study"
    directory.mkdir()
    run_command([sys.executable, "-m", "venv", environment], tmp_path)
    pip, package = [environment / "bin/python", "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_command([*pip, "wheel", "--no-deps", ROOT], tmp_path)
        (package,) = tmp_path.glob("*.whl")
    run_command([*pip, "install", "-c", ROOT / "envs/requirements.txt", package], tmp_path)

    def list_installed_files():
        return {
            path: path.stat().st_mtime
            for path in environment.glob("lib/*/site-packages/biomm/**/*")
        }

    before = list_installed_files()  # root may write anywhere, so look at what changes
    run_command(["chmod", "-R", "a-w", environment], tmp_path)
    run_command(
        [environment / "bin/biomm", "run", "--cores", "2"],
        directory,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "my cache")},
    )
    run_command(["chmod", "-R", "u+w", environment], tmp_path)
    assert list_installed_files() == before
    assert list(tmp_path.glob("my cache/biomm/kernels/*/*.bin"))
    assert_same_scores(directory, local_scores)
    assert "download" in run_command(
        [environment / "bin/biomm", "run", "--dry-run", "--configfile", "config/paper.yaml"],
        directory,
    )
    shutil.rmtree(environment)
