"""These fail when a Snakemake release changes the internals that the workarounds use."""

import shlex
import sys

import pytest
from helpers import run_command
from snakemake import io

from biomm.study.workarounds import quote_interpreter_path, register_literal_paths

SNAKEFILE = """
from biomm.study.workarounds import disable_default_rate_limiter

rule job:
    output: touch("done")

onstart:
    assert workflow.scheduler.job_rate_limiter is not None
    disable_default_rate_limiter(workflow)

onsuccess:
    print("is limited:", workflow.scheduler.job_rate_limiter is not None)
"""


@pytest.mark.parametrize(
    ("options", "is_limited"), [([], False), (["--max-jobs-per-timespan", "5/1s"], True)]
)
def test_only_the_default_rate_limiter_is_disabled(tmp_path, options, is_limited):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    output = run_command([sys.executable, "-m", "snakemake", "--cores", "1", *options], tmp_path)
    assert f"is limited: {is_limited}" in output


def test_quote_interpreter_path_is_idempotent(tmp_path, monkeypatch):
    interpreter = tmp_path / "my python"
    interpreter.touch()
    monkeypatch.setattr(sys, "executable", str(interpreter))
    quote_interpreter_path()
    quote_interpreter_path()
    assert shlex.split(sys.executable) == [str(interpreter)]


def test_register_literal_paths_exempts_only_those_paths(monkeypatch):
    monkeypatch.setattr(io, "apply_wildcards", io.apply_wildcards)  # restores it afterwards
    register_literal_paths(["data {cohort}/betas{1}.csv"])
    paths = ["data {cohort}/betas{1}.csv", "work/{cohort}"]
    actual = [io.IOFile(path).apply_wildcards({"cohort": "a"}) for path in paths]
    assert actual == ["data {cohort}/betas{1}.csv", "work/a"]
